import { expect, test } from 'vitest';
import { Lifetime } from '../../base/lifetime.ts';
import { mayRead } from './kafka-groups.ts';

/** Starts a bridge with each list of triggers in turn, on one store. Says which of the last one's read. */
async function afterStarts(type, starts) {
  const values = new Map();
  const state = {
    get: (key) => values.get(key),
    set: (key, text) => values.set(key, text),
    withLock: (_, work) => work(),
  };
  let reading = [];
  for (const written of starts) {
    const triggers = written.map((trigger) => ({ broker: 'main', from: 'orders', ...trigger }));
    const parts = { config: { brokers: { main: { type } }, triggers }, state, log: { error() {} } };
    reading = [];
    for (const trigger of triggers) reading.push(await mayRead(trigger, parts, new Lifetime()));
  }
  return reading;
}

const [a, b, c] = ['a', 'b', 'c'].map((workflow) => ({ workflow }));

test.each([
  ['a rename', [[a], [b]], [false]],
  ['a rename and a restart', [[a], [b], [b]], [false]],
  [
    'a rename beside another trigger',
    [
      [a, c],
      [b, c],
    ],
    [false, true],
  ],
  ['a group that is taken out', [[{ ...a, group: 'own' }], [a]], [false]],
  ['a rename that keeps its group', [[a], [{ ...b, group: 'api-bridge.orders.a' }]], [true]],
  ['a new group that is asked for', [[a], [{ ...b, group: 'api-bridge.orders.b' }], [b]], [true]],
  ['a further trigger', [[a], [b, a]], [true, true]],
  ['another topic', [[a], [{ ...b, from: 'refunds' }]], [true]],
])('which Kafka triggers read after %s', async (_, starts, reading) => {
  expect(await afterStarts('kafka', starts)).toEqual(reading);
});

test('a queue has no groups', async () => expect(await afterStarts('rabbitmq', [[a], [b]])).toEqual([true]));
