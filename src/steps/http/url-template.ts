import { getOwn, type JsonObject, scalarText } from '../../data/json.ts';
import { nearestName } from '../../document/nearest.ts';
import { evaluateObject, expectObject, findFault, type TextPlace } from '../../engine/message/text-fields.ts';
import type { StepCompiler } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope, Value } from '../../values/value.ts';
import type { HttpFields } from './fields.ts';
import { type Address, type OriginPolicy, resolveLink } from './links.ts';
import { escapeUnsendable, hostPlace, queryValuePlace, segmentPlace } from './url-text.ts';

/** A value in a URL: `${…}`, or a `{placeholder}` and its parameter. */
interface Slot {
  readonly placeholder?: string;
  readonly value: Pick<Value, 'evaluate' | 'refuse'>;
}

/** Gives a slot's text. `overrides` are a script's values for placeholders. */
type Fill = (scope: Scope, overrides: JsonObject | undefined) => string;

export interface Destination extends Address {
  /** The step's own origin: its connection's, or the one written in its URL. */
  readonly home: string | undefined;
}

export interface UrlTemplate {
  readonly placeholders: ReadonlySet<string>;
  /** `base` is the connection's base URL. */
  resolve(scope: Scope, base: Address | undefined, overrides?: JsonObject): Destination;
}

const AT_URL = ['target', 'url'];
const PLACEHOLDER = /\{([A-Za-z_][\w-]*)\}/;
/** A document may name a path's parameter anything. */
const DOCUMENTED_PLACEHOLDER = /\{([^{}]+)\}/;
const prefixPlace: TextPlace = {
  name: 'the start of a URL',
  takesLists: false,
  textFault: (text) => (/[?#]/.test(text) ? 'holds ? or #' : undefined),
};

export function compileUrl(
  { url, connection, operation }: HttpFields['target'],
  params: Value | undefined,
  policy: OriginPolicy,
  compiler: StepCompiler,
): UrlTemplate {
  const hasConnection = connection !== undefined;
  const invalid = (message: string): void => compiler.report({ code: 'invalid_value', path: AT_URL, message });
  if (url && typeof url.source !== 'string') invalid('"url" must be text.');
  if (!url && !hasConnection) compiler.report({ code: 'missing_key', path: AT_URL, message: '"url" is required.' });
  if (/\{\{\s*[\w$]/.test(String(url?.source)))
    invalid('A value in a url is written ${context.id} or {id}, not {{…}}.');
  const pieces = toPieces(url?.parts ?? [], operation ? DOCUMENTED_PLACEHOLDER : PLACEHOLDER, params, compiler);
  const placeholders = new Set(pieces.flatMap((piece) => (typeof piece === 'string' ? [] : (piece.placeholder ?? []))));
  checkParams(params, placeholders, compiler);
  const [first] = pieces;

  if (url && pieces.length === 1 && typeof first === 'object' && !first.placeholder) {
    return { placeholders, resolve: (scope, base) => followLink(url.text(scope, 'a URL') ?? '', base, policy) };
  }
  const isAbsolute = typeof first === 'string' && /^https?:\/\//i.test(first);
  if (hasConnection) {
    if (isAbsolute) invalid('With a connection, the url is appended to its baseUrl, so write only the path.');
    const tail = compileTail(pieces, compiler);
    return { placeholders, resolve: (scope, base, overrides) => append(base as Address, tail(scope, overrides)) };
  }
  if (typeof url?.source === 'string' && url.parts && typeof first !== 'object' && !isAbsolute) {
    invalid('The url must start with http:// or https://, unless the target names a connection.');
  }
  const [head, rest] = splitAfterHost(pieces);
  const tail = compileTail(rest, compiler);
  if (head.every((piece) => typeof piece === 'string')) {
    const written = URL.parse(head.join(''));
    if (isAbsolute && !written) invalid("The url's host is not valid.");
    if (written?.username || written?.password) invalid('A url cannot hold credentials; give them to a connection.');
    const base = { origin: written?.origin ?? '', path: '' };
    return { placeholders, resolve: (scope, _, overrides) => append(base, tail(scope, overrides)) };
  }
  const start = join(
    head.map((piece, index) =>
      typeof piece === 'string' ? piece : fill(piece, index === 0 ? prefixPlace : hostPlace, String, compiler),
    ),
  );
  return {
    placeholders,
    resolve: (scope, _, overrides) => ({
      ...append(policy.check(resolveLink(start(scope, overrides), undefined), undefined), tail(scope, overrides)),
      home: undefined,
    }),
  };
}

function followLink(link: string, base: Address | undefined, policy: OriginPolicy): Destination {
  const folder = base && { origin: base.origin, path: base.path.endsWith('/') ? base.path : `${base.path}/` };
  return { ...policy.check(resolveLink(link, folder), base?.origin), home: base?.origin };
}

function append({ origin, path }: Address, tail: string): Destination {
  if (tail === '' || tail[0] === '?') return { origin, path: (path || '/') + tail, home: origin };
  return {
    origin,
    path: (path.endsWith('/') ? path.slice(0, -1) : path) + (tail[0] === '/' ? tail : `/${tail}`),
    home: origin,
  };
}

function toPieces(
  parts: readonly (string | Value)[],
  placeholder: RegExp,
  params: Value | undefined,
  compiler: StepCompiler,
): (string | Slot)[] {
  return parts
    .flatMap((part) =>
      typeof part !== 'string'
        ? { value: part }
        : part
            .split(placeholder)
            .map((text, index) => (index % 2 === 0 ? text : placeholderSlot(text, params, compiler))),
    )
    .filter((piece) => piece !== '');
}

function placeholderSlot(name: string, params: Value | undefined, compiler: StepCompiler): Slot {
  const field = params?.fields?.get(name);
  if (field) return { placeholder: name, value: field };
  if (!params || params.fields) {
    const suggestion = nearestName(name, params?.fields?.keys() ?? []);
    compiler.report({
      code: 'unfilled_placeholder',
      path: AT_URL,
      message: `The url has {${name}}, but input.params has no "${name}".`,
      suggestion,
    });
  }
  const refuse = (complaint: string): Error => (params as Value).refuse(`has a field "${name}" that ${complaint}`);
  return { placeholder: name, value: { evaluate: (scope) => getOwn(evaluateObject(params, scope), name), refuse } };
}

/** Elsewhere `params` often means the query, and a filter put there would be dropped without a word. */
function checkParams(params: Value | undefined, placeholders: ReadonlySet<string>, compiler: StepCompiler): void {
  if (params) expectObject(params, ['input', 'params'], compiler);
  for (const name of params?.fields?.keys() ?? []) {
    if (placeholders.has(name)) continue;
    const message = `The url has no {${name}} to fill. Query parameters go under input.query.`;
    compiler.report({ code: 'unfilled_placeholder', path: ['input', 'params', name], atKey: true, message });
  }
}

function splitAfterHost(pieces: readonly (string | Slot)[]): [head: (string | Slot)[], rest: (string | Slot)[]] {
  for (const [index, piece] of pieces.entries()) {
    if (typeof piece !== 'string') continue;
    const from =
      piece.includes('://') && !/[/?#]/.test(piece.slice(0, piece.indexOf('://'))) ? piece.indexOf('://') + 3 : 0;
    const end = piece.slice(from).search(/[/?#]/);
    if (end !== -1)
      return [
        [...pieces.slice(0, index), piece.slice(0, from + end)],
        [piece.slice(from + end), ...pieces.slice(index + 1)],
      ];
  }
  return [[...pieces], []];
}

/** The path and query, with each value escaped for the one that it stands in. */
function compileTail(pieces: readonly (string | Slot)[], compiler: StepCompiler): Fill {
  let inQuery = false;
  return join(
    pieces.map((piece) => {
      if (typeof piece !== 'string')
        return fill(piece, inQuery ? queryValuePlace : segmentPlace, encodeURIComponent, compiler);
      if (piece.includes('#')) {
        compiler.report({
          code: 'invalid_value',
          path: AT_URL,
          message: 'Nothing after # would be sent. Write %23 for the character itself.',
        });
      }
      inQuery ||= piece.includes('?');
      return escapeUnsendable(piece).replace(/["<>\\^`{|}]/g, encodeURIComponent);
    }),
  );
}

function fill(
  { placeholder, value }: Slot,
  place: TextPlace,
  escapeText: (text: string) => string,
  compiler: StepCompiler,
): Fill {
  const text: Fill = (scope, overrides) => {
    const override = overrides && placeholder !== undefined ? getOwn(overrides, placeholder) : undefined;
    const result = override === undefined ? value.evaluate(scope) : override;
    const fault = findFault(result === undefined ? '' : result, place);
    if (!fault) return escapeText(scalarText(result) ?? '');
    throw override === undefined
      ? value.refuse(fault)
      : new Failure('unusable_value', `"${placeholder}" in nextLinks ${fault}.`);
  };
  if ('reads' in value) compiler.checkEarly(value as Value, (scope) => text(scope, undefined));
  return text;
}

function join(parts: readonly (string | Fill)[]): Fill {
  return (scope, overrides) => {
    let text = '';
    for (const part of parts) text += typeof part === 'string' ? part : part(scope, overrides);
    return text;
  };
}
