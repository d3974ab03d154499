import { expect, test } from 'vitest';
import { inProcess } from '../background/bridges.ts';
import { importAll, repeat, task } from './support.ts';

async function started(definition) {
  const bridge = await inProcess();
  const [{ text, refusals }] = importAll(definition);
  expect(refusals).toEqual([]);
  await bridge.put('w', text);
  const runId = await bridge.accept('w');
  return {
    async signal(name, value) {
      const reply = await bridge.api('POST', '/api/signals', { body: { key: `${runId}:${name}`, value } });
      expect(reply.status, reply.text).toBeLessThan(300);
    },
    becomes: (state) => bridge.becomes(runId, state),
  };
}

test.each(['HUMAN', 'WAIT'])("a %s task's output is the signal for its run and name", async (type) => {
  const { signal, becomes } = await started({ tasks: [task('sign-off', type)] });
  await signal('other', { by: 'nobody' });
  await signal('sign-off', { by: 'Ada' });
  expect((await becomes('completed')).reply.body).toEqual({ by: 'Ada' });
});

test('each pass of a loop has its own signal, so the same answer counts twice', async () => {
  const tasks = [repeat('asking', '!$.ask.agreed', [task('ask', 'HUMAN')])];
  const { signal, becomes } = await started({ tasks, outputParameters: { asked: '${asking.output.iteration}' } });
  for (const pass of [1, 2, 3]) await signal(`ask__${pass}`, { agreed: pass === 3 });
  expect((await becomes('completed')).reply.body).toEqual({ asked: 3 });
});

test("a wait for a signal has its definition's time limit", async () => {
  const { becomes } = await started({ tasks: [task('ask', 'HUMAN', {}, { taskDefinition: { timeoutSeconds: 1 } })] });
  expect((await becomes('failed')).error.code).toBe('timeout');
});
