import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Slots } from './slots.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Begins runs of one lane for as long as they are let in. None of them ends. */
function instanceWith(runsInFlight) {
  const running = [];
  const slots = new Slots(
    runsInFlight,
    () => runsInFlight - running.length,
    () => {},
  );
  const flood = (lane, { waiting }) => {
    const before = running.length;
    while (slots.claimable > 0 && !slots.fullLanes.includes(lane)) {
      const runs = Array.from({ length: slots.claimable }, (_, n) => ({ id: String(running.length + n), lane }));
      for (const run of runs) slots.take(run);
      for (const run of runs) {
        running.push(run);
        slots.markStarted(run);
        if (waiting) slots.markWaiting(run.id);
      }
    }
    return running.length - before;
  };
  return { slots, running, flood };
}

test('whatever floods in, callers keep their quarter, and the first lane leaves room for a second', () => {
  const lanes = fc.array(fc.constantFrom('b', 'c', 'd', 'e'), { maxLength: 8 });
  fc.assert(
    fc.property(fc.integer({ min: 3, max: 600 }), lanes, (runsInFlight, others) => {
      const { running, flood } = instanceWith(runsInFlight);
      expect(flood('a', { waiting: true })).toBeGreaterThan(0);
      expect(flood('other', { waiting: true })).toBeGreaterThan(0);
      for (const lane of others) flood(lane, { waiting: true });
      expect(running.length).toBeLessThanOrEqual(runsInFlight * 0.75);
    }),
    { seed: 6 },
  );
});

test('with room for one run, background runs still go, one at a time', () => {
  const { slots, running, flood } = instanceWith(1);
  expect(flood('a', { waiting: true })).toBe(1);
  slots.free(running.pop());
  expect(flood('a', { waiting: true })).toBe(1);
});

test('busy runs are bounded, and stop counting after a second', () => {
  const { flood } = instanceWith(4096);
  expect(flood('a', { waiting: false })).toBe(64);
  expect(flood('b', { waiting: false })).toBe(0);
  vi.advanceTimersByTime(1000);
  expect(flood('b', { waiting: false })).toBe(64);
});
