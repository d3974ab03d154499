import { expect, onTestFinished, test, vi } from 'vitest';
import { backoff } from './backoff.ts';

test('the wait doubles up to the longest, however many failures there were', () => {
  const waits = [1, 2, 3, 4, 5000].map((failures) => backoff(failures, { first: 50, longest: 300 }));
  expect(waits).toEqual([50, 100, 200, 300, 300]);
});

test('jitter lengthens or shortens a wait, also the longest', () => {
  const random = vi.spyOn(Math, 'random').mockReturnValue(0.5);
  onTestFinished(() => random.mockRestore());
  expect(backoff(4, { first: 100, jitter: 0.25 })).toBe(900);
  expect(backoff(9, { first: 100, longest: 800, jitter: -0.25 })).toBe(700);
});
