import { once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { Failure } from '../failure/failure.ts';
import { cancelledBy, withAbortSignal } from './abort-signal.ts';
import { Lifetime } from './lifetime.ts';

const reason = new Failure('timeout', 'Too late.');

test('a signal cancels those who are still subscribed', () => {
  const controller = new AbortController();
  const cancellation = cancelledBy(controller.signal, reason);
  const [stays, leaves] = [vi.fn(), vi.fn()];
  cancellation.subscribe(stays);
  cancellation.subscribe(leaves)();
  expect(cancellation.reason).toBeUndefined();
  controller.abort();
  expect([cancellation.reason, stays.mock.calls, leaves.mock.calls]).toEqual([reason, [[reason]], []]);
});

test('a cancellation aborts the signals of work in progress and of later work, but not of finished work', async () => {
  const lifetime = new Lifetime();
  const finished = await withAbortSignal(lifetime, async (signal) => signal);
  const inProgress = withAbortSignal(lifetime, (signal) => once(signal, 'abort').then(() => signal));
  lifetime.stop(reason);
  const later = await withAbortSignal(lifetime, async (signal) => signal);
  expect([finished.reason, (await inProgress).reason, later.reason]).toEqual([undefined, reason, reason]);
});
