import type { Log } from '../base/log.ts';
import { Roster } from '../base/roster.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import type { Ports } from '../engine/ports/ports.ts';
import { RootRun } from '../engine/run/root-run.ts';
import type { RunEnvironment } from '../engine/run/setting.ts';
import type { RunHandle, RunObserver, RunOptions, RunResult } from '../engine/run-options.ts';
import { Failure } from '../failure/failure.ts';
import { stackFrames } from '../failure/stack-frames.ts';
import type { TraceStore } from '../store/traces/trace-store.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';

export interface LauncherParts {
  environment: RunEnvironment;
  telemetry: Telemetry;
  traces: TraceStore;
  log: Log;
}

/** Starts every run on this instance, so it is where they are counted, bounded and recorded. */
export class Launcher {
  readonly #parts: LauncherParts;
  /** Each run, and whether others may look at it: an inspected one holds payloads. */
  readonly #inFlight = new Roster<{ run: RunHandle; isVisible: boolean }>();

  constructor(parts: LauncherParts) {
    this.#parts = parts;
  }

  /** How many more runs may start. */
  get room(): number {
    return this.#parts.environment.limits.runsInFlight - this.#inFlight.size;
  }

  /** Throws `overloaded` past `limits.runsInFlight`. `ports` replaces some of the real ones, for a run with mocks. */
  start(workflow: Workflow, request: RunRequest, options: RunOptions, ports?: Partial<Ports>): RunHandle {
    const { environment, telemetry, traces } = this.#parts;
    if (this.room <= 0) {
      telemetry.refused();
      throw new Failure(
        'overloaded',
        `The bridge is running as many runs as limits.runsInFlight (${environment.limits.runsInFlight}).`,
      );
    }
    const watch = telemetry.watch(workflow, request);
    const watcher = options.observer
      ? { traceparent: watch.traceparent, observer: both(options.observer, watch.observer) }
      : watch;
    const surroundings = ports ? { ...environment, ports: { ...environment.ports, ...ports } } : environment;
    const run = new RootRun(workflow, request, options, surroundings, watcher);
    const leave = this.#inFlight.add({ run, isVisible: !options.inspect });
    run.result.then((result) => {
      leave();
      watch.ended(result.trace);
      // A background run's trace is stored with it.
      if (!options.background && !options.inspect) traces.record(result.trace);
      if (result.failure) this.#logFailure(result, result.failure);
    });
    return run;
  }

  find(id: string): RunHandle | undefined {
    for (const run of this.inFlight()) if (run.trace.id === id) return run;
    return undefined;
  }

  *inFlight(): Generator<RunHandle> {
    for (const { run, isVisible } of this.#inFlight.members()) if (isVisible) yield run;
  }

  /** Resolves once no run is in flight. */
  async idle(): Promise<void> {
    while (this.#inFlight.size > 0) await Promise.all([...this.#inFlight.members()].map(({ run }) => run.result));
  }

  #logFailure({ trace }: RunResult, { code, message, facts, status }: Failure): void {
    const { id, workflow, version, uncertain, compensations } = trace;
    const fields = {
      runId: id,
      workflow,
      version,
      code,
      step: facts.step,
      upstreamStatus: facts.upstreamStatus,
      uncertain,
      compensations,
    };
    const needsAPerson = uncertain !== undefined || compensations?.some(({ state }) => state !== 'completed');
    if (code === 'internal_error') this.#parts.log.error({ ...fields, stack: stackFrames(facts.cause) }, message);
    else if (needsAPerson) this.#parts.log.error(fields, message);
    else if (status >= 500) this.#parts.log.warn(fields, message);
  }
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
