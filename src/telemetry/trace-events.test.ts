import { expect, onTestFinished, test, vi } from 'vitest';
import { silentLog } from '../base/log.ts';
import { Failure } from '../failure/failure.ts';
import { BUFFER_CAPACITY, TraceEvents } from './trace-events.ts';

const trace = (id, steps = []) => ({ id, workflow: 'pay', version: 1, state: 'completed', steps });
const refusal = new Failure('publish_failed', '', { harmless: true });
const settled = (events) => vi.waitFor(() => expect(events.buffered).toBe(0), 20_000);

function setUp(failureFor) {
  const confirmed = [];
  const publish = vi.fn(async (_broker, { body }) => {
    const event = JSON.parse(body);
    const failure = failureFor(event);
    if (failure) throw failure;
    confirmed.push(event);
  });
  const events = new TraceEvents({ broker: 'b', to: 'traces' }, { publish }, silentLog);
  onTestFinished(() => events.close());
  return { events, confirmed, publish };
}

test('through an outage it keeps what fits, counts the rest, and sends each kept event once', async () => {
  let isDown = true;
  const { events, confirmed, publish } = setUp(() => isDown && refusal);
  const steps = Array(BUFFER_CAPACITY / 100 - 1).fill({ id: 'a' });
  for (let n = 0; n < 130; n++) events.add(trace(n, steps));
  expect(publish).not.toHaveBeenCalled();
  await vi.waitFor(() => expect(publish.mock.calls.length).toBeGreaterThan(100), 20_000);
  expect(events).toMatchObject({ buffered: 100, dropped: 30, published: 0 });
  isDown = false;
  await settled(events);
  expect(confirmed.map(({ id }) => id).sort((a, b) => a - b)).toEqual([...Array(100).keys()]);
});

test('an event in doubt is not sent again, and one that is always refused is given up', async () => {
  const failures = { doubt: new Failure('publish_failed', ''), huge: refusal };
  const { events, publish } = setUp(({ id }) => failures[id]);
  for (const id of ['doubt', 'huge', ...Array(600).keys()]) events.add(trace(id));
  await settled(events);
  expect(events).toMatchObject({ published: 600, dropped: 2 });
  expect(publish).toHaveBeenCalledTimes(603);
});

test('closing sends what waits; payloads and drafts are never sent', async () => {
  const { events, confirmed } = setUp(() => undefined);
  events.add(trace('a', [{ id: 's', inspection: { output: 'payload' } }]));
  events.add({ ...trace('draft'), version: 0 });
  await events.close();
  expect(confirmed).toEqual([{ format: 1, ...trace('a', [{ id: 's' }]) }]);
});
