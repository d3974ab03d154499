import { expect, it, onTestFinished, vi } from 'vitest';
import { Activity } from './activity.ts';

it('counts by the minute, estimates percentiles, and forgets after an hour', () => {
  vi.useFakeTimers({ now: 600_000 });
  onTestFinished(() => vi.useRealTimers());
  const activity = new Activity();
  const end = (durationMs, state = 'completed', version = 1) =>
    activity.runEnded({ workflow: 'pay', version, state, durationMs });
  for (let ms = 0; ms < 100; ms++) end(ms);
  vi.advanceTimersByTime(120_000);
  end(1e9, 'failed');
  end(1, 'failed', 0);

  const { calls, errors, medianMs, p95Ms, minutes } = activity.report().workflows[0];
  expect([calls, errors, minutes.slice(-3).map((minute) => minute.calls)]).toEqual([101, 1, [100, 0, 1]]);
  expect(Math.abs(medianMs / 50 - 1)).toBeLessThan(0.13);
  expect(Math.abs(p95Ms / 95 - 1)).toBeLessThan(0.13);
  vi.advanceTimersByTime(58 * 60_000);
  expect(activity.report().total.calls).toBe(1);
  activity.close();
});
