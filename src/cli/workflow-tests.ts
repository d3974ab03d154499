import { dirname, isAbsolute, join } from 'node:path';
import { type ConfigOutline, forwardedHeaders } from '../config/load.ts';
import { isJsonObject } from '../data/json.ts';
import { formatFindings } from '../document/excerpt.ts';
import { withoutExtensionKeys } from '../document/extension-keys.ts';
import { readTextFile } from '../document/read-file.ts';
import { SourceDocument } from '../document/source-document.ts';
import { validate } from '../document/validate.ts';
import { calledWorkflows } from '../engine/compile/called-workflows.ts';
import type { DefinitionCompiler, Workflow } from '../engine/plan.ts';
import type { Sandbox } from '../engine/ports/sandbox.ts';
import { RootRun } from '../engine/run/root-run.ts';
import { tenantNamedBy } from '../engine/scope/tenant.ts';
import { StartError } from '../failure/start-error.ts';
import { workflowName } from '../registry/definition-files.ts';
import { footprintOf } from '../runs/footprint.ts';
import { createCompiler } from '../service/create-compiler.ts';
import { createMemoryCache } from '../service/memory-cache.ts';
import type { Extension } from '../service/plugins/load-plugins.ts';
import { type BaseUrls, testBaseUrls } from '../testing/canned-upstream.ts';
import { CannedWorld } from '../testing/canned-world.ts';
import type { Mismatch } from '../testing/expected-calls.ts';
import { addressProblem, toRunRequest } from '../testing/messages.ts';
import { type TestFile, testFileSchema } from '../testing/test-format.ts';
import { TestState } from '../testing/test-state.ts';
import { judge } from '../testing/verdict.ts';
import { findDefinition } from './find-definition.ts';

export interface TestSetup {
  config: ConfigOutline;
  extensions: readonly Extension[];
  sandbox: Sandbox;
  isWanted(caseName: string): boolean;
}

export interface CaseResult {
  name: string;
  /** Each begins with its `file:line:column`. Empty if the case passed. */
  complaints: string[];
  /** In real time. */
  seconds: number;
}

/** Runs the cases of a test file, one at a time. Throws a StartError if it or its workflows cannot be used. */
export async function* runTestFile(
  path: string,
  { config, extensions, sandbox, isWanted }: TestSetup,
): AsyncGenerator<CaseResult> {
  const { document, tests } = readTestFile(path);
  if (!tests.cases.some(({ name }) => isWanted(name))) return;
  const { known, limits } = config;
  const baseUrls = baseUrlsFor(tests, config);
  const secrets = { ...Object.fromEntries(known.secrets.map((name) => [name, `secret-${name}`])), ...tests.secrets };
  const vars = { ...(isJsonObject(config.written.vars) && config.written.vars), ...tests.vars };
  const names = {
    connections: Object.keys(baseUrls),
    perTenant: known.perTenant,
    apis: known.apis,
    protos: known.protos,
    brokers: [...known.brokers, ...tests.brokers],
    secrets: Object.keys(secrets),
    vars: Object.keys(vars),
    forwardHeaders: new Map([...(known.forwardHeaders ?? []), ...forwardedHeaders(Object.entries(tests.connections))]),
  };
  const compiled = new Map<string, Workflow>();
  const compiler = createCompiler(names, limits, extensions);
  const workflow = await compileWithCalled(await definitionPath(path, tests), compiler, config.workflows, compiled);
  const workflows = { find: (name: string) => compiled.get(name) };
  const { awaits } = await footprintOf(workflow, workflows);

  async function runCase(testCase: TestFile['cases'][number]): Promise<Mismatch[]> {
    const { request, caller, background, scheduledAt, taskToDomain, expect } = testCase;
    const problem = addressProblem(request, workflow);
    if (problem) return [{ path: ['request', 'path'], message: problem }];
    const world = new CannedWorld(testCase, baseUrls, sandbox);
    const state = new TestState(workflow.name, testCase.state ?? [], world.clock);
    const ports = { ...world.ports, workflows, state, cache: createMemoryCache(limits.cacheSize) };
    const runRequest = toRunRequest(request, workflow);
    // If the request names none that can be used, the run fails with the reason.
    const named = await tenantNamedBy(workflow.plan.program, runRequest, caller, { limits, secrets, vars }).catch(
      () => undefined,
    );
    const tenant = testCase.tenant ?? (named && { id: named.id, values: {}, secrets: {} });
    const options = {
      caller,
      tenant,
      unattended: background,
      scheduledAt,
      now: testCase.now === undefined ? undefined : () => world.clock.now(),
      taskToDomain,
      awaits,
      observer: world.clock,
    };
    const result = await new RootRun(workflow, runRequest, options, { ports, limits, secrets, vars }).result;
    return judge(expect, result, world, state);
  }

  for (const [index, testCase] of tests.cases.entries()) {
    if (!isWanted(testCase.name)) continue;
    const start = performance.now();
    const findings = document.locate(
      (await runCase(testCase)).map((each) => ({
        ...each,
        code: 'invalid_value',
        path: ['cases', index, ...each.path],
      })),
    );
    yield {
      name: testCase.name,
      complaints: findings.map(({ line, column, message }) => `${path}:${line}:${column}: ${message}`),
      seconds: (performance.now() - start) / 1000,
    };
  }
}

function readTestFile(path: string): { document: SourceDocument; tests: TestFile } {
  const text = readTextFile(path);
  const document = new SourceDocument(text);
  if (document.value === undefined) throw new StartError(formatFindings(path, document.syntaxFindings, text));
  const { value: tests, mistakes } = validate(testFileSchema, withoutExtensionKeys(document.value));
  if (!tests) throw new StartError(formatFindings(path, document.locate(mistakes), text));
  return { document, tests };
}

function baseUrlsFor(tests: TestFile, { written: { connections } }: ConfigOutline): BaseUrls {
  const all = Object.entries({ ...(isJsonObject(connections) && connections), ...tests.connections });
  return testBaseUrls(all.map(([name, settings]) => [name, isJsonObject(settings) ? settings : {}]));
}

async function definitionPath(testPath: string, { workflow }: TestFile): Promise<string> {
  if (workflow !== undefined) return isAbsolute(workflow) ? workflow : join(dirname(testPath), workflow);
  const name = workflowName(testPath).replace(/\.test$/i, '');
  const found = await findDefinition(name, dirname(testPath));
  if (found) return found;
  throw new StartError(`${testPath}: there is no ${name}.yaml beside it. Give the definition's path as "workflow".`);
}

/** Adds the workflow in `path` to `compiled`, and those that it leads to. */
async function compileWithCalled(
  path: string,
  compiler: DefinitionCompiler,
  folder: string | undefined,
  compiled: Map<string, Workflow>,
): Promise<Workflow> {
  const text = readTextFile(path);
  const { plan, findings } = compiler.compile(text);
  if (!plan) {
    const lacksNames = findings.some(({ code }) => code === 'unknown_connection' || code === 'unknown_broker');
    const hint = lacksNames ? '\nList its connections and brokers in the test file, or give --config.' : '';
    throw new StartError(formatFindings(path, findings, text) + hint);
  }
  const workflow = { name: workflowName(path), version: 1, plan };
  compiled.set(workflow.name, workflow);
  for (const called of calledWorkflows(plan.definition)) {
    const found = compiled.has(called) ? undefined : await findDefinition(called, dirname(path), folder);
    if (found) await compileWithCalled(found, compiler, folder, compiled);
  }
  return workflow;
}
