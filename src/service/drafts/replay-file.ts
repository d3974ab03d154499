import { definedFields } from '../../base/defined-fields.ts';
import type { Config } from '../../config/schema.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatSize } from '../../data/quantities.ts';
import type { RunCaller, RunResult, RunTenant } from '../../engine/run-options.ts';
import { testBaseUrls } from '../../testing/canned-upstream.ts';
import { ANY } from '../../testing/compare.ts';
import { bodyValue, expectedBody } from '../../testing/messages.ts';
import { MAX_RECORDED_BYTES, type Recording } from '../../testing/recording.ts';
import type { TestState } from '../../testing/test-state.ts';
import { toYaml } from '../../testing/yaml-text.ts';
import { type Hide, MASKED, type Mask, mapTexts } from '../masking/mask.ts';

export interface RecordedRun {
  source: string;
  /** As the test run was given it. */
  request: Json | undefined;
  caller: RunCaller;
  tenant: RunTenant | undefined;
  recording: Recording;
  state: Pick<TestState, 'found' | 'left'>;
  result: RunResult;
}

const UUID_OR_TIME = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g;

/** The text of a test file whose one case replays the run. */
export function replayFile(run: RecordedRun, config: Config, mask: Mask): string {
  const { source, request, caller, tenant, recording, state, result } = run;
  const known = repeatable(run);
  // A secret that the run was given comes back as its stand-in. One that it made, such as a signature, will differ.
  const isGiven = new Map<string, boolean>();
  const hiding =
    (given: boolean): Hide =>
    (secret) => {
      if (!isGiven.has(secret)) isGiven.set(secret, given);
      return given || isGiven.get(secret) ? mask.standIn(secret) : ANY;
    };
  const given = (value: Json): JsonObject => mask.json(value, hiding(true)) as JsonObject;
  const expected = (value: Json): JsonObject =>
    mapTexts(value, (text) =>
      mask
        .text(text, hiding(false))
        .replaceAll(MASKED, ANY)
        .replace(UUID_OR_TIME, (found) => (known.has(found) || !text.includes(found) ? found : ANY)),
    ) as JsonObject;
  // Notes the secrets written in the definition itself. A replay sends those unchanged, so they match anything.
  expected(source);
  const head = setting(run, config, given);
  const inputs = {
    caller: source.includes('caller') ? given({ name: caller.name, claims: caller.claims }) : undefined,
    tenant: tenant && {
      id: tenant.id,
      values: given(tenant.values),
      secrets: Object.fromEntries(Object.entries(tenant.secrets).map(([name, value]) => [name, given(value)])),
    },
    request: request === undefined ? undefined : given(request),
    state: state.found.length > 0 ? given(state.found) : undefined,
  };
  const lists: Record<string, JsonObject[]> = {};
  for (const { list, call, outcome } of recording.calls) {
    lists[list] ??= [];
    lists[list].push({ ...expected(withAnyKey(call)), ...given(outcome) });
  }
  const signals = recording.sentSignals.length > 0 ? recording.sentSignals : undefined;
  const outcome = { ...expectation(result), ...definedFields({ signals, state: state.left }) };
  const testCase = { name: 'replays a test run', ...inputs, ...lists, expect: expected(outcome) };
  const warning = `# Only the first ${formatSize(MAX_RECORDED_BYTES)} of calls were kept, so this case will not pass as it is.\n`;
  return (recording.isComplete ? '' : warning) + toYaml({ ...head, cases: [testCase] });
}

/** The UUIDs and times that will be the same in a replay: those that the run received before it sent them. */
function repeatable({ source, request, recording, state }: RecordedRun): Set<string> {
  const isGiven = new Map<string, boolean>();
  const note = (value: unknown, given: boolean): void => {
    for (const [found] of stringifyJson(value).matchAll(UUID_OR_TIME))
      if (!isGiven.has(found)) isGiven.set(found, given);
  };
  note([source, request, state.found], true);
  for (const { call, outcome } of recording.calls) {
    note(call, false);
    note(outcome, true);
  }
  return new Set([...isGiven.keys()].filter((found) => isGiven.get(found)));
}

/** What the definition needs of the configuration, so that the file runs without it. */
function setting({ source, recording }: RecordedRun, config: Config, given: (value: Json) => Json): JsonObject {
  const named = (all: object): string[] => Object.keys(all).filter((name) => source.includes(name));
  const configured = Object.entries(config.connections).filter(([name]) => source.includes(name));
  const baseUrls = Object.entries({ ...testBaseUrls(configured), ...recording.baseUrls });
  const [brokers, secrets] = [named(config.brokers), named(config.secrets)];
  const vars = source.includes('vars') ? Object.entries(config.vars).filter(([name]) => source.includes(name)) : [];
  const connections = baseUrls.map(([name, baseUrl]) => [
    name,
    definedFields({ baseUrl, forwardHeaders: config.connections[name]?.forwardHeaders }),
  ]);
  return definedFields({
    connections: connections.length > 0 ? Object.fromEntries(connections) : undefined,
    brokers: brokers.length > 0 ? brokers : undefined,
    secrets:
      secrets.length > 0
        ? Object.fromEntries(secrets.map((name) => [name, given(config.secrets[name] ?? '')]))
        : undefined,
    vars: vars.length > 0 ? given(Object.fromEntries(vars)) : undefined,
  });
}

function expectation({ reply, failure }: RunResult): JsonObject {
  const body = bodyValue(reply);
  if (!failure || reply.headers['content-type'] !== 'application/problem+json' || !isJsonObject(body)) {
    return { status: reply.status, ...expectedBody(reply) };
  }
  const { code, step, upstreamStatus, uncertain, compensations } = body;
  return { status: reply.status, problem: definedFields({ code, step, upstreamStatus, uncertain, compensations }) };
}

/** An idempotency key may come from the run's id. */
function withAnyKey(call: JsonObject): JsonObject {
  const { request } = call;
  if (!isJsonObject(request) || !isJsonObject(request.headers) || !request.headers['idempotency-key']) return call;
  return { request: { ...request, headers: { ...request.headers, 'idempotency-key': ANY } } };
}
