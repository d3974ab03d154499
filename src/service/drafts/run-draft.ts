import { z } from 'zod';
import { bufferOf, LARGE_BYTES, StreamedBytes } from '../../data/files/bytes.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { describeMistakes } from '../../document/finding.ts';
import { validate } from '../../document/validate.ts';
import type { RunCaller } from '../../engine/run-options.ts';
import type { RunTrace } from '../../engine/trace.ts';
import { Failure } from '../../failure/failure.ts';
import { invalidDefinition } from '../../registry/invalid-definition.ts';
import { footprintOf } from '../../runs/footprint.ts';
import { tenantOfRun } from '../../runs/run-tenant.ts';
import { tenantPorts } from '../../tenants/tenant-ports.ts';
import { NO_CANNED_REPLY, testBaseUrls } from '../../testing/canned-upstream.ts';
import { CannedWorld } from '../../testing/canned-world.ts';
import { ANY } from '../../testing/compare.ts';
import { bodyText, splitQuery, toRunRequest } from '../../testing/messages.ts';
import { Recording } from '../../testing/recording.ts';
import { type Scenario, scenarioFields } from '../../testing/test-format.ts';
import { TestState } from '../../testing/test-state.ts';
import type { Mask } from '../masking/mask.ts';
import { maskFor, maskHeaders, maskTrace, messagesIn } from '../masking/masked-run.ts';
import { createMemoryCache } from '../memory-cache.ts';
import type { ExecuteCall, TestRun } from '../service.ts';
import type { DraftSetup } from './drafts.ts';
import { replayFile } from './replay-file.ts';

const draftTest = z.strictObject({
  source: z.string(),
  name: z.string().optional(),
  tenant: z.string().optional(),
  claims: z.record(z.string(), z.custom<Json>()).optional(),
  ...scenarioFields,
});

/** Runs a definition that has not been saved, and shows all that happened in it but the credentials. */
export async function runDraft(
  author: RunCaller,
  test: Json,
  setup: DraftSetup,
  onHangUp?: ExecuteCall['onHangUp'],
): Promise<TestRun> {
  const { config, catalog, launcher } = setup;
  const { source, name, tenant: id, claims = author.claims, ...scenario } = readTest(test);
  // The name stays the author's, so that whatever the run causes is put down to them.
  const caller = { ...author, claims };
  const { plan, findings } = catalog.check(source, name);
  if (!plan) throw invalidDefinition(findings);
  const workflow = { name: name ?? 'draft', version: 0, plan };

  const request = toRunRequest(scenario.request, workflow);
  const chosen = id === undefined ? undefined : { id, isFromClaims: false };
  const tenant = await tenantOfRun(workflow, request, caller, setup, { chosen });
  const ports = tenant ? tenantPorts(setup.ports, tenant) : setup.ports;
  const world = cannedWorld(scenario, setup);
  const recording = new Recording(world?.ports ?? ports);
  const state = new TestState(
    workflow.name,
    scenario.state ?? [],
    world?.clock ?? ports.clock,
    world ? undefined : ports.state,
  );
  const run = launcher.start(workflow, request, {
    caller,
    tenant,
    inspect: true,
    // A real test run keeps its caller waiting, so the time in an `await` counts like any other.
    awaits: world !== undefined && (await footprintOf(workflow, catalog)).awaits,
    observer: world?.clock,
    // A draft must not leave values for registered workflows, and a call saved by their cache could not be replayed.
    ports: { ...world?.ports, ...recording.ports, state, cache: createMemoryCache(config.limits.cacheSize) },
  });
  // Unlike a caller, who wants a run that has written to finish, an author who stops a test wants no more of it.
  onHangUp?.(() => run.cancel());
  const result = await run.result;

  const isCut = result.reply.body instanceof StreamedBytes;
  if (isCut) result.reply.body = bufferOf(result.reply.body, LARGE_BYTES);
  const { status, headers } = result.reply;
  const body = bodyText(result.reply.body);
  const otherCalls = recording.calls.filter(({ list }) => list !== 'upstreams');
  const outputs = result.trace.steps.map(({ inspection }) => inspection?.output);
  const otherData = {
    headers: {},
    body: stringifyJson([otherCalls, recording.sentSignals, state.found, state.left, outputs]),
  };
  const mask = maskFor(
    [...setup.credentials(), ...(tenant?.credentials() ?? [])],
    [
      { ...request, url: `?${request.query}` },
      result.reply,
      ...messagesIn(result.trace),
      ...recording.messages,
      otherData,
    ],
  );
  return {
    reply: { status, headers: maskHeaders(headers, mask), body: isCut ? mask.start(body) : mask.text(body) },
    trace: maskTrace(result.trace, mask),
    unanswered: unansweredIn(result.trace, mask),
    unsignalled: [...(world?.signals.unanswered ?? [])].map((key) => mask.text(key, () => ANY)),
    testFile: replayFile(
      { source, request: (test as { request?: Json }).request, caller, tenant, recording, state, result },
      config,
      mask,
    ),
  };
}

function unansweredIn({ steps }: RunTrace, mask: Mask): TestRun['unanswered'] {
  const calls = steps
    .flatMap((step) => step.inspection?.exchanges ?? [])
    .filter(({ error }) => error?.detail === NO_CANNED_REPLY)
    .map(({ request: { method, url } }) => ({ method, url: mask.text(splitQuery(url)[0], () => ANY) }));
  return [...new Map(calls.map((call) => [`${call.method} ${call.url}`, call])).values()];
}

function readTest(test: Json): z.output<typeof draftTest> {
  const { value, mistakes } = validate(draftTest, test);
  if (value) return value;
  throw new Failure('bad_request', `The test run is not valid. ${describeMistakes(mistakes)}`);
}

/** Undefined if the run is to be real. Tasks, starts and publishes that the test does not list succeed. */
function cannedWorld(
  { upstreams, tasks, starts, publishes, signals, plugins, state }: Scenario,
  { config, ports }: DraftSetup,
): CannedWorld | undefined {
  if (!upstreams && !tasks && !starts && !publishes && !signals && !plugins && !state) return undefined;
  return new CannedWorld(
    {
      upstreams,
      signals,
      plugins,
      tasks: tasks ?? [{ name: ANY, output: null, times: 'any' }],
      starts: starts ?? [{ workflow: ANY, runId: 'test-run', times: 'any' }],
      publishes: publishes ?? [{ broker: ANY, to: ANY, messageId: 'test-message', times: 'any' }],
    },
    testBaseUrls(Object.entries(config.connections)),
    ports.sandbox,
  );
}
