import { EventEmitter, once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { Lifetime } from '../../base/lifetime.ts';
import { silentLog } from '../../base/log.ts';
import { Failure } from '../../failure/failure.ts';
import { runIdFor } from './message-request.ts';
import { Trigger } from './trigger.ts';

const config = { broker: 'b', from: 'orders', workflow: 'pay', deadLetter: 'dead', attempts: 3, concurrency: 1 };
const failed = (code, wrote = false) => ({ failure: new Failure(code, 'Why.', { step: 'a' }), wrote, trace: {} });
const completed = { failure: undefined, wrote: true, trace: {} };

/** Each start takes the next of `results`, and the last one stays. A Failure is thrown instead. */
function setUp(results, catalog = { current: () => ({}) }) {
  const stopping = new Lifetime();
  const start = vi.fn(() => {
    const result = results.length > 1 ? results.shift() : results[0];
    if (result instanceof Failure) throw result;
    return { result: Promise.resolve(result) };
  });
  const telemetry = { messageCounter: () => () => {} };
  const parts = { config: { limits: { requestBody: 1024 } }, log: silentLog, catalog, launcher: { start }, telemetry };
  const trigger = new Trigger(config, parts, stopping);
  const letters = [];
  const deadLetter = async (reason) => letters.push(JSON.parse(reason));
  const deliver = (message) =>
    trigger.handle({ id: 'm1', redelivered: false, headers: [], body: Buffer.from('{}'), deadLetter, ...message });
  return { deliver, start, letters, stop: () => stopping.stop(new Failure('unavailable', 'Stopping.')) };
}

test('a message becomes a request, and is JSON unless it says otherwise', async () => {
  const { deliver, start } = setUp([completed]);
  const headers = [
    ['Tag', 'a'],
    ['tag', 'b'],
    ['constructor', 'c'],
  ];
  expect(await deliver({ key: 'k', headers })).toBe(true);
  await deliver({ headers: [['Content-Type', 'text/xml']] });
  const [[, request, options], [, second]] = start.mock.calls;
  expect(request.headers).toEqual({
    tag: ['a', 'b'],
    constructor: 'c',
    'content-type': 'application/json',
    'bridge-message-id': 'm1',
    'bridge-message-key': 'k',
  });
  expect(options).toMatchObject({ unattended: true, caller: { name: 'trigger:b/orders' } });
  expect(second.headers['content-type']).toBe('text/xml');
});

test.each([
  ['a failure with no write is tried up to attempts', [failed('upstream_status')], 3, 'upstream_status'],
  ['a run that wrote is not repeated', [failed('timeout'), failed('upstream_status', true)], 2, 'upstream_status'],
  ['a fault of the message is not repeated', [failed('malformed_body')], 1, 'malformed_body'],
  ['a later attempt can succeed', [failed('timeout'), completed], 2, undefined],
])('%s', async (_name, results, attempts, code) => {
  const { deliver, start, letters } = setUp(results);
  expect(await deliver()).toBe(true);
  const runId = runIdFor(config, 'm1');
  expect(start.mock.calls.map(([, , { id }]) => id)).toEqual(Array(attempts).fill(runId));
  expect(letters).toMatchObject(code ? [{ code, attempts, runId, step: 'a', detail: 'Why.', from: 'orders' }] : []);
});

test('a message past the size limit is dead-lettered without a run', async () => {
  const { deliver, start, letters } = setUp([completed]);
  await deliver({ body: Buffer.alloc(1025) });
  expect(letters).toMatchObject([{ code: 'body_too_large', detail: expect.stringContaining('requestBody (1KiB)') }]);
  expect(start).not.toHaveBeenCalled();
});

test('overload and a workflow that is not there yet use up no attempts', async () => {
  const current = vi.fn(() => ({})).mockReturnValueOnce(undefined);
  const { deliver, letters } = setUp([...Array(3).fill(new Failure('overloaded', '')), completed], { current });
  expect(await deliver()).toBe(true);
  expect(letters).toEqual([]);
});

test('stopping gives back a message that waits for its workflow or its next attempt', async () => {
  for (const { deliver, stop, letters } of [setUp([], { current: () => undefined }), setUp([failed('timeout')])]) {
    const handling = deliver();
    stop();
    expect(await handling).toBe(false);
    expect(letters).toEqual([]);
  }
});

test('a message is not acknowledged until its dead letter is safe, and is not run again meanwhile', async () => {
  const { deliver, start, stop } = setUp([failed('timeout', true)]);
  const deadLetter = vi.fn(async () => {}).mockRejectedValueOnce(new Error());
  expect(await deliver({ deadLetter })).toBe(true);
  expect([deadLetter.mock.calls.length, start.mock.calls.length]).toEqual([2, 1]);
  const handling = deliver({ id: 'm2', deadLetter: () => Promise.reject(new Error()) });
  stop();
  expect(await handling).toBe(false);
});

test('a redelivery takes the outcome of its run; a new message with the same id runs after it', async () => {
  const firstRun = new EventEmitter();
  const { deliver, start } = setUp([once(firstRun, 'end').then(() => completed), completed]);
  const handled = [deliver(), deliver({ redelivered: true }), deliver({ redelivered: true, body: Buffer.from('[]') })];
  await new Promise(setImmediate);
  expect(start).toHaveBeenCalledTimes(1);
  firstRun.emit('end');
  expect(await Promise.all([...handled, deliver()])).toEqual([true, true, true, true]);
  await deliver({ redelivered: true });
  expect(start).toHaveBeenCalledTimes(3);
});

test('the run id depends on the trigger and the message id, and never changes', () => {
  expect(runIdFor(config, 'm1')).toBe('b2c11a2d-7242-8c67-a733-083a07f0f04b');
  const others = [{ broker: 'c' }, { from: 'x' }, { workflow: 'y' }].map((change) =>
    runIdFor({ ...config, ...change }, 'm1'),
  );
  const ids = [...others, ...['m1', 'm2', undefined, undefined].map((id) => runIdFor(config, id))];
  expect(new Set(ids).size).toBe(7);
});
