import { expect, test } from 'vitest';
import { runIdFor } from './message-identity.ts';

const config = { broker: 'b', from: 'orders', workflow: 'pay' };

test('the run id depends on the trigger and the message id, and never changes', () => {
  expect(runIdFor(config, 'm1')).toBe('b2c11a2d-7242-8c67-a733-083a07f0f04b');
  const others = [{ broker: 'c' }, { from: 'x' }, { workflow: 'y' }].map((change) =>
    runIdFor({ ...config, ...change }, 'm1'),
  );
  expect(new Set([...others, runIdFor(config, 'm1'), runIdFor(config, 'm2')]).size).toBe(5);
});
