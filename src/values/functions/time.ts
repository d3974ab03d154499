import { namedZoneClock, offsetIn, type ZoneClock } from '../../base/zone-clock.ts';
import { isNumber, type Operand, toJson } from '../cel/operand.ts';
import { Duration, parseTimestamp, timestampAt } from '../cel/time.ts';
import { ExpressionError } from '../errors.ts';
import { formatInPattern, type Occurrence, parseInPattern } from '../time-patterns.ts';
import { asText, type BuiltInFunction, wrongType } from './built-in.ts';

const DAY_MS = 86_400_000;
const FIXED_ZONE = /^[+-]\d\d:\d\d$/;

function toTimestamp(value: Operand): Date {
  if (value instanceof Date) return value;
  if (typeof value === 'string') return parseTimestamp(value);
  if (isNumber(value)) return timestampAt(Number(String(toJson(value))) * 1000);
  throw wrongType('a timestamp, its text or epoch seconds', value);
}

function clockOf(zone: string): ZoneClock {
  const clock = namedZoneClock(zone);
  if (clock) return clock;
  throw new ExpressionError('the time zone is neither a name such as Europe/Paris nor an offset such as +02:00');
}

function asZone(value: Operand | undefined): string | undefined {
  const zone = value === undefined ? undefined : asText(value);
  if (zone === undefined || FIXED_ZONE.test(zone)) return zone;
  // Newer engines take `+0100` for a name, which the date library does not.
  clockOf(/^[+-]/.test(zone) ? '' : zone);
  return zone;
}

function asOccurrence(value: Operand | undefined): Occurrence | undefined {
  if (value === undefined || value === 'earlier' || value === 'later') return value;
  throw new ExpressionError("after the zone comes 'earlier' or 'later'");
}

/** A date whose UTC fields are those that a clock in the zone shows. */
function wallClock(time: Date, zone: string): Date {
  const moment = time.getTime();
  return new Date(FIXED_ZONE.test(zone) ? moment + offsetIn(zone) : clockOf(zone)(moment));
}

/** With `unitMs`, it also gives the whole length of a duration in that unit. */
function timeField(name: string, meaning: string, read: (time: Date) => number, unitMs?: number): BuiltInFunction {
  return {
    name,
    summary: `${meaning}, in UTC or the given zone.${unitMs ? ' Of a duration, its whole length in that unit.' : ''}`,
    parameters: ['time', 'zone?'],
    takesOperands: true,
    call(value, zone?: Operand): number {
      if (unitMs && value instanceof Duration) return Math.trunc(value.milliseconds / unitMs) + 0;
      const time = toTimestamp(value);
      return read(zone === undefined ? time : wallClock(time, asText(zone)));
    },
  };
}

export const timeFunctions: readonly BuiltInFunction[] = [
  {
    name: 'now',
    summary: 'The current time, as a timestamp. It leaves an expression as text: "2026-01-31T09:30:00.000Z".',
    parameters: [],
    volatile: true,
    takesOperands: true,
    takesTime: true,
    call: (time?: Operand) => new Date(typeof time === 'number' ? time : Date.now()),
  },
  {
    name: 'timestamp',
    summary: 'The timestamp for RFC 3339 text, a date (midnight UTC), or a number of epoch seconds.',
    parameters: ['value'],
    takesOperands: true,
    call: toTimestamp,
  },
  {
    name: 'parseTime',
    summary:
      'The timestamp for text in a pattern such as "dd.MM.yyyy HH:mm". `which` is `earlier` or `later`, for a time that the zone\'s clocks show twice.',
    parameters: ['text', 'pattern', 'zone?', 'which?'],
    takesOperands: true,
    yields: true,
    call: (text, pattern, zone?: Operand, which?: Operand) =>
      parseInPattern(asText(text), asText(pattern), asZone(zone), asOccurrence(which)),
  },
  {
    name: 'formatTime',
    summary: 'A timestamp as text in a pattern such as "dd.MM.yyyy HH:mm", in UTC or the given zone.',
    parameters: ['time', 'pattern', 'zone?'],
    takesOperands: true,
    yields: true,
    call: (time, pattern, zone?: Operand) => formatInPattern(toTimestamp(time), asText(pattern), asZone(zone)),
  },
  {
    name: 'epochSeconds',
    summary: 'The whole seconds from 1970 to a timestamp or its text.',
    parameters: ['time'],
    takesOperands: true,
    call: (time) => Math.floor(toTimestamp(time).getTime() / 1000),
  },
  {
    name: 'duration',
    summary: 'The duration for text such as "1h30m". It leaves an expression as text in seconds: "5400s".',
    parameters: ['text'],
    takesOperands: true,
    call: (text) => (text instanceof Duration ? text : Duration.parse(asText(text))),
  },
  timeField('getFullYear', 'The year', (time) => time.getUTCFullYear()),
  timeField('getMonth', 'The month, from 0', (time) => time.getUTCMonth()),
  timeField('getDate', 'The day of the month, from 1', (time) => time.getUTCDate()),
  timeField('getDayOfMonth', 'The day of the month, from 0', (time) => time.getUTCDate() - 1),
  timeField('getDayOfWeek', 'The day of the week, from 0 for Sunday', (time) => time.getUTCDay()),
  timeField(
    'getDayOfYear',
    'The day of the year, from 0',
    (time) => (time.getTime() - new Date(time).setUTCMonth(0, 1)) / DAY_MS,
  ),
  timeField('getHours', 'The hour', (time) => time.getUTCHours(), 3_600_000),
  timeField('getMinutes', 'The minute', (time) => time.getUTCMinutes(), 60_000),
  timeField('getSeconds', 'The second', (time) => time.getUTCSeconds(), 1000),
  timeField('getMilliseconds', 'The millisecond', (time) => time.getUTCMilliseconds(), 1),
];
