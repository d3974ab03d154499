import { DataError } from '../data/data-error.ts';
import type { Json } from '../data/json.ts';
import { Misfit } from './misfit.ts';

/** The fields of a Timestamp or a Duration. */
export type Time = { seconds: number; nanos: number };

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)T((?:[01]\d|2[0-3]):\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;
const DURATION = /^(-?)(\d+)(?:\.(\d{1,9}))?s$/;
/** The years 1 to 9999. */
const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800, 253_402_300_799];
const LONGEST_DURATION = 315_576_000_000;
const NANOS = 1e9;

export function parseTimestamp(value: Json): Time {
  const [, date = '', time, fraction = '', zone] = (typeof value === 'string' && TIMESTAMP.exec(value)) || [];
  const seconds = Date.parse(`${date}T${time}${zone}`) / 1000;
  // JavaScript takes 30 February for a day in March.
  if (seconds >= FIRST_SECOND && seconds <= LAST_SECOND && new Date(date).toISOString().startsWith(date))
    return { seconds, nanos: Number(fraction.padEnd(9, '0')) };
  throw new Misfit('must be a time such as 2026-01-31T09:30:00Z');
}

export function formatTimestamp({ seconds, nanos }: Time): string {
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND || nanos < 0 || nanos >= NANOS)
    throw new DataError('a Timestamp is out of range');
  return `${new Date(seconds * 1000).toISOString().slice(0, -'.000Z'.length)}${fractionOf(nanos)}Z`;
}

export function parseDuration(value: Json): Time {
  const [, minus, whole, fraction = ''] = (typeof value === 'string' && DURATION.exec(value)) || [];
  if (!(Number(whole) <= LONGEST_DURATION)) throw new Misfit('must be a number of seconds, written such as "1.5s"');
  const sign = minus ? -1 : 1;
  return { seconds: sign * Number(whole), nanos: sign * Number(fraction.padEnd(9, '0')) };
}

export function formatDuration({ seconds, nanos }: Time): string {
  if (Math.abs(seconds) > LONGEST_DURATION || Math.abs(nanos) >= NANOS || seconds * nanos < 0)
    throw new DataError('a Duration is out of range');
  return `${seconds < 0 || nanos < 0 ? '-' : ''}${Math.abs(seconds)}${fractionOf(Math.abs(nanos))}s`;
}

/** With 0, 3, 6 or 9 digits. */
function fractionOf(nanos: number): string {
  return nanos === 0
    ? ''
    : `.${String(nanos)
        .padStart(9, '0')
        .replace(/(?:000)+$/, '')}`;
}
