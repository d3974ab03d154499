import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';

test('a number or a boolean that is expected in a form stands for its text', async () => {
  const input = { format: 'form', body: { amount: 5, options: { capture: true } } };
  const steps = [{ id: 'a', type: 'http', target: { url: 'https://pay.test/charges', method: 'POST' }, input }];
  const cases = [5, '5', 6].map((amount, index) => ({
    name: `case ${index}`,
    upstreams: [{ request: { method: 'POST', url: '/charges', body: { ...input.body, amount } }, response: {} }],
  }));
  const cwd = scratchFolder({ 'w.json': JSON.stringify({ steps }), 'w.test.yaml': JSON.stringify({ cases }) });
  expect((await cli(['test', '.'], { cwd })).stdout).toMatch(/✓ case 0.*✓ case 1.*2 passed, 1 failed/s);
});
