import { expect, it } from 'vitest';
import { whyNoSteps } from './why-no-steps.ts';

it.each([
  [{ state: 'interrupted' }, 'Steps may have run'],
  [{ state: 'failed', written: ['debit'] }, 'Steps may have run'],
  [{ state: 'running' }, 'shown when it ends'],
  [{ state: 'queued' }, 'in the queue'],
  [{ state: 'failed' }, 'No step has run'],
])('says of %o with no trace only what is known', (run, sentence) => {
  expect(whyNoSteps(run)).toContain(sentence);
});
