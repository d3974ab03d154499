import { parseDuration } from '../../data/quantities.ts';
import { ExpressionError } from '../errors.ts';

/** RFC 3339, and the ways in which APIs and databases stray from it: a space for the T, no seconds, `+0100`, `+01`, `UTC`. */
const TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)(?:[T ]((?:[01]\d|2[0-3]):\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?))?$/i;
const EARLIEST = Date.parse('0001-01-01T00:00:00Z');
const LATEST = Date.parse('9999-12-31T23:59:59.999Z');

export class Duration {
  readonly milliseconds: number;

  constructor(milliseconds: number) {
    this.milliseconds = Math.round(milliseconds);
  }

  static parse(text: string): Duration {
    const isNegative = text.startsWith('-');
    const length = parseDuration(isNegative ? text.slice(1) : text);
    if (length === undefined) throw new ExpressionError('the text is not a duration, such as 90s or 1h30m');
    return new Duration(isNegative ? -length : length);
  }

  /** In seconds, which is also a form that a definition's durations take. */
  toString(): string {
    return `${this.milliseconds / 1000}s`;
  }
}

export function timestampAt(epochMilliseconds: number): Date {
  if (epochMilliseconds >= EARLIEST && epochMilliseconds <= LATEST) return new Date(Math.round(epochMilliseconds));
  throw new ExpressionError('a timestamp must lie in the years 1 to 9999');
}

/** A date alone is midnight UTC. A time needs its zone: the server's own must never decide. */
export function parseTimestamp(text: string): Date {
  const [, day, clock = '00:00', hours = '+00', minutes = '00'] = TIMESTAMP.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock.replace(',', '.')}${hours}:${minutes}`);
  // Date.parse takes 30 February for a day in March.
  if (day !== undefined && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return timestampAt(time);
  throw new ExpressionError(
    'the text is not an RFC 3339 timestamp, such as 2026-01-31T09:30:00Z; parseTime() reads others',
  );
}
