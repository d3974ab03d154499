import { Document, isAlias, isPair, visit } from 'yaml';
import { definedFields } from '../../base/defined-fields.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { quotedMergeKey } from '../../document/quoted-merge-key.ts';
import type { UpstreamApi } from '../../engine/step-kind.ts';
import { pathAfter } from '../../openapi/match-request.ts';
import type { Operation } from '../../openapi/operation.ts';
import { bodyInputs, type Input, isFile, isJsonType, parameterInput } from './inputs.ts';
import { sampleOf } from './samples.ts';

export interface Starter {
  workflow: string;
  test: string;
  /** What the workflow leaves for its author to add. */
  notes: string[];
}

/** `key` is its name in `context`. */
type KeyedInput = Input & { key: string };

const FORMATS: Record<string, string> = {
  'application/x-www-form-urlencoded': 'form',
  'multipart/form-data': 'multipart',
};

/** A workflow that makes one call of the operation and passes its reply on, and a test of that. */
export function writeStarter(operation: Operation, connection: string, api: UpstreamApi): Starter {
  const path = pathAfter(api.baseUrl, operation);
  const isGiven = ({ in: place, name }: Operation['parameters'][number]): boolean =>
    place === 'header' ? api.givenHeaders.has(name.toLowerCase()) : place === 'query' && api.givenQuery.includes(name);
  const found = operation.parameters.filter((parameter) => !isGiven(parameter)).map(parameterInput);
  const listed = found.filter((input) => typeof input === 'object');
  // The path itself decides: documents forget some of its parameters, and list others that it does not have.
  const inPath = [...new Set(Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name]) => name as string))].map(
    (name): Input =>
      listed.find((input) => input.place === 'path' && input.name === name) ?? {
        place: 'path',
        name,
        required: true,
        schema: { type: 'string' },
        sample: 'id',
      },
  );
  const body = bodyInputs(api.document, operation);
  const inputs = withKeys([...inPath, ...listed.filter(({ place }) => place !== 'path'), ...body.inputs]);
  const required = inputs.filter((input) => input.required).map(({ key }) => key);
  const inputSchema = definedFields({
    type: 'object',
    required: required.length > 0 ? required : undefined,
    properties: Object.fromEntries(inputs.map(({ key, schema }) => [key, schema])),
    additionalProperties: false,
  });
  // Where two operations share an id, it stands for the first.
  const target =
    operation.id === undefined || String(api.document.byId(operation.id)) !== String(operation)
      ? {
          connection,
          url: path.replace(
            /\{([^{}]+)\}/g,
            (_, name) => `\${context.${inputs.find((input) => input.name === name)?.key}}`,
          ),
          method: operation.method,
        }
      : { connection, operation: operation.id };
  const takesKey = operation.parameters.some(
    ({ name, in: place }) => place === 'header' && /^idempotency-key$/i.test(name),
  );
  const step = definedFields({
    id: 'call',
    type: 'http',
    target: definedFields(target),
    input: stepInput('operation' in target ? inputs : inputs.slice(inPath.length), body.type),
    idempotencyKey: takesKey || undefined,
  });
  return {
    workflow: toCompactYaml(
      definedFields({ description: operation.summary || String(operation), inputSchema, steps: [step] }),
    ),
    test: toCompactYaml({ cases: [testCase(operation, path, inputs, body.type)] }, true),
    notes: found.filter((input) => typeof input === 'string'),
  };
}

/** Each gets a name of its own that a reference can spell, as `filter` for `$filter`. */
function withKeys(inputs: readonly Input[]): KeyedInput[] {
  const taken = new Set<string>();
  return inputs.map((input) => {
    const stem = input.name.replace(/^[^a-z]+|\W+$/gi, '').replace(/[^\w-]+/g, '_') || 'value';
    let key = stem;
    for (let number = 2; taken.has(key); number++) key = stem + number;
    taken.add(key);
    return { ...input, key };
  });
}

function byName(
  inputs: readonly KeyedInput[],
  place: Input['place'],
  pick: (input: KeyedInput) => Json,
): JsonObject | undefined {
  const here = inputs.filter((input) => input.place === place);
  return here.length > 0 ? Object.fromEntries(here.map((input) => [input.name, pick(input)])) : undefined;
}

function stepInput(inputs: readonly KeyedInput[], bodyType = 'application/json'): JsonObject | undefined {
  const reference = ({ key, required }: KeyedInput): string => `\${context.${key}${required ? '' : '?'}}`;
  const format = FORMATS[bodyType];
  const isUsual = format !== undefined || bodyType === 'application/json' || !/^[\w.+-]+\/[\w.+-]+$/.test(bodyType);
  const headers = byName(inputs, 'header', reference);
  const body = byName(inputs, 'body', reference)?.body ?? byName(inputs, 'part', reference);
  const input = definedFields({
    params: byName(inputs, 'path', reference),
    query: byName(inputs, 'query', reference),
    headers: isUsual ? headers : { ...headers, 'Content-Type': bodyType },
    body,
    format: body && format,
  });
  return Object.keys(input).length > 0 ? input : undefined;
}

function testCase(
  operation: Operation,
  path: string,
  inputs: readonly KeyedInput[],
  bodyType = 'application/json',
): JsonObject {
  const given = inputs.filter((input) => input.required || input.place === 'body' || isFile(input));
  const sample = (input: Input): Json => input.sample;
  const inPath = byName(given, 'path', sample) ?? {};
  const status = Number(operation.statuses.find((each) => /^2\d\d$/.test(each)) ?? 200);
  const shape = operation.responseShape(String(status));
  const isEmpty = status === 204 || status === 205 || operation.method === 'HEAD';
  const body = isEmpty ? undefined : shape.isUnknown ? {} : (sampleOf(shape, 'reply', 1) ?? undefined);
  const request = definedFields({
    method: operation.method,
    url: `/${path.replace(/^\//, '').replace(/\{([^{}]+)\}/g, (_, name) => String(inPath[name]))}`,
    // A list of one is sent as that one value.
    query: byName(given, 'query', (input) => [input.sample].flat()[0] as Json),
    headers: byName(given, 'header', sample),
    body: isJsonType(bodyType) ? byName(given, 'body', sample)?.body : undefined,
  });
  return {
    name: "makes the call, and gives the upstream's reply",
    request: definedFields({
      headers: given.some(isFile) ? { 'Content-Type': 'multipart/form-data' } : undefined,
      body: Object.fromEntries(given.map((input) => [input.key, input.sample])),
    }),
    upstreams: [{ request, response: definedFields({ status, body }) }],
    expect: definedFields({ status, body }),
  };
}

/** A short list or object of plain values takes one line. */
function toCompactYaml(value: JsonObject, aliasDuplicateObjects = false): string {
  const document = new Document(value, { aliasDuplicateObjects, anchorPrefix: 'body', customTags: [quotedMergeKey] });
  visit(document, {
    Collection(_, node) {
      if (node.items.some((item) => isAlias(isPair(item) ? item.value : item))) return;
      const text = JSON.stringify(node);
      node.flow = text.length <= 70 && !text.includes('${') && !/.\{/.test(text);
    },
  });
  return document.toString({ lineWidth: 0 });
}
