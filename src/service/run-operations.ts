import { type Action, type Caller, may, permit } from '../access/caller.ts';
import type { BackgroundRuns } from '../background/queue/background-runs.ts';
import { systemClock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { RunTrace } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { Launcher } from '../runs/launcher.ts';
import { decodeResult } from '../runs/run-input.ts';
import type { RunStore, StoredRun } from '../store/runs/run-store.ts';
import type { TraceFilter, TraceStore } from '../store/traces/trace-store.ts';
import type { RunService, RunView } from './service.ts';

type RunSummary = Omit<RunView, 'steps' | 'reply'>;

export interface RunSources {
  launcher: Pick<Launcher, 'find' | 'inFlight'>;
  /** The runs that have ended, other than background runs. */
  traces: TraceStore;
  store: RunStore;
  background: BackgroundRuns;
  log: Log;
}

const DEFAULT_LIMIT = 100;
const AUDIT_MESSAGES = { cancel: 'Run cancelled', rerun: 'Run queued again' };

/** One view of runs in flight, recent traces and background runs. */
export class RunOperations implements RunService {
  readonly #sources: RunSources;

  constructor(sources: RunSources) {
    this.#sources = sources;
  }

  async list(caller: Caller, { workflow, state, limit = DEFAULT_LIMIT }: Partial<TraceFilter>): Promise<RunSummary[]> {
    const { store, traces } = this.#sources;
    const filter = { workflow, state, limit };
    const owner = onlyOwn(caller, 'view');
    if (owner !== undefined) return (await store.list({ ...filter, owner })).map(summaryOf);
    const live = this.#inFlight(filter);
    const [stored, ended] = await Promise.all([store.list(filter), traces.list(filter)]);
    // A trigger's attempts share an id, so an ended trace can be of an attempt before the one in flight.
    const traced = [...live.map(asOfNow), ...ended].sort((a, b) => a.startedAt - b.startedAt).map(withoutSteps);
    // Of two sightings of one run, the one further along this list is the better.
    const byId = new Map([...traced, ...stored.map(summaryOf)].map((run) => [run.id, run]));
    return [...byId.values()].sort((a, b) => b.startedAt - a.startedAt).slice(0, limit);
  }

  async get(caller: Caller, id: string): Promise<RunView> {
    const owner = onlyOwn(caller, 'view');
    let stored: Awaited<ReturnType<RunStore['get']>>;
    try {
      stored = await this.#stored(id, owner);
    } catch (error) {
      // Workflows go on running while the store is away, and this instance knows its own runs.
      const own = owner === undefined && (await this.#trace(id));
      if (own) return own;
      throw error;
    }
    if (!stored) return (await this.#trace(id)) ?? notFound();
    const { run, result } = stored;
    if (result === undefined) return { ...summaryOf(run), steps: this.#live(id)?.steps ?? [] };
    const { steps, reply } = decodeResult(result);
    const showsReply = run.owner === caller.id || may(caller, 'administer');
    return { ...summaryOf(run), steps, ...(showsReply && { reply }) };
  }

  async cancel(caller: Caller, id: string): Promise<void> {
    const { launcher, store } = this.#sources;
    const owner = onlyOwn(caller, 'edit');
    const handle = launcher.find(id);
    // Needs no store, so it works during an outage too.
    if (handle && owner === undefined) {
      handle.cancel();
      return this.#audit('cancel', caller, handle.trace);
    }
    const run = await this.#known(id, owner);
    if (!(await store.cancel(id))) throw new Failure('conflict', 'The run has already ended.');
    this.#audit('cancel', caller, run);
  }

  async rerun(caller: Caller, id: string): Promise<{ runId: string }> {
    permit(caller, 'edit');
    const run = await this.#known(id);
    if (!('lane' in run)) throw new Failure('conflict', 'Only a background run keeps its input, and can be run again.');
    await this.#sources.background.rerun(run);
    this.#audit('rerun', caller, run);
    return { runId: id };
  }

  #inFlight({ workflow, state }: TraceFilter): RunTrace[] {
    return Array.from(this.#sources.launcher.inFlight(), ({ trace }) => trace).filter(
      (trace) => (state ?? trace.state) === trace.state && (workflow ?? trace.workflow) === trace.workflow,
    );
  }

  /** With an `owner`, any other run is as good as absent. */
  async #stored(id: string, owner: string | undefined): ReturnType<RunStore['get']> {
    const stored = await this.#sources.store.get(id);
    return owner === undefined || stored?.run.owner === owner ? stored : notFound();
  }

  async #known(id: string, owner?: string): Promise<StoredRun | RunTrace> {
    return (await this.#stored(id, owner))?.run ?? (await this.#trace(id)) ?? notFound();
  }

  async #trace(id: string): Promise<RunTrace | undefined> {
    return this.#live(id) ?? this.#sources.traces.get(id);
  }

  #live(id: string): RunTrace | undefined {
    const running = this.#sources.launcher.find(id);
    return running && asOfNow(running.trace);
  }

  #audit(audit: keyof typeof AUDIT_MESSAGES, caller: Caller, { id, workflow, version }: StoredRun | RunTrace): void {
    this.#sources.log.info({ audit, caller: caller.name, runId: id, workflow, version }, AUDIT_MESSAGES[audit]);
  }
}

/** The caller's id if `action` is allowed on its own background runs only; undefined if it is on all runs. */
function onlyOwn(caller: Caller, action: Action): string | undefined {
  if (may(caller, action)) return undefined;
  permit(caller, 'execute');
  return caller.id;
}

function withoutSteps({ steps: _, ...summary }: RunTrace): RunSummary {
  return summary;
}

function summaryOf({ id, workflow, version, state, caller, startedAt, attempt, ending }: StoredRun): RunSummary {
  const durationMs = state === 'running' ? timeSince(startedAt) : 0;
  const summary = { id, workflow, version, state, caller, startedAt, durationMs, background: true, attempt };
  if (state !== 'interrupted') return { ...summary, ...ending };
  return { ...summary, error: { code: 'interrupted', detail: 'The instance stopped while the run was in progress.' } };
}

function notFound(): never {
  throw new Failure('not_found', 'There is no such run, or it is no longer kept.');
}

/** The start may be by the database's clock, which can be ahead. */
function timeSince(startedAt: number): number {
  return Math.max(0, Math.round(systemClock.now() - startedAt));
}

/** Durations are written when a step or a run ends; until then they are the time so far. */
function asOfNow(trace: RunTrace): RunTrace {
  const durationMs = timeSince(trace.startedAt);
  const steps = trace.steps.map((step) =>
    step.state === 'running' ? { ...step, durationMs: Math.max(0, Math.round(durationMs - step.startMs)) } : step,
  );
  return { ...trace, durationMs, steps };
}
