import type { UpstreamApi } from '../../../engine/step-kind.ts';
import type { Operation } from '../../../openapi/operation.ts';
import { FILE, listOf, mapOf, NEVER, NULL, type Shape, TEXT, UNKNOWN, union } from '../../../shapes/shape.ts';
import type { WrittenHttpFields } from '../fields.ts';

/** These lead to another resource, of which the operation says nothing. */
const ELSEWHERE = ['302', '303'];

/** An empty body is null. */
const FORMAT_SHAPES: Readonly<Record<string, Shape>> = {
  file: FILE,
  text: union([TEXT, NULL]),
  csv: union([listOf(mapOf(TEXT)), NULL]),
};

/** The body of every response that the step accepts. */
export function responseBodyShape(
  { target, input, output, acceptStatus = [] }: WrittenHttpFields,
  operations: readonly Operation[],
  api: UpstreamApi | undefined,
): Shape {
  const { saveas: _saveas, select: _select, charset: _charset, format = 'json', ...reading } = output ?? {};
  // An error's body is read by its own Content-Type.
  if (format !== 'json') return acceptStatus.length > 0 ? UNKNOWN : (FORMAT_SHAPES[format] ?? UNKNOWN);
  if (!api || operations.length === 0 || Object.keys(reading).length > 0) return UNKNOWN;
  if (input?.headers && !input.headers.fields) return UNKNOWN;
  const headers = new Map([...(input?.headers?.fields ?? [])].map(([name, value]) => [name.toLowerCase(), value]));
  const written = headers.get('accept');
  if (written ? !written.isConstant : api.givenHeaders.get('accept') === null) return UNKNOWN;
  const accept = written ? String(written.source) : (api.givenHeaders.get('accept') ?? undefined);
  const mayBeUnchanged = headers.has('if-none-match') || headers.has('if-modified-since');

  const bodies = operations.map((operation) => {
    if (operation.method === 'HEAD') return NULL;
    const { statuses } = operation;
    const redirects = statuses.filter((status) => status.startsWith('3') && status !== '304');
    if (target.redirects === 'manual' ? redirects.length > 0 : redirects.some((one) => ELSEWHERE.includes(one)))
      return UNKNOWN;
    // `default` is for errors, unless it is all that there is.
    const successes = statuses.filter((status) => status.startsWith('2'));
    if (successes.length === 0 && statuses.length > 1) return UNKNOWN;
    const accepted = [...(successes.length > 0 ? successes : ['200']), ...acceptStatus.map(String)];
    return union(accepted.map((status) => operation.responseShape(status, accept)));
  });
  return union([...bodies, mayBeUnchanged ? NULL : NEVER]);
}
