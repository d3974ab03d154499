import { isJsonObject, type Json } from '../data/json.ts';
import type { Path } from '../document/finding.ts';
import { quote } from '../values/errors.ts';
import { pathOfRead } from '../values/paths.ts';
import { parseReference } from '../values/reference.ts';
import { joinTemplate } from '../values/template.ts';
import { firstPresent, keyLiteral, pathCode, stringLiteral, valueCode } from './code.ts';
import type { Conversion } from './conversion.ts';
import { FAILED_WORKFLOW_FIELDS } from './failing.ts';
import { Unconvertible } from './fields.ts';
import { type Location, locateOutput, outputKeys } from './outputs.ts';

/** What a `${…}` reads, in our names. */
interface Source extends Location {
  /** What follows the plain keys: `.length()`, or the rest of a query such as `[*].id`. */
  tail: string;
}

/** Null stands for the output of a task that cannot have run. */
type Piece = string | Source | null;

const PLACEHOLDER = /(\$\$\{|\$\{[^{}]*\}|\$\{)/;
const TAIL = /\.(?:length|size)\(\)$|\.\.|\.\*|\[\s*[*?]|\[[-\d\s]*[:,]/;
const LENGTH = /^\.(?:length|size)\(\)$/;
const RUN_FIELDS = new Map([
  ['workflowId', 'id'],
  ['workflowType', 'workflow'],
]);

/** A Conductor value as one of ours. A missing value stays what it is there: null, or "null" within text. */
export function toValue(value: Json, conversion: Conversion): Json {
  if (Array.isArray(value)) return value.map((item) => toValue(item, conversion));
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toValue(item, conversion)]));
  if (typeof value !== 'string') return value;
  const pieces = parse(value, conversion);
  const [only] = pieces;
  if (pieces.length !== 1 || only === undefined || typeof only === 'string') return toTemplate(pieces);
  if (only === null) return null;
  if (only.tail === '')
    return only.root === 'run' || only.keys.length === 0
      ? `\${${pathOfRead(only)}}`
      : `\${${pathOfRead(only)} ?? null}`;
  return LENGTH.test(only.tail) ? `\${${toExpression(only)}}` : `$${bracketed([only.root, ...only.keys])}${only.tail}`;
}

/** As `toValue`, for a place that takes only text. */
export function toText(value: string, conversion: Conversion): string {
  return toTemplate(parse(value, conversion));
}

/** As `toValue`, for a field that is left out when it is null. */
export function toOptional(value: Json, conversion: Conversion): Json | undefined {
  const converted = toValue(value, conversion) ?? undefined;
  return typeof converted === 'string' && isLonePlaceholder(value)
    ? converted.replace(/ \?\? null\}$/, '?}')
    : converted;
}

/** A Conductor value as code within an expression. */
export function toCode(value: Json, conversion: Conversion): string {
  return valueCode(value, (text) => textCode(text, conversion));
}

/** As `toCode`, for one value that may also be a query. */
export function toCodeOrQuery(value: Json, conversion: Conversion): string {
  const converted = isLonePlaceholder(value) ? toValue(value, conversion) : undefined;
  const isQuery = typeof converted === 'string' && !converted.startsWith('${');
  return isQuery ? conversion.prepare('query', converted) : toCode(value, conversion);
}

/** A placeholder that gives `otherwise`, as it is written, where this one gives null. */
export function withDefault(placeholder: string, otherwise: Json, conversion: Conversion): string {
  const standIn = `${placeholder.slice(0, -1)} or inputTemplate ${conversion.defaulted.size + 1}}`;
  conversion.defaulted.set(standIn, { placeholder, otherwise });
  return standIn;
}

function textCode(text: string, conversion: Conversion): string {
  const pieces = parse(text, conversion);
  const codes = pieces.map((piece) => {
    if (typeof piece === 'string') return stringLiteral(piece);
    return pieces.length === 1 ? toExpression(piece) : `text(${toExpression(piece)})`;
  });
  return codes.length > 1 ? `(${codes.join(' + ')})` : (codes[0] ?? "''");
}

/** Text that must be known when importing, such as a workflow's name. */
export function toLiteral(text: string, what: string): string {
  if (text.replaceAll('$${', '').includes('${'))
    throw new Unconvertible(`${what} is chosen at run time; here it must be written out.`);
  return text.replaceAll('$${', () => '${');
}

export function isLonePlaceholder(value: Json | undefined): value is string {
  return typeof value === 'string' && /^\$\{[^{}]*\}$/.test(value);
}

function toTemplate(pieces: readonly Piece[]): string {
  return joinTemplate(
    pieces.map((piece) => {
      if (piece === null || typeof piece === 'string') return String(piece);
      if (piece.tail !== '') return { code: `text(${toExpression(piece)})` };
      return { code: piece.root === 'run' ? pathOfRead(piece) : `${pathOfRead(piece)} ?? 'null'` };
    }),
  );
}

function toExpression(source: Source | null): string {
  if (source === null) return 'null';
  const { root, keys, tail } = source;
  const value = pathCode(root, keys);
  if (tail === '') return value;
  if (LENGTH.test(tail)) return `cel.bind(found, ${value}, found == null ? null : size(found))`;
  throw new Unconvertible(`A query such as ${quote(tail)} can be converted only where it is a whole input value.`);
}

function bracketed(keys: Path): string {
  return keys.map((key) => (/^[A-Za-z_]\w*$/.test(String(key)) ? `.${key}` : `[${keyLiteral(key)}]`)).join('');
}

function parse(text: string, conversion: Conversion): Piece[] {
  return text
    .split(PLACEHOLDER)
    .filter((part) => part !== '')
    .map((part) => {
      if (part === '${') throw new Unconvertible(`${quote(text)} has a \${ that is not closed, or one within another.`);
      if (part === '$${') return '${';
      return isLonePlaceholder(part) ? resolve(part, conversion) : part;
    });
}

function resolve(placeholder: string, conversion: Conversion): Source | null {
  const defaulted = conversion.defaulted.get(placeholder);
  if (defaulted) {
    const code = firstPresent([toCodeOrQuery(defaulted.placeholder, conversion), valueCode(defaulted.otherwise)]);
    return { root: conversion.prepare('input', `\${${code}}`), keys: [], tail: '' };
  }
  const written = placeholder.slice(2, -1).trim();
  const shown = quote(placeholder);
  const headEnd = written.search(/[.[]/);
  if (headEnd === -1) {
    throw new Unconvertible(
      `${shown} reads an environment variable. Put the value in a connection, or under \`vars\` or \`secrets\` in the configuration.`,
    );
  }
  const [head, path] = [written.slice(0, headEnd), written.slice(headEnd)];
  const tail = path.slice(TAIL.exec(path)?.index ?? path.length);
  const plain = path.slice(0, path.length - tail.length);
  const reference = plain.includes('?') ? undefined : parseReference(`head${plain}`);
  // Within a filter, `$` would be Conductor's document, and a function at the end is its library's own.
  if (!reference || tail.includes('$') || (tail.endsWith(')') && !LENGTH.test(tail))) {
    throw new Unconvertible(`${shown} is not a path that can be converted.`);
  }
  const [part, ...keys] = reference.keys;
  if (head === 'workflow') return { ...locateInWorkflow(String(part), keys, shown, conversion), tail };
  // A DO_WHILE has its `iteration` both in its output and beside it.
  const isIteration = part === 'iteration' && conversion.places.get(head)?.type === 'DO_WHILE';
  if (isIteration) keys.unshift(part);
  else if (part !== 'output')
    throw new Unconvertible(`${shown} has no counterpart. Of a task, only its output can be converted.`);
  const output = locateOutput(head, conversion);
  return output && { root: output.root, keys: [...output.keys, ...outputKeys(head, keys, shown, conversion)], tail };
}

function locateInWorkflow(part: string, keys: Path, shown: string, conversion: Conversion): Location {
  const [first, second] = keys;
  if (part === 'input') {
    if (first === 'failedWorkflow' && second !== undefined && !FAILED_WORKFLOW_FIELDS.includes(String(second)))
      throw new Unconvertible(
        `${shown} has no counterpart. A failedWorkflow has: ${FAILED_WORKFLOW_FIELDS.join(', ')}.`,
      );
    return { root: conversion.inputName, keys };
  }
  if (part === 'variables') {
    conversion.variables.access(first === undefined ? undefined : String(first), false);
    const { code } = conversion.variables;
    return { root: /^\w+$/.test(code) ? code : conversion.prepare('variables', `\${${code}}`), keys };
  }
  const runField = RUN_FIELDS.get(part);
  if (runField) return { root: 'run', keys: [runField, ...keys] };
  throw new Unconvertible(
    `${shown} has no counterpart. Of \`workflow\`, input, variables, workflowId and workflowType can be converted.`,
  );
}
