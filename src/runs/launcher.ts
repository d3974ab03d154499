import type { Log } from '../base/log.ts';
import { Roster } from '../base/roster.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import type { Ports } from '../engine/ports/ports.ts';
import { RootRun } from '../engine/run/root-run.ts';
import type { RunEnvironment } from '../engine/run/setting.ts';
import type { RunHandle, RunObserver, RunOptions } from '../engine/run-options.ts';
import { tenantRefused } from '../engine/scope/tenant.ts';
import { Failure } from '../failure/failure.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Tenant } from '../tenants/tenant.ts';
import { tenantPorts } from '../tenants/tenant-ports.ts';
import type { RunHistory } from './run-history.ts';
import { Shares } from './shares.ts';

export interface LauncherParts {
  environment: RunEnvironment;
  telemetry: Telemetry;
  history: RunHistory;
  log: Log;
}

export interface LaunchOptions extends RunOptions {
  tenant?: Tenant;
  /** The connections and origins whose shares it counts against. */
  upstreams?: readonly string[];
  /** It comes from the queue, which shares its slots out by itself. */
  isQueued?: boolean;
  /** Replaces some of the real ones, for a run with mocks. */
  ports?: Partial<Ports>;
}

interface InFlight {
  run: RunHandle;
  options: LaunchOptions;
}

const NO_UPSTREAMS: readonly string[] = [];
const WARN_EVERY = 10_000;

/** Starts every run on this instance, so it is where they are counted, bounded and recorded. */
export class Launcher {
  readonly #parts: LauncherParts;
  readonly #inFlight = new Roster<InFlight>();
  readonly #workflows = new Shares();
  readonly #upstreams = new Shares();
  readonly #tenants = new Shares();
  /** When the log last told of each cause of refusals. */
  readonly #warnedAt = new Map<string, number>();

  constructor(parts: LauncherParts) {
    this.#parts = parts;
    const { memory } = parts.environment.ports;
    if (memory) memory.onShortage = () => this.#noteRefusal(`The bridge is short of ${memory.setting}.`, {});
  }

  /** How many more runs may start. */
  get room(): number {
    return this.#parts.environment.limits.runsInFlight - this.#inFlight.size;
  }

  /** Throws `overloaded` if a run of this workflow could not start now. */
  checkRoom(
    workflow: string,
    { upstreams = NO_UPSTREAMS, isQueued, tenant }: Pick<LaunchOptions, 'upstreams' | 'isQueued' | 'tenant'>,
  ): void {
    const { room } = this;
    if (room <= 0) throw this.#refusal('The bridge is running as many runs as', {});
    if (isQueued) return;
    const { memory } = this.#parts.environment.ports;
    if (memory?.isClogged) throw memory.shortage();
    if (tenant && hasOwnShare(tenant, upstreams)) {
      if (!this.#tenants.exceeded([tenant.id], room)) return;
      throw this.#refusal('The tenant has all its share of', { workflow, tenant: tenant.id });
    }
    if (this.#workflows.exceeded([workflow], room))
      throw this.#refusal('The workflow has all its share of', { workflow });
    const upstream = this.#upstreams.exceeded(upstreams, room);
    if (upstream) throw this.#refusal('An upstream of the workflow has all its share of', { workflow, upstream });
  }

  /** Throws as `checkRoom` does. */
  start(workflow: Workflow, request: RunRequest, options: LaunchOptions): RunHandle {
    const { environment, telemetry, history } = this.#parts;
    const { tenant, upstreams: reached = NO_UPSTREAMS } = options;
    // A journalled run may still have writes to undo.
    if (tenant?.isServing === false && !options.journal) throw tenantRefused();
    const ports = tenant ? { ...tenantPorts(environment.ports, tenant), ...options.ports } : options.ports;
    this.checkRoom(workflow.name, options);
    const watch = telemetry.watch(workflow, request);
    const watcher = options.observer
      ? { traceparent: watch.traceparent, observer: both(options.observer, watch.observer) }
      : watch;
    const surroundings = ports ? { ...environment, ports: { ...environment.ports, ...ports } } : environment;
    const run = new RootRun(workflow, request, options, surroundings, watcher);
    const leave = this.#inFlight.add({ run, options });
    const isApart = tenant !== undefined && hasOwnShare(tenant, reached);
    const shares = isApart ? this.#tenants : this.#workflows;
    const names = [isApart ? tenant.id : workflow.name];
    const upstreams = isApart ? NO_UPSTREAMS : reached;
    shares.add(names, 1);
    this.#upstreams.add(upstreams, 1);
    run.result.then((result) => {
      leave();
      shares.add(names, -1);
      this.#upstreams.add(upstreams, -1);
      if (result.stop === 'paused' || result.stop === 'lost') return watch.left();
      watch.ended(result.trace);
      history.log(result);
      if (tenant?.isServing === false) return;
      // A stored run's trace is stored with it.
      if (!options.inspect && !options.journal?.store.mayBeStored) history.keep(result, request);
    });
    return run;
  }

  find(id: string): RunHandle | undefined {
    for (const run of this.inFlight()) if (run.trace.id === id) return run;
    return undefined;
  }

  /** Inspected runs hold payloads, so nobody else may look at them. */
  *inFlight({ unstoredOnly = false } = {}): Generator<RunHandle> {
    for (const { run, options } of this.#inFlight.members()) {
      if (!options.inspect && !(unstoredOnly && options.journal?.store.mayBeStored)) yield run;
    }
  }

  ofTenant({ life }: Tenant): RunHandle[] {
    return this.#inFlight.members().flatMap(({ run, options }) => (options.tenant?.life === life ? run : []));
  }

  /** Cancels the runs that could not go on anywhere else. */
  cancelUnjournalled(): void {
    for (const { run, options } of this.#inFlight.members()) if (!options.journal) run.cancel();
  }

  /** Resolves once no run is in flight. */
  async idle(): Promise<void> {
    while (this.#inFlight.size > 0) await Promise.all([...this.#inFlight.members()].map(({ run }) => run.result));
  }

  #refusal(opening: string, fields: Record<string, string>): Failure {
    const detail = `${opening} limits.runsInFlight (${this.#parts.environment.limits.runsInFlight}).`;
    this.#noteRefusal(detail, fields);
    return new Failure('overloaded', detail, { harmless: true });
  }

  #noteRefusal(detail: string, fields: Record<string, string>): void {
    const { telemetry, log } = this.#parts;
    telemetry.refused();
    if (performance.now() - (this.#warnedAt.get(detail) ?? -Infinity) <= WARN_EVERY) return;
    this.#warnedAt.set(detail, performance.now());
    log.warn({ ...fields, code: 'overloaded' }, `Refusing runs. ${detail}`);
  }
}

/** A run that calls its tenant's own host counts against that tenant alone, so a host that hangs locks no other out. */
function hasOwnShare({ life }: Tenant, upstreams: readonly string[]): boolean {
  return upstreams.some((name) => life.upstream.has(name));
}

function both(own: RunObserver, metrics: Required<Pick<RunObserver, 'stepEnded'>>): RunObserver {
  return {
    stepStarted: own.stepStarted?.bind(own),
    logged: own.logged?.bind(own),
    stepEnded(step, run) {
      metrics.stepEnded(step, run);
      own.stepEnded?.(step, run);
    },
  };
}
