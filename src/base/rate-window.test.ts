import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RateWindow } from './rate-window.ts';

test('a call is allowed exactly when the last span has room, and is otherwise told how long to wait', () => {
  const rates = fc.record({ count: fc.integer({ min: 1, max: 6 }), perMs: fc.integer({ min: 1, max: 60 }) });
  fc.assert(
    fc.property(rates, fc.array(fc.nat(20), { size: 'large' }), (rate, gaps) => {
      const window = new RateWindow(rate);
      const allowed = [];
      let now = 0;
      for (const gap of gaps) {
        now += gap;
        const recent = allowed.filter((time) => time > now - rate.perMs);
        const wait = window.take(now);
        expect(wait).toBe(recent.length < rate.count ? 0 : recent[0] + rate.perMs - now);
        if (wait === 0) allowed.push(now);
      }
    }),
    { seed: 1 },
  );
});
