import type { Path } from '../../../document/finding.ts';
import { isSlipFor } from '../../../document/slip.ts';
import type { UpstreamApi } from '../../../engine/step-kind.ts';
import type { StepShapes } from '../../../engine/step-shapes.ts';
import type { Operation } from '../../../openapi/operation.ts';
import { unescapePercents } from '../../../shapes/from-schema.ts';
import type { WrittenHttpFields } from '../fields.ts';
import { checkBody } from './body-checks.ts';
import { isImplied, isSentAsCredential, namesIn, noteUnlisted, type Request, withoutBrackets } from './request.ts';

/**
 * Checks that a step gives what its operation requires, and nothing that looks like a slip. If it may be for several
 * operations, the one that it fits best is taken to be meant.
 */
export function checkRequest(
  fields: WrittenHttpFields,
  operations: readonly Operation[],
  api: UpstreamApi,
  flow: StepShapes,
): void {
  const { headers, query, body } = fields.input ?? {};
  const shapes = { headers: flow.of(headers), query: flow.of(query), body: flow.of(body) };
  const headerNames = namesIn(shapes.headers)?.map((name) => name.toLowerCase());
  const requests = operations.map((operation): Request => {
    const request = { fields, shapes, operation, api, findings: [], warnings: [] };
    checkRequired(request, 'header', ['input', 'headers'], headerNames);
    checkQuery(request);
    checkBody(request);
    return request;
  });
  const [best] = requests.sort(
    (a, b) => a.findings.length - b.findings.length || a.warnings.length - b.warnings.length,
  );
  for (const finding of best?.findings ?? []) flow.report(finding);
  for (const warning of best?.warnings ?? []) flow.warn(warning);
}

function checkRequired(request: Request, place: string, path: Path, given?: string[]): void {
  const { operation, api } = request;
  for (const { name, required, schema, shape } of operation.parameters.filter((one) => one.in === place)) {
    // An object is sent as its fields, under their own names.
    if (!given || !required || schema?.default !== undefined || shape.can('object')) continue;
    if (isImplied(request, place, name) || isSentAsCredential(request, name)) continue;
    if (given.map(withoutBrackets).includes(withoutBrackets(place === 'header' ? name.toLowerCase() : name))) continue;
    const message = `${operation} needs the ${place === 'header' ? 'header' : 'query parameter'} "${name}".`;
    // A tenant's own connection may give it.
    request[api.isPerTenant ? 'warnings' : 'findings'].push({ code: 'missing_argument', path, message });
  }
}

function checkQuery(request: Request): void {
  const { fields, operation, shapes } = request;
  const { url } = fields.target;
  const inUrl = queryNames((url?.parts ?? []).map((part) => (typeof part === 'string' ? part : '{}')).join(''));
  // Some documents write a fixed query into the path.
  const inPath = queryNames(operation.path);
  const inQuery = namesIn(shapes.query);
  const isTold = inQuery && !inUrl.some((name) => name.includes('{'));
  checkRequired(request, 'query', ['input', 'query'], isTold ? [...inUrl, ...inPath, ...inQuery] : undefined);

  if (!operation.listsAllParameters) return;
  const listed = operation.parameters.filter((parameter) => parameter.in === 'query');
  const spread = listed.flatMap(({ shape, written }) => (written.style === 'deepObject' ? [] : shape.objects));
  const takesAnyName = spread.some(({ others }) => others);
  const names = [
    ...listed.map(({ name }) => withoutBrackets(name)),
    ...spread.flatMap(({ fields }) => [...fields.keys()]),
    ...inPath,
  ];
  const written = [...(fields.input?.query?.fields?.keys() ?? [])];
  const unused = names.filter((name) => ![...inUrl, ...written].map(withoutBrackets).includes(name));
  const paged = (fields.paginate?.in ?? 'query') === 'query' ? fields.paginate?.param : undefined;
  const places = new Map<string, Path>([
    ...inUrl.map((name): [string, Path] => [name, ['target', 'url']]),
    ...written.map((name): [string, Path] => [name, ['input', 'query', name]]),
  ]);
  if (paged !== undefined && !places.has(paged)) places.set(paged, ['paginate', 'param']);
  for (const [name, path] of places) {
    if (name === '' || name.includes('{') || names.includes(withoutBrackets(name))) continue;
    if (request.api.givenQuery.includes(name) || isSentAsCredential(request, name)) continue;
    const message = `${operation} has no query parameter "${name}".`;
    const mistake = { code: 'unknown_field', path, atKey: written.includes(name), message } as const;
    const suggestion = unused.find((other) => isSlipFor(withoutBrackets(name), other));
    if (!takesAnyName) noteUnlisted(request, mistake, withoutBrackets(name), unused);
    else if (suggestion) request.warnings.push({ ...mistake, suggestion });
  }
}

function queryNames(url: string): string[] {
  return (url.split(/\?(.*)/s)[1]?.split('&') ?? []).map((pair) => unescapePercents(pair.split('=')[0] ?? ''));
}
