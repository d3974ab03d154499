import { expect, it } from 'vitest';
import { recoveriesOf } from './recoveries.ts';

const journal = (...entries) => entries.map(([kind, at, wall], position) => ({ kind, at, wall, position }));

it('finds each time that a run was cut off, but takes neither a wait nor a person for one', () => {
  const twice = journal(['intent', 5, 1005], ['result', 10, 9010], ['intent', 12, 9012]);
  expect(recoveriesOf(twice, 9500)).toEqual([
    { atMs: 5, lostMs: 8000 },
    { atMs: 12, lostMs: 488 },
  ]);
  expect(recoveriesOf(journal(['result', 5, 1005], ['putAway', 1005, 2005]), 99_000)).toBeUndefined();
  expect(recoveriesOf(journal(['intent', 5, 1005], ['revision', 0, 50_000]), 99_000)).toBeUndefined();
});
