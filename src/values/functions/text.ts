import { type Json, scalarText } from '../../data/json.ts';
import { messageOf } from '../../failure/message-of.ts';
import { SLOT_BYTES, spendMemory } from '../budget.ts';
import { ExpressionError } from '../errors.ts';
import { asInteger, asList, asText, type BuiltInFunction, wrongType } from './built-in.ts';

const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

/** A loop uses one pattern for every item, and compiling it costs more than matching it. */
const compiledPatterns = new Map<string, RegExp>();
const MOST_KEPT = 200;
const LONGEST_KEPT = 2000;

/** CEL counts code points, so that no position falls inside a character. */
export function countCharacters(text: string): number {
  return text.replace(SURROGATE_PAIR, '.').length;
}

/** The UTF-16 offset of a position in characters. */
function offsetOf(text: string, position: Json): number {
  const characters = asInteger(position, 0, countCharacters(text));
  let offset = 0;
  for (let passed = 0; passed < characters; passed++) offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  return offset;
}

function finder(name: 'indexOf' | 'lastIndexOf', which: string): BuiltInFunction {
  return {
    name,
    summary: `The position of the ${which} \`part\` in the text, searching from \`start\`; -1 if there is none.`,
    parameters: ['text', 'part', 'start?'],
    call(value: Json, part: Json, start?: Json): number {
      const text = asText(value);
      const offset = text[name](asText(part), start === undefined ? undefined : offsetOf(text, start));
      return offset === -1 ? -1 : countCharacters(text.slice(0, offset));
    },
  };
}

function textTest(name: string, summary: string, test: (text: string, part: string) => boolean): BuiltInFunction {
  return {
    name,
    summary,
    parameters: ['text', 'part'],
    call: (text: Json, part: Json) => test(asText(text), asText(part)),
  };
}

/** A function from one text to another. */
export function textChange(name: string, summary: string, change: (text: string) => string): BuiltInFunction {
  return {
    name,
    summary,
    parameters: ['text'],
    call(text: Json): string {
      const changed = change(asText(text));
      spendMemory(changed.length);
      return changed;
    },
  };
}

export function compilePattern(pattern: string): RegExp {
  const known = compiledPatterns.get(pattern);
  if (known) return known;
  const compiled = translatePattern(pattern);
  if (compiledPatterns.size >= MOST_KEPT) compiledPatterns.clear();
  if (pattern.length <= LONGEST_KEPT) compiledPatterns.set(pattern, compiled);
  return compiled;
}

/** Takes what RE2 patterns commonly hold and JavaScript's Unicode mode does not: leading flags, and any escaped punctuation. */
function translatePattern(pattern: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern
    .slice(prefix.length)
    .replace(/\\([ -/:-@[-`{-~])/g, (_, mark: string) => `\\x${mark.charCodeAt(0).toString(16)}`);
  try {
    return new RegExp(source, `${flags}u`);
  } catch (error) {
    throw new ExpressionError('the pattern is not a valid regular expression', messageOf(error));
  }
}

/** With a limit, the last piece holds the rest of the text. */
function split(text: string, separator: string, limit: number): string[] {
  const pieces = separator === '' ? [...text] : text.split(separator);
  spendMemory(pieces.length * SLOT_BYTES);
  if (limit < 0 || pieces.length <= limit) return pieces;
  return limit === 0 ? [] : [...pieces.slice(0, limit - 1), pieces.slice(limit - 1).join(separator)];
}

function join(pieces: string[], separator: string): string {
  spendMemory(pieces.reduce((length, piece) => length + piece.length + separator.length, 0));
  return pieces.join(separator);
}

function asScalarText(value: Json): string {
  const text = scalarText(value);
  if (text === undefined) throw wrongType('text or a number', value);
  return text;
}

export const textFunctions: readonly BuiltInFunction[] = [
  textTest('contains', 'Whether the text holds `part`. For a list, write `item in list`.', (text, part) =>
    text.includes(part),
  ),
  textTest('startsWith', 'Whether the text starts with `part`.', (text, part) => text.startsWith(part)),
  textTest('endsWith', 'Whether the text ends with `part`.', (text, part) => text.endsWith(part)),
  {
    name: 'matches',
    summary: 'Whether a regular expression matches any part of the text. A leading `(?i)` ignores letter case.',
    parameters: ['text', 'pattern'],
    call: (text: Json, pattern: Json) => compilePattern(asText(pattern)).test(asText(text)),
  },
  finder('indexOf', 'first'),
  finder('lastIndexOf', 'last'),
  {
    name: 'substring',
    summary:
      'The characters from position `start` up to, not including, `end`. A position outside the text is an error.',
    parameters: ['text', 'start', 'end?'],
    call(value: Json, start: Json, end?: Json): string {
      const text = asText(value);
      const [from, to] = [offsetOf(text, start), end === undefined ? text.length : offsetOf(text, end)];
      if (to < from) throw new ExpressionError('the end lies before the start');
      return text.slice(from, to);
    },
  },
  {
    name: 'split',
    summary: 'Cuts the text at each separator, into at most `limit` pieces.',
    parameters: ['text', 'separator', 'limit?'],
    call: (text: Json, separator: Json, limit: Json = -1) => split(asText(text), asText(separator), asInteger(limit)),
  },
  {
    name: 'join',
    summary: 'Joins a list of texts or numbers.',
    parameters: ['list', 'separator?'],
    call: (list: Json, separator: Json = '') => join(asList(list).map(asScalarText), asText(separator)),
  },
  {
    name: 'replace',
    summary: 'Replaces each `old` with `new`. Both are plain text.',
    parameters: ['text', 'old', 'new'],
    call: (text: Json, old: Json, replacement: Json) => join(split(asText(text), asText(old), -1), asText(replacement)),
  },
  {
    name: 'padStart',
    summary: 'Fills text or a number on the left to `length` characters: `padStart(42, 5, \'0\')` is "00042".',
    parameters: ['value', 'length', 'filler'],
    call(value: Json, length: Json, filler: Json): string {
      const text = asScalarText(value);
      if (countCharacters(asText(filler)) !== 1) throw new ExpressionError('the filler must be one character');
      const missing = Math.max(0, asInteger(length, 0) - countCharacters(text));
      spendMemory(missing);
      return asText(filler).repeat(missing) + text;
    },
  },
  textChange('trim', 'The text without white space at its ends.', (text) => text.trim()),
  textChange('lower', 'The text in lower case.', (text) => text.toLowerCase()),
  textChange('upper', 'The text in upper case.', (text) => text.toUpperCase()),
  textChange('lowerAscii', 'As `lower`, for A to Z only.', (text) =>
    text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
  ),
  textChange('upperAscii', 'As `upper`, for a to z only.', (text) =>
    text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
  ),
];
