import { distance } from 'fastest-levenshtein';
import { isJsonObject, type Json } from '../../../data/json.ts';
import { formatPath, type Mistake, type Path } from '../../../document/finding.ts';
import { nearestName } from '../../../document/nearest.ts';
import { writtenContentType } from '../../../engine/message/text-fields.ts';
import { misfitMistake } from '../../../engine/review/notes.ts';
import type { UpstreamApi } from '../../../engine/step-kind.ts';
import type { StepShapes } from '../../../engine/step-shapes.ts';
import type { Operation } from '../../../openapi/operation.ts';
import { misfits } from '../../../shapes/compare.ts';
import { unescapePercents } from '../../../shapes/from-schema.ts';
import { isNever, objectOf, type Shape } from '../../../shapes/shape.ts';
import type { WrittenHttpFields } from '../fields.ts';
import { hasIdempotencyKey } from '../fields.ts';

/** OpenAPI ignores parameters for the first three, and the client sends the rest by itself. */
const IMPLIED_HEADERS = /^(?:accept|content-type|authorization|content-length|host|user-agent|accept-encoding)$/;
/** Some documents list the credential as a parameter, though the upstream takes it as `Authorization` too. */
const TOKEN_PARAMETER = /^(?:(?:access|oauth)_)?token$/;

interface Request {
  readonly fields: WrittenHttpFields;
  readonly operation: Operation;
  readonly api: UpstreamApi;
  readonly flow: StepShapes;
  /** Whether something other than the step's `input` gives this name. */
  isImplied(place: string, name: string): boolean;
}

/** Checks that a step gives what its operation requires, and nothing that looks like a slip. */
export function checkRequest(
  fields: WrittenHttpFields,
  operation: Operation,
  api: UpstreamApi,
  flow: StepShapes,
): void {
  const { paginate, input } = fields;
  const headers = namesIn(flow.of(input?.headers))?.map((name) => name.toLowerCase());
  const hasCredentials = api.givenHeaders.has('authorization') || (headers?.includes('authorization') ?? true);
  const isImplied = (place: string, name: string): boolean => {
    const lower = name.toLowerCase();
    if (hasCredentials && TOKEN_PARAMETER.test(name)) return true;
    const paged = (paginate?.in ?? 'query') === place ? paginate?.param?.toLowerCase() : undefined;
    if (
      paged !== undefined &&
      [`${paged}.`, `${paged}[`].some((path) => path.startsWith(`${lower}.`) || path.startsWith(`${lower}[`))
    )
      return true;
    if (place === 'query') return api.givenQuery.includes(name);
    const isKey = lower === 'idempotency-key' && hasIdempotencyKey(fields);
    return place === 'header' && (isKey || IMPLIED_HEADERS.test(lower) || api.givenHeaders.has(lower));
  };
  const request = { fields, operation, api, flow, isImplied };
  checkRequired(request, 'header', ['input', 'headers'], headers);
  checkQuery(request);
  checkBody(request);
}

/** The keys that an object can have; undefined if they cannot be told. */
function namesIn(shape: Shape): string[] | undefined {
  if (shape.isUnknown || shape.objects.some(({ others }) => others)) return undefined;
  return shape.objects.flatMap(({ fields }) => [...fields.keys()]);
}

/** `created[gte]` and `tags[]` give `created` and `tags`. */
function withoutBrackets(name: string): string {
  return name.replace(/\[.*/s, '');
}

function checkRequired(
  { operation, api, flow, isImplied }: Request,
  place: string,
  path: Path,
  given?: string[],
): void {
  for (const { name, required, schema, shape } of operation.parameters.filter((one) => one.in === place)) {
    // An object is sent as its fields, under their own names.
    if (!given || !required || schema?.default !== undefined || shape.can('object') || isImplied(place, name)) continue;
    if (given.map(withoutBrackets).includes(withoutBrackets(place === 'header' ? name.toLowerCase() : name))) continue;
    const message = `${operation} needs the ${place === 'header' ? 'header' : 'query parameter'} "${name}".`;
    // A tenant's own connection may give it.
    flow[api.isPerTenant ? 'warn' : 'report']({ code: 'missing_argument', path, message });
  }
}

function checkQuery(request: Request): void {
  const { fields, operation, flow, isImplied } = request;
  const { url } = fields.target;
  const text = (url?.parts ?? []).map((part) => (typeof part === 'string' ? part : '{}')).join('');
  const pairs = [text, operation.path].flatMap((path) => path.split(/\?(.*)/s)[1]?.split('&') ?? []);
  const inUrl = pairs.map((pair) => unescapePercents(pair.split('=')[0] ?? ''));
  const inQuery = namesIn(flow.of(fields.input?.query));
  const isTold = inQuery && !inUrl.some((name) => name.includes('{'));
  checkRequired(request, 'query', ['input', 'query'], isTold ? [...inUrl, ...inQuery] : undefined);

  const listed = operation.parameters.filter((parameter) => parameter.in === 'query');
  const takesAnyName = listed.some(({ shape, written }) => shape.can('object') && written.style !== 'deepObject');
  if (takesAnyName || !operation.listsAllParameters) return;
  const names = listed.map(({ name }) => withoutBrackets(name));
  const written = [...(fields.input?.query?.fields?.keys() ?? [])];
  const unused = names.filter((name) => ![...inUrl, ...written].map(withoutBrackets).includes(name));
  for (const name of [...written, ...inUrl]) {
    if (name === '' || name.includes('{') || names.includes(withoutBrackets(name)) || isImplied('query', name))
      continue;
    const path = written.includes(name) ? ['input', 'query', name] : ['target', 'url'];
    const message = `${operation} has no query parameter "${name}".`;
    reportUnlisted({ code: 'unknown_field', path, atKey: written.includes(name), message }, name, unused, flow);
  }
}

function checkBody({ fields, operation, flow, isImplied }: Request): void {
  const { body, format, headers } = fields.input ?? {};
  const wanted = operation.body;
  const contentType = writtenContentType(headers);
  const isFielded = /json|form|multipart/i.test(format ?? (contentType === undefined ? 'json' : (contentType ?? '')));
  // A required body that may be a file or a list has no fields to miss.
  const isMissed = wanted?.required && isNever(wanted.shape, ['list', 'string']);
  if (!wanted || !isFielded || (!body && !isMissed)) return;
  const given = body ? flow.of(body) : objectOf([]);
  if (given.can('string')) return;
  const bracketed = (namesIn(given) ?? []).filter((name) => name.includes('[')).map(withoutBrackets);
  for (const misfit of misfits(given, wanted.shape)) {
    const [first = ''] = misfit.keys.map(String);
    // Upstreams convert between types more freely than their documents say.
    if (misfit.fault === 'type' || bracketed.includes(withoutBrackets(first))) continue;
    if (isImplied('body', formatPath(misfit.keys))) continue;
    const mistake = misfitMistake(misfit, ['input', 'body'], `The body of ${operation}`);
    if (misfit.fault === 'missing') flow.report(mistake);
    else if (isWrittenOut(body?.source, misfit.keys))
      reportUnlisted(mistake, String(misfit.keys.at(-1)), misfit.listed(), flow);
  }
}

/** An object that is passed on whole usually holds more than its taker wants. */
function isWrittenOut(source: Json | undefined, [key, ...rest]: Path): boolean {
  if (key === undefined) return true;
  if (Array.isArray(source)) return source.some((item) => isWrittenOut(item, rest));
  return isJsonObject(source) && Object.hasOwn(source, key) && isWrittenOut(source[key], rest);
}

/** Upstreams take much that their documents leave out, so only what is a slip of the keys for a listed name is refused. */
function reportUnlisted(mistake: Mistake, name: string, unused: readonly string[], flow: StepShapes): void {
  const meant = unused.find((other) => isSlipFor(name, other));
  flow[meant ? 'report' : 'warn']({ ...mistake, suggestion: meant ?? nearestName(name, unused) });
}

function isSlipFor(name: string, other: string): boolean {
  const [a = '', b = ''] = [name, other].map((text) => text.replace(/[_-]/g, '').toLowerCase());
  if (a === b) return true;
  if (Math.max(a.length, b.length) < 5 || /\d/.test(a + b)) return false;
  const edits = distance(a, b);
  return edits === 1 || (edits === 2 && [...a].sort().join() === [...b].sort().join());
}
