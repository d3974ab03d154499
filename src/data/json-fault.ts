import { DataError } from './data-error.ts';
import { findJsonFault } from './json-syntax.ts';
import { lineAt } from './line-at.ts';

export interface TextPosition {
  line: number;
  column: number;
}

/** By what stands at the fault. The first match counts. */
const CAUSES: [RegExp, string][] = [
  [/^'/, 'JSON has double quotes, not single ones'],
  [/^(?:NaN|Infinity|inf|nan)\b/, 'JSON has no NaN or Infinity'],
  [/^(?:None|True|False|NULL|TRUE|FALSE|nil|undefined)\b/, 'the only words in JSON are null, true and false'],
  [/^\/[/*]/, 'JSON has no comments'],
  [/^\\/, 'a backslash starts no valid escape'],
  [/^[^ -\uffff]/, 'a line break or other control character in text must be escaped'],
];

/** Where `text`, which begins at `start` of its file, stops being JSON. V8's message quotes the text, and often has no position. */
export function jsonFault(text: string, nesting: number, start: TextPosition = { line: 1, column: 1 }): DataError {
  const bytes = Buffer.from(text);
  const index = bytes.toString('utf8', 0, findJsonFault(bytes, nesting)).length;
  const { line, column } = positionAt(text, index, start);
  const place = `at line ${line}, column ${column}`;
  const rest = text.slice(index, index + 20);
  if (rest === '') return new DataError(`the JSON ends before it is complete, ${place}`);
  const followsComma = /^[\]}]/.test(rest) && text.slice(0, index).trimEnd().endsWith(',');
  const cause = followsComma
    ? 'a comma comes before the closing bracket'
    : CAUSES.find(([pattern]) => pattern.test(rest))?.[1];
  return new DataError(`the JSON has a syntax error ${place}${cause ? `: ${cause}` : ''}`);
}

export function positionAt(text: string, index: number, start: TextPosition): TextPosition {
  const lines = lineAt(text, index) - 1;
  if (lines === 0) return { line: start.line, column: start.column + index };
  const lastBreak = Math.max(text.lastIndexOf('\n', index - 1), text.lastIndexOf('\r', index - 1));
  return { line: start.line + lines, column: index - lastBreak };
}
