import { expect, test } from 'vitest';
import { RunOperations } from './run-operations.ts';

const viewer = { id: 'key:v', name: 'v', roles: ['viewer'] };
const attempt = (state, startedAt) => ({ id: 'message', workflow: 'w', state, startedAt, steps: [] });

test.each([
  ['running', attempt('running', 2), attempt('failed', 1)],
  ['completed', attempt('running', 2), attempt('completed', 2)],
])('a list shows the latest that is known of the attempts at one message: %s', async (state, live, ended) => {
  const runs = new RunOperations({
    launcher: { inFlight: () => [{ trace: live }] },
    traces: { list: async () => [ended] },
    store: { list: async () => [] },
  });
  expect(await runs.list(viewer, {})).toMatchObject([{ state }]);
});
