import type { Mistake } from '../../../document/finding.ts';
import { nearestName } from '../../../document/nearest.ts';
import { isSlipFor } from '../../../document/slip.ts';
import type { UpstreamApi } from '../../../engine/step-kind.ts';
import type { Operation } from '../../../openapi/operation.ts';
import type { Shape } from '../../../shapes/shape.ts';
import { hasIdempotencyKey, type WrittenHttpFields } from '../fields.ts';

/** A step's request beside one operation that it may be for, and what is found by comparing them. */
export interface Request {
  readonly fields: WrittenHttpFields;
  readonly shapes: Readonly<Record<'headers' | 'query' | 'body', Shape>>;
  readonly operation: Operation;
  readonly api: UpstreamApi;
  readonly findings: Mistake[];
  readonly warnings: Mistake[];
}

/** OpenAPI ignores parameters for the first three, and the client sends the rest by itself. */
const IMPLIED_HEADERS = /^(?:accept|content-type|authorization|content-length|host|user-agent|accept-encoding)$/;
const TOKEN_PARAMETER = /^(?:(?:access|oauth)_)?token$/;

/** Whether something other than the step's `input` gives this name. */
export function isImplied({ fields, api }: Request, place: string, name: string): boolean {
  const { paginate } = fields;
  const lower = name.toLowerCase();
  const paged = (paginate?.in ?? 'query') === place ? paginate?.param?.toLowerCase() : undefined;
  if (paged !== undefined && (paged === lower || paged.startsWith(`${lower}.`) || paged.startsWith(`${lower}[`)))
    return true;
  if (place === 'query') return api.givenQuery.includes(name);
  const isKey = lower === 'idempotency-key' && hasIdempotencyKey(fields);
  return place === 'header' && (isKey || IMPLIED_HEADERS.test(lower) || api.givenHeaders.has(lower));
}

/** Some documents list the credential as a parameter, though the upstream takes it as `Authorization` too. */
export function isSentAsCredential({ api, shapes }: Request, name: string): boolean {
  if (!TOKEN_PARAMETER.test(name)) return false;
  const hasOwn = namesIn(shapes.headers)?.some((header) => header.toLowerCase() === 'authorization') ?? true;
  return hasOwn || api.givenHeaders.has('authorization');
}

/** The keys that an object can have; undefined if they cannot be told. */
export function namesIn(shape: Shape): string[] | undefined {
  if (shape.isUnknown || shape.objects.some(({ others }) => others)) return undefined;
  return shape.objects.flatMap(({ fields }) => [...fields.keys()]);
}

/** `created[gte]` and `tags[]` give `created` and `tags`. */
export function withoutBrackets(name: string): string {
  return name.replace(/\[.*/s, '');
}

/** Upstreams take much that their documents leave out, so only what is a slip of the keys for a listed name is refused. */
export function noteUnlisted(request: Request, mistake: Mistake, name: string, unused: readonly string[]): void {
  const meant = unused.find((other) => isSlipFor(name, other));
  request[meant ? 'findings' : 'warnings'].push({ ...mistake, suggestion: meant ?? nearestName(name, unused) });
}
