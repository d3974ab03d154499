import { AccessService } from '../access/access.ts';
import { keptAdminKey } from '../access/admin-key.ts';
import { BackgroundRuns } from '../background/queue/background-runs.ts';
import { Scheduler, timeOfDay } from '../background/schedules/scheduler.ts';
import { TenantTicks } from '../background/schedules/tenant-ticks.ts';
import { Ticks } from '../background/schedules/ticks.ts';
import { SignalExchange } from '../background/signals/signal-exchange.ts';
import { WorkerTasks } from '../background/tasks/worker-tasks.ts';
import { TenantRemovals } from '../background/tenant-removals.ts';
import { startTriggers, type Triggers } from '../background/triggers/triggers.ts';
import { type Clock, systemClock } from '../base/clock.ts';
import { type Log, silentLog } from '../base/log.ts';
import { MemoryBudget } from '../base/memory-budget.ts';
import { TempSpace } from '../base/temp-file.ts';
import { Brokers } from '../brokers/brokers.ts';
import { knownNames } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import type { Environment } from '../config/substitute.ts';
import { SecretMask } from '../engine/journal/secret-mask.ts';
import type { Ports } from '../engine/ports/ports.ts';
import type { State } from '../engine/ports/state.ts';
import { openRegistry } from '../registry/open-registry.ts';
import { Interventions } from '../runs/interventions.ts';
import { JournalledRuns } from '../runs/journalled-runs.ts';
import { KeyedRuns } from '../runs/keyed-runs.ts';
import { Launcher } from '../runs/launcher.ts';
import { RunHistory } from '../runs/run-history.ts';
import type { TenantSources } from '../runs/run-tenant.ts';
import { RunTurns } from '../runs/run-turns.ts';
import { createSandbox } from '../sandbox/sandbox.ts';
import { openStore } from '../store/open-store.ts';
import type { SharedState } from '../store/shared-state.ts';
import { openTelemetry } from '../telemetry/telemetry.ts';
import { TenantDirectory } from '../tenants/tenant-directory.ts';
import { createUpstream } from '../upstream/upstream.ts';
import { createCompiler } from './create-compiler.ts';
import { createDrafts } from './drafts/drafts.ts';
import { drainRuns } from './drain.ts';
import { createMemoryCache } from './memory-cache.ts';
import { overview } from './overview.ts';
import { type Extension, loadPlugins } from './plugins/load-plugins.ts';
import { RunOperations } from './run-operations.ts';
import { errorBodyOf, journalPayloads } from './run-payloads.ts';
import { createScheduleService } from './schedule-service.ts';
import type { BridgeService } from './service.ts';
import { createSignalService } from './signal-service.ts';
import { createStateService } from './state-service.ts';
import { storedState } from './stored-state.ts';
import { createTenantService } from './tenant-service.ts';
import { waitingPorts } from './waiting-ports.ts';
import { WorkflowCalls } from './workflow-calls.ts';

export interface ServiceOptions {
  config: Config;
  /** Used where the configuration names no `store`. With neither, nothing outlives the process. */
  dataFolder?: string;
  adminKey?: string;
  /** For BRIDGE_STORE_KEY, and the proxy and OpenTelemetry variables. */
  env?: Environment;
  log?: Log;
  /** Steps and functions beside those of the configuration's plugins. */
  extensions?: readonly Extension[];
  /** Where refresh tokens are kept, if not in the store. */
  tokenState?: SharedState;
  /** What `state` steps use, if not the store. */
  workflowState?: State;
  /** What schedules go by, if not the time of day. */
  scheduleClock?: Clock;
}

/** The service, and what only the program that holds it may do. */
export interface HostedService extends BridgeService {
  readonly launcher: Launcher;
  /** For finding the tenant of a run that is given to `launcher`. */
  readonly tenantSources: TenantSources;
  /** Starts taking messages from the configured triggers. */
  startTriggers(): void;
  /** Starts acting on the ticks of workflows' schedules. */
  startSchedules(): void;
  /** Resolves once no background run is queued or running. */
  backgroundIdle(): Promise<void>;
  /** Every secret and credential in use, for masking. */
  credentials(): string[];
}

type Closer = () => Promise<void>;

/** Wires every part together. Rejects with a StartError that says why the bridge cannot start. */
export async function createService(options: ServiceOptions): Promise<HostedService> {
  const closers: Closer[] = [];
  const closeParts = async (): Promise<void> => {
    for (const close of closers.splice(0).reverse()) await close();
  };
  const own = <T extends { close: Closer }>(part: T): T => {
    closers.push(() => part.close());
    return part;
  };
  try {
    return await assemble(options, own, closeParts);
  } catch (error) {
    await closeParts();
    throw error;
  }
}

async function assemble(
  options: ServiceOptions,
  own: <T extends { close: Closer }>(part: T) => T,
  closeParts: Closer,
): Promise<HostedService> {
  const { config, dataFolder, env = {}, log = silentLog } = options;
  const { limits, secrets, vars, connections } = config;
  const compiler = createCompiler(knownNames(config), limits, [
    ...(await loadPlugins(config.plugins)),
    ...(options.extensions ?? []),
  ]);
  const store = own(
    await openStore({
      url: config.store,
      dataFolder,
      key: env.BRIDGE_STORE_KEY || undefined,
      previousKey: env.BRIDGE_PREVIOUS_STORE_KEY || undefined,
      config,
      log,
    }),
  );
  const adminKey = options.adminKey ?? (await keptAdminKey(config, dataFolder));
  const upstream = own(createUpstream({ connections, limits, state: options.tokenState ?? store.tokens, env, log }));
  const tenants = own(await TenantDirectory.open({ config, store: store.tenants, upstream, log }));
  const access = new AccessService({ config, adminKey, state: store.state, upstream, log });
  const { workflows, catalog } = own(await openRegistry({ store, compiler, folder: config.workflows, limits, log }));
  const brokers = own(new Brokers(config.brokers, log));
  const outlivesProcess = dataFolder !== undefined || config.store !== undefined;
  const { keepFor, resumeWithin, drainFor } = config.runs;
  // A store in memory must not grow to the size that suits a disk.
  const keepFailed = outlivesProcess ? config.runs.keepFailed : Math.min(config.runs.keepFailed, config.traces.keep);
  const expiring = [store.signals, store.workflowState, store.turns];
  const credentials = (): string[] => [...Object.values(secrets), ...upstream.credentials()];
  const credentialsOf = (tenant = ''): string[] => [...credentials(), ...(tenants.find(tenant)?.credentials() ?? [])];
  const history = own(
    new RunHistory({
      store: store.runs,
      traces: store.traces,
      turns: store.turns,
      expiring,
      log,
      keepFor,
      keepFailed,
      errorBodyOf: config.traces.errorBodies
        ? (result, request) => errorBodyOf(result, request, () => credentialsOf(result.trace.tenant))
        : undefined,
    }),
  );
  const telemetry = own(await openTelemetry({ config, log, env, brokers, catalog, history }));
  const tasks = own(new WorkerTasks(store.tasks, config.runs.taskLease, log));

  const signals = new SignalExchange(store.signals, history, log);
  const turns = new RunTurns(store.turns, { limits, secrets, vars }, tenants);
  const memory = new MemoryBudget(limits.memory);
  const ports: Ports = {
    memory,
    temp: new TempSpace(limits),
    clock: systemClock,
    upstream,
    sandbox: own(createSandbox(limits)),
    cache: createMemoryCache(limits.cacheSize, memory),
    publisher: brokers,
    workflows: catalog,
    state: options.workflowState ?? storedState(store.workflowState),
    ...waitingPorts({ signals, turns, tasks, queue: () => background }),
  };
  const environment = { ports, limits, secrets, vars };
  const maskOf = (tenant: string): SecretMask | undefined => tenants.find(tenant)?.mask;
  const settings = { clock: systemClock, mask: new SecretMask(secrets), maskOf, resumeWithin };
  const launcher = new Launcher({ environment, telemetry, history, log });
  const common = {
    store: store.runs,
    catalog,
    compiler,
    tenants,
    environment,
    settings,
    launcher,
    history,
    log,
    outlivesProcess,
    signalStore: store.signals,
    turnStore: store.turns,
    turns,
    mostQueued: limits.runsQueued,
  };
  const journalled = new JournalledRuns(common);
  const keyed = new KeyedRuns({ ...common, journalled });
  const runParts = { ...common, journalled, keyed };
  const background: BackgroundRuns = new BackgroundRuns(runParts);
  const execution = new WorkflowCalls({ ...runParts, access, background });
  const tickParts = { ...common, schedules: store.schedules, telemetry, clock: options.scheduleClock ?? timeOfDay };
  const ticks = new Ticks(tickParts);
  const tenantTicks = new TenantTicks({ ...tickParts, ticks, connections });
  const scheduler = new Scheduler({ ...tickParts, ticks: tenantTicks });
  const removals = new TenantRemovals({ tenants, store, launcher, cache: ports.cache, log });
  removals.open();
  history.open();
  background.open();

  let triggers: Triggers | undefined;
  let drained: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  const drain = (): Promise<void> => {
    drained ??= drainRuns(
      { execution, tasks, signals, triggers, scheduler, background, journalled, launcher },
      drainFor,
      outlivesProcess,
    );
    return drained;
  };

  return {
    config,
    log,
    memory,
    access,
    catalog,
    workflows,
    execution,
    launcher,
    tasks,
    signals: createSignalService(signals, tenants, log),
    tenants: createTenantService({ config, tenants, store: store.tenants, locks: store.state, removals, log }),
    tenantSources: common,
    state: createStateService(store.workflowState, tenants, log),
    schedules: createScheduleService({ ...tickParts, ticks, tenantTicks, scheduler }),
    credentials,
    drafts: createDrafts({ config, catalog, compiler, launcher, ports, credentials, tenants, environment }),
    runs: new RunOperations({
      launcher,
      traces: store.traces,
      store: store.runs,
      signals: store.signals,
      turns: store.turns,
      interventions: new Interventions(common),
      showJournal: (kept, tenant) =>
        journalPayloads(kept, maskOf(tenant ?? '') ?? settings.mask, credentialsOf(tenant)),
      log,
    }),
    metrics: (caller) => telemetry.metrics(caller),
    overview: (caller) => overview(caller, { activity: telemetry.activity, upstream, tenants, store }),
    get isReady() {
      return !execution.isDraining;
    },
    startTriggers() {
      triggers ??= startTriggers({ ...runParts, config, state: store.state, brokers, telemetry });
    },
    startSchedules: () => scheduler.start(),
    backgroundIdle: () => background.idle(),
    drain,
    close() {
      closed ??= drain().then(closeParts);
      return closed;
    },
  };
}
