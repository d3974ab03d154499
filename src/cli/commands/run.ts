import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { host } from '../../access/caller.ts';
import { loadConfig } from '../../config/load.ts';
import { holding, piecesOf, sizeOf } from '../../data/files/bytes.ts';
import type { FileValue } from '../../data/files/file-value.ts';
import { getOwn, isJsonObject, type Json } from '../../data/json.ts';
import { parseJson, stringifyJson } from '../../data/json-text.ts';
import { formatFindings } from '../../document/excerpt.ts';
import { readTextFile } from '../../document/read-file.ts';
import { calledWorkflows } from '../../engine/compile/called-workflows.ts';
import { jsonRequest, type RunRequest } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { RunResult } from '../../engine/run-options.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { workflowName } from '../../registry/definition-files.ts';
import { nameProblem } from '../../registry/names.ts';
import { tenantOfRun } from '../../runs/run-tenant.ts';
import { createService, type HostedService } from '../../service/create-service.ts';
import { Mask } from '../../service/masking/mask.ts';
import type { Tenant } from '../../tenants/tenant.ts';
import { findDefinition } from '../find-definition.ts';
import { configFile, configOption, dataOption, withConfigAdvice } from '../options.ts';
import { stopSignal } from '../process.ts';
import { Progress } from '../progress.ts';
import { lazyRealStore } from '../real-store.ts';
import { fileBody, multipartBody, parseFile, parseUpload, type Upload } from '../upload-options.ts';

const NOWHERE_FOR_STATE =
  'A `state` step needs somewhere to keep its values. Give a data folder with --data, or a "store" in the configuration.';
const CANNOT_TAKE_TURNS =
  'This command cannot take turns with the instances on the configured "store", as "oneAtATime" asks. Call the workflow on one of them.';

const NO_SIGNALS =
  'No signal can reach an `await` step here. Use "api-bridge serve", or give the signal in a workflow test.';

export function addCommand(program: Command): void {
  program
    .command('run')
    .summary('run one definition, with no server')
    .description(
      "Runs a definition, and waits for the background runs that it starts. The reply's body goes to stdout; progress and scripts' logs go to stderr. Workflows that it calls are looked for beside it, and then in the configuration's workflows folder.",
    )
    .argument('<file>', 'the definition')
    .option(
      '-i, --input <json>',
      "the request's body and route parameters, or @file to read them from a file",
      parseInput,
    )
    .option(
      '--upload <field=path...>',
      'files to send with the input as a multipart form; add ;type=TYPE to a path to set its type',
      parseUpload,
    )
    .addOption(
      new Option('--body <path>', "a file to send as the request's body").argParser(parseFile).conflicts('upload'),
    )
    .option('--tenant <id>', 'a tenant of the configuration to run it for')
    .addOption(configOption())
    .addOption(dataOption('where state and rotated refresh tokens are kept'))
    .addHelpText('after', '\nExample:\n  api-bridge run dashboard.yaml --input \'{"customerId": "c1"}\'')
    .action(run);
}

function parseInput(given: string): Json {
  try {
    return parseJson(given.startsWith('@') ? readTextFile(given.slice(1)) : given, { keepSpelling: true });
  } catch (error) {
    throw new InvalidArgumentError(
      error instanceof StartError
        ? error.message
        : `It cannot be read: ${(error as Error).message}. For a file, write @FILE.`,
    );
  }
}

async function run(
  file: string,
  options: { input?: Json; upload?: Upload[]; body?: FileValue; tenant?: string; config?: string; data: string },
  command: Command,
): Promise<void> {
  const configPath = configFile(options.config);
  const config = loadConfig(configPath, process.env);
  const realStore = lazyRealStore(config, options.data);
  // A store of its own: this run must neither take a server's queued work nor leave definitions behind.
  const service = await createService({
    config: { ...config, store: undefined, workflows: undefined },
    env: process.env,
    tokenState: realStore.tokenState,
    workflowState: realStore.workflowState,
  });
  let tenant: Tenant | undefined;
  const mask = (text: string): string =>
    new Mask([...service.credentials(), ...(tenant?.credentials() ?? [])]).text(text);
  const progress = new Progress(process.stderr, mask);
  try {
    const workflow = await register(file, service, config.workflows, configPath);
    const workflows = await service.catalog.all();
    if (workflows.some(({ plan }) => plan.footprint.awaits) && !workflows.some(sendsSignals))
      throw new StartError(NO_SIGNALS);
    const takesTurns = workflows.some(({ plan }) => plan.program.oneAtATime);
    const keepsState = workflows.some(usesState);
    const hasStore =
      config.store !== undefined || command.getOptionValueSource('data') !== 'default' || existsSync(options.data);
    if (takesTurns && config.store !== undefined) throw new StartError(CANNOT_TAKE_TURNS);
    if (keepsState && !hasStore) throw new StartError(NOWHERE_FOR_STATE);
    // Before the first step: a data folder that a server holds must not fail the run halfway, or let it out of turn.
    if ((keepsState || takesTurns) && hasStore) await realStore.open();
    const { input = {}, upload, body } = options;
    const request = requestFor(workflow, input);
    if (body && Object.keys(input ?? {}).length > Object.keys(request.params).length)
      throw new StartError("With --body, --input can give only the route's parameters.");
    Object.assign(request, body && fileBody(body), upload && multipartBody(input, upload));
    const chosen = options.tenant === undefined ? undefined : { id: options.tenant, isFromClaims: false };
    tenant = await tenantOfRun(workflow, request, host, service.tenantSources, { chosen }).catch((error) => {
      throw new StartError(`${Failure.from(error).message} This command knows only the tenants of the configuration.`);
    });
    const handle = service.launcher.start(workflow, request, {
      caller: host,
      tenant,
      unattended: true,
      observer: progress,
    });
    const stopped = stopSignal().then(() => handle.cancel());
    const result = await handle.result;
    progress.close();
    await report(result, mask);
    await Promise.race([service.backgroundIdle(), stopped]);
    await reportBackground(service);
  } finally {
    await service.close();
    await realStore.close();
  }
}

function sendsSignals({ plan }: Workflow): boolean {
  return [...plan.program.byId.values()].some(({ type }) => type === 'signal');
}

function usesState({ plan }: Workflow): boolean {
  return [...plan.program.byId.values()].some(({ action }) => action?.usesState);
}

/** Registers a file, and the files of the workflows that it leads to. */
async function register(
  file: string,
  service: HostedService,
  folder: string | undefined,
  configPath: string | undefined,
): Promise<Workflow> {
  const text = readTextFile(file);
  const { definition, findings } = service.catalog.check(text);
  if (findings.length > 0) throw new StartError(formatFindings(file, withConfigAdvice(findings, configPath), text));
  const name = nameProblem(workflowName(file)) ? 'workflow' : workflowName(file);
  await service.workflows.save(host, name, text);
  for (const called of calledWorkflows(definition)) {
    const found = service.catalog.current(called) ? undefined : await findDefinition(called, dirname(file), folder);
    if (found) await register(found, service, folder, configPath);
  }
  return service.catalog.current(name) as Workflow;
}

/** The input is the body, and its keys also fill the route's parameters, as text. */
function requestFor({ plan: { route } }: Workflow, input: Json): RunRequest {
  const params = (route?.segments ?? []).flatMap((segment) => {
    if ('literal' in segment || !isJsonObject(input)) return [];
    const value = getOwn(input, segment.parameter) ?? null;
    if (value === null || Array.isArray(value) || isJsonObject(value)) return [];
    return [[segment.parameter, typeof value === 'string' ? value : stringifyJson(value)]];
  });
  return { ...jsonRequest(input), params: Object.fromEntries(params) };
}

/** The body comes last: it may not end its line, and a log often takes both streams. */
async function report({ reply, failure }: RunResult, mask: (text: string) => string): Promise<void> {
  const partial = reply.headers['bridge-partial'];
  if (partial) process.stderr.write(`These optional steps failed: ${partial}\n`);
  if (failure) {
    const { step, privateDetail } = failure.facts;
    const heading = `${step ? `The step "${step}"` : 'The run'} failed [${failure.code}]: ${failure.message}`;
    process.stderr.write(`${mask([heading, privateDetail ?? []].flat().join('\n'))}\n`);
    process.exitCode = 1;
  }
  await holding(reply.body, () => pipeline(piecesOf(reply.body), process.stdout, { end: false }));
  if (process.stdout.isTTY && sizeOf(reply.body) > 0) process.stdout.write('\n');
}

/** Nobody could look them up afterwards. */
async function reportBackground(service: HostedService): Promise<void> {
  for (const state of ['failed', 'queued'] as const) {
    for (const { workflow, background, error } of await service.runs.list(host, { state })) {
      if (!background) continue;
      process.stderr.write(
        `The background run of "${workflow}" ${error ? `failed [${error.code}]: ${error.detail}` : 'was not started.'}\n`,
      );
      process.exitCode = 1;
    }
  }
}
