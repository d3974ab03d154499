import type { Recovery } from '../trace.ts';
import type { Entry } from './entries.ts';

/** Less than this between two entries may be the rounding of their stamps, or a slow start. */
const SHORTEST_GAP_MS = 250;

/**
 * Where a run that is taken up `now` has been cut off, this time included. A run's own time stands still while no
 * instance has it, so each earlier gap shows as the time of day getting ahead of that.
 */
export function recoveriesOf(journal: Iterable<Entry>, now: number): Recovery[] | undefined {
  const all = [...journal].sort((a, b) => a.position - b.position);
  // A run's time starts again at a rerun or a settlement.
  const entries = all.slice(all.findLastIndex(({ kind }) => kind === 'revision') + 1);
  const recoveries = entries.flatMap(({ kind, at, wall }, index) => {
    const next = entries[index + 1];
    if (!next) return kind === 'putAway' ? [] : { atMs: at, lostMs: Math.max(0, Math.round(now - wall)) };
    const lostMs = next.wall - wall - (next.at - at);
    return lostMs >= SHORTEST_GAP_MS ? { atMs: at, lostMs } : [];
  });
  return recoveries.length > 0 ? recoveries : undefined;
}
