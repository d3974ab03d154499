import { getOwn, type Json } from '../../../src/data/json.ts';
import { stringifyJson } from '../../../src/data/json-text.ts';
import type { Path } from '../../../src/document/finding.ts';
import type { DraftShapes } from '../../../src/service/drafts/draft-shapes.ts';
import { api } from '../api/api.ts';
import { textAt, valueAt } from '../definition/paths.ts';

// What the bridge knows from its configuration and from upstreams' documents. Typing goes on if it cannot be asked.

export interface Suggestion {
  label: string;
  detail?: string;
  info?: string;
}

const PARAMETER_PLACES = new Map([
  ['params', 'path'],
  ['query', 'query'],
  ['headers', 'header'],
]);

export function shapesOf(workflow: string, definition: Json): Promise<DraftShapes | undefined> {
  return api.shapes(workflow, stringifyJson(definition)).catch(() => undefined);
}

/** Whether `valuesAt` can have anything for this place. */
export function namesUpstream(definition: Json, path: Path): boolean {
  const isRpc = textAt(definition, ...path.slice(0, -2), 'type') === 'grpc';
  return path.at(-2) === 'target' && ['connection', isRpc ? 'method' : 'operation'].includes(String(path.at(-1)));
}

/** The connections, or a connection's operations or gRPC methods. */
export async function valuesAt(workflow: string, definition: Json, path: Path): Promise<Suggestion[]> {
  if (!namesUpstream(definition, path)) return [];
  if (path.at(-1) === 'connection') {
    return (await shapesOf(workflow, definition))?.configured.connections.map((label) => ({ label })) ?? [];
  }
  const connection = textAt(definition, ...path.with(-1, 'connection')) ?? '';
  if (path.at(-1) === 'method') {
    const { rpcMethods = {} } = (await shapesOf(workflow, definition)) ?? {};
    return getOwn(rpcMethods, connection)?.map((label) => ({ label })) ?? [];
  }
  const operations = await api.operations(connection).catch(() => []);
  return operations.flatMap(({ id, method, path: url, summary }) =>
    id === undefined ? [] : { label: id, detail: `${method} ${url}`, info: summary },
  );
}

/** The parameters or body fields that a step's operation takes at `path`, and that are not written yet. */
export async function missingKeysAt(workflow: string, definition: Json, path: Path): Promise<Suggestion[]> {
  const depth = path.findLastIndex(
    (key, at) => key === 'input' && textAt(definition, ...path.slice(0, at), 'target', 'connection'),
  );
  const [part, ...below] = path.slice(depth + 1);
  if (depth === -1 || part === undefined) return [];
  const id = textAt(definition, ...path.slice(0, depth), 'id') ?? '';
  const { parameters = [], body } = (await shapesOf(workflow, definition))?.steps[id]?.operation ?? {};
  const inBody = valueAt(
    body,
    below.flatMap((key) => (typeof key === 'number' ? ['items'] : ['properties', key])),
  );
  const required = [valueAt(inBody, ['required'])].flat();
  const taken =
    part === 'body'
      ? Object.keys(valueAt(inBody, ['properties']) ?? {}).map((name) => ({
          name,
          required: required.includes(name),
          description: undefined,
        }))
      : parameters.filter((parameter) => below.length === 0 && parameter.in === PARAMETER_PLACES.get(String(part)));
  return taken
    .filter(({ name }) => valueAt(definition, [...path, name]) === undefined)
    .sort((a, b) => Number(b.required) - Number(a.required))
    .map(({ name, required, description }) => ({
      label: name,
      detail: required ? 'required' : undefined,
      info: description,
    }));
}
