import { Cron } from 'croner';
import { namedZoneClock, type ZoneClock } from './zone-clock.ts';

/** The moments at which something is due, in milliseconds since the epoch. */
export interface Timetable {
  /** The first one that is later than `after`; Infinity if there is none. */
  next(after: number): number;
}

const SECOND = 1000;
const DAY = 86_400_000;

/** Counted from the epoch, so that every instance comes to the same moments. */
export function intervalTimetable(every: number): Timetable {
  return { next: (after) => (Math.floor(after / every) + 1) * every };
}

/**
 * Throws if the line or the time zone cannot be read. The line is matched against a clock that never changes, and each
 * match is due when the zone's clock first reaches it. So a time that is skipped or repeated is due once.
 */
export function cronTimetable(line: string, timeZone: string): Timetable {
  const cron = new Cron(line, { utcOffset: 0 });
  const shownAt = namedZoneClock(timeZone);
  if (!shownAt) throw new RangeError('There is no such time zone.');
  return {
    next(after) {
      for (let match = cron.nextRun(new Date(shownAt(after))); match; match = cron.nextRun(match)) {
        const moment = firstReaches(match.getTime(), shownAt);
        if (moment > after) return moment;
      }
      return Infinity;
    },
  };
}

/** The last moment that is later than `after` and no later than `until`. */
export function latestDue(timetable: Timetable, after: number, until: number): number | undefined {
  const first = timetable.next(after);
  if (first > until) return undefined;
  if (timetable.next(first) > until) return first;
  // Months of missed minutes are too many to walk through.
  return firstWhere(first, until, 1, (moment) => timetable.next(moment) > until);
}

function firstReaches(time: number, shownAt: ZoneClock): number {
  // By the offsets of the day before and the day after, which differ only around a change of the clock.
  const moments = [time - DAY, time + DAY].map((near) => time - (shownAt(near) - near));
  const exact = moments.filter((moment) => shownAt(moment) === time);
  if (exact.length > 0) return Math.min(...exact);
  return firstWhere(Math.min(...moments), Math.max(...moments), SECOND, (moment) => shownAt(moment) >= time);
}

/** `holds` must be false at `from`, and true from some moment up to `to`. */
function firstWhere(from: number, to: number, unit: number, holds: (moment: number) => boolean): number {
  let [low, high] = [Math.floor(from / unit), Math.floor(to / unit)];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle * unit)) high = middle;
    else low = middle;
  }
  return high * unit;
}
