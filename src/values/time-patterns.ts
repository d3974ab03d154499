import { createRequire } from 'node:module';
import { LRUCache } from 'lru-cache';
import type * as Luxon from 'luxon';
import { timestampAt } from './cel/time.ts';
import { ExpressionError } from './errors.ts';

const require = createRequire(import.meta.url);
const luxon = (): typeof Luxon => require('luxon');

/** The server's own language must never decide how a month is spelled. */
const ENGLISH = { locale: 'en-US' };
const TOKEN = /'[^']*'?|([A-Za-z])\1*/g;
/** Luxon has more, but takes a slip such as `YYYY` for literal text, and `DD` for a whole date. */
const TOKENS = new Set('yyyy yy M MM MMM MMMM d dd EEE EEEE H HH h hh a m mm s ss SSS ZZ ZZZ'.split(' '));

/** Over the first letters of the tokens: minutes that follow no hour in a date, or a month right after `HH:`. */
const MIXES_UP_M = /(?<![Hh])m[yd]|[yd]m|[Hh]M(?![yd])/;

const DIGIT_RUN = /(?:y+|(?<!M)M{1,2}(?!M)|[dHhmsS])+/g;
const LARGEST_OFFSET_MINUTES = 18 * 60;

interface Pattern {
  /** The first letter of each of its tokens. */
  letters: string;
  parser?: Luxon.TokenParser;
}

const patterns = new LRUCache<string, Pattern>({ max: 200, memoMethod: checkPattern });

export type Occurrence = 'earlier' | 'later';

/** `zone` is an offset or a name that is known to exist. */
export function formatInPattern(time: Date, pattern: string, zone = 'UTC'): string {
  patterns.memo(pattern);
  return luxon()
    .DateTime.fromJSDate(time, { zone: zoneOf(zone) })
    .toFormat(pattern, ENGLISH);
}

export function parseInPattern(text: string, pattern: string, zone?: string, occurrence?: Occurrence): Date {
  const { DateTime } = luxon();
  const known = patterns.memo(pattern);
  const { letters } = known;
  checkReadable(letters, zone);
  if (!known.parser) checkWidths(pattern);
  known.parser ??= DateTime.buildFormatParser(pattern, ENGLISH);
  const read = DateTime.fromFormatParser(text.trim(), known.parser, { ...ENGLISH, zone: 'utc', setZone: true });
  if (!read.isValid) {
    const fits = read.invalidReason !== 'unparsable';
    throw new ExpressionError(
      fits ? 'the text is a date or time that does not exist' : 'the text does not fit the pattern',
    );
  }
  // The library lets `13:00 AM` through, and takes three digits for `yy`.
  const contradictsAm = letters.includes('a') && read.hour >= 12 && !/pm/i.test(text);
  if (contradictsAm || (read.year < 1000 && !pattern.includes('yyyy')))
    throw new ExpressionError('the text does not fit the pattern');
  if (letters.includes('Z')) checkOffset(text, read.offset);
  if (zone === undefined || letters.includes('Z')) return timestampAt(read.toMillis());
  const local = read.setZone(zoneOf(zone), { keepLocalTime: true });
  const moments = local.getPossibleOffsets().map((moment) => moment.toMillis());
  // A day starts at its first moment, even where the clocks change at midnight.
  if (/[Hh]/.test(letters)) {
    if (local.hour !== read.hour || local.minute !== read.minute || local.day !== read.day)
      throw new ExpressionError('the clocks of the zone skip this time');
    if (moments.length > 1 && occurrence === undefined)
      throw new ExpressionError("the clocks of the zone show this time twice; add 'earlier' or 'later' after the zone");
  }
  return timestampAt(occurrence === 'later' ? Math.max(...moments) : Math.min(...moments));
}

function zoneOf(zone: string): Luxon.Zone {
  const { FixedOffsetZone, IANAZone } = luxon();
  return /^[+-]/.test(zone) ? FixedOffsetZone.parseSpecifier(`UTC${zone}`) : IANAZone.create(zone.toLowerCase());
}

function checkPattern(pattern: string): Pattern {
  if (pattern.length > 200) throw new ExpressionError('a pattern may have 200 characters');
  const tokens = (pattern.match(TOKEN) ?? []).filter((token) => !/^'.*'$/s.test(token));
  if (tokens.some((token) => !TOKENS.has(token)))
    throw new ExpressionError(`the pattern may hold ${[...TOKENS].join(' ')}; put other letters in single quotes`);
  const letters = tokens.map((token) => token[0]).join('');
  if (letters.includes('h') !== letters.includes('a'))
    throw new ExpressionError('in a pattern, h (1 to 12) and a (AM or PM) go together; the hour from 0 to 23 is HH');
  if (MIXES_UP_M.test(letters)) throw new ExpressionError('in a pattern, the minute is mm, and the month is MM');
  return { letters };
}

/** Under `yyyyMd`, `2026111` is a day in January and one in November. */
function checkWidths(pattern: string): void {
  for (const run of pattern.replace(/'[^']*'/g, ' ').match(DIGIT_RUN) ?? []) {
    if ((run.match(TOKEN) ?? []).filter((token) => token.length === 1).length > 1)
      throw new ExpressionError('numbers with nothing between them need two letters each to be read, as in yyyyMMdd');
  }
}

/** The library takes any digits for an offset, so that `+530` would be 53 hours and `+01:75` more than two. */
function checkOffset(text: string, offset: number): void {
  const size = Math.abs(offset);
  const [hours, minutes] = [Math.floor(size / 60), String(size % 60).padStart(2, '0')];
  const whole = minutes === '00' ? `|0?${hours}(?!:?\\d)` : '';
  const written = new RegExp(`[+-](?:0?${hours}:${minutes}|${String(hours).padStart(2, '0')}${minutes}${whole})`);
  if (size > LARGEST_OFFSET_MINUTES || !written.test(text))
    throw new ExpressionError('the text has an offset that does not exist');
}

function checkReadable(letters: string, zone: string | undefined): void {
  if (letters.includes('H') && letters.includes('h'))
    throw new ExpressionError('a pattern to read has either H or h for the hour');
  // The library would fill in a missing year or month from today's date.
  if (!letters.includes('y') || (letters.includes('d') && !letters.includes('M')))
    throw new ExpressionError('a pattern to read must have the year, and the month if it has the day');
  if (/[Hh]/.test(letters) && !letters.includes('Z') && zone === undefined)
    throw new ExpressionError("a time of day needs a zone, such as 'Europe/Berlin' or 'UTC', or ZZ in the pattern");
}
