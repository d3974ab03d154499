import { setImmediate as nextRound } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { afterReading, afterRunning } from './event-loop-round.ts';

test('all runs go on before anything is written, within one round', async () => {
  const order = [];
  for (const name of ['a', 'b']) {
    void new Promise(afterReading).then(() => {
      order.push(`run ${name}`);
      afterRunning(() => order.push(`write ${name}`));
    });
  }
  await nextRound();
  expect(order).toEqual(['run a', 'run b', 'write a', 'write b']);
});

test('a task that a stage adds to itself, or to an earlier stage, is done by the next round', async () => {
  const done = [];
  afterReading(() => afterReading(() => done.push('run after run')));
  afterRunning(() => {
    afterRunning(() => done.push('write after write'));
    afterReading(() => done.push('run after write'));
  });
  await nextRound();
  await nextRound();
  expect(done.toSorted()).toEqual(['run after run', 'run after write', 'write after write']);
});
