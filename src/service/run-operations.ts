import { type Action, type Caller, displayName, may, permit } from '../access/caller.ts';
import type { Log } from '../base/log.ts';
import type { RunTrace } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { Interventions, SettleRequest } from '../runs/interventions.ts';
import type { FoundRun } from '../runs/journalled-runs.ts';
import type { Launcher } from '../runs/launcher.ts';
import { decodeResult, shownReply } from '../runs/run-result.ts';
import type { WriteReport } from '../runs/write-report.ts';
import { hasEnded, type RunStore, type StoredRun } from '../store/runs/run-store.ts';
import type { SignalStore } from '../store/signals/signal-store.ts';
import { matchesFilter, newestFirst } from '../store/traces/trace-filter.ts';
import type { TraceStore } from '../store/traces/trace-store.ts';
import type { TurnStore } from '../store/turns/turn-store.ts';
import type { KeptRun, RunPayloads } from './run-payloads.ts';
import { asOfNow, DEFAULT_LIMIT, positionOf, summaryOf, withoutSteps } from './run-views.ts';
import type { RunQuery, RunService, RunSummary, RunView } from './service.ts';

export interface RunSources {
  launcher: Pick<Launcher, 'find' | 'inFlight'>;
  /** The latest runs that kept no journal. */
  traces: TraceStore;
  store: RunStore;
  signals: Pick<SignalStore, 'ofRun'>;
  turns: Pick<TurnStore, 'ahead'>;
  interventions: Interventions;
  /** Reads a journal for a person, with the credentials of the run's tenant masked too. */
  showJournal(kept: KeptRun, tenant: string | undefined): RunPayloads;
  log: Log;
}

const AUDIT_MESSAGES = {
  cancel: 'Run cancelled',
  rerun: 'Run queued again',
  settle: 'Write settled',
  dismiss: 'Run dismissed',
  payloads: "A run's payloads were read",
};

/** One view of runs in flight, recent traces and stored runs, and what people may do with them. */
export class RunOperations implements RunService {
  readonly #sources: RunSources;

  constructor(sources: RunSources) {
    this.#sources = sources;
  }

  async list(caller: Caller, { cursor, attention, limit = DEFAULT_LIMIT, ...query }: RunQuery): Promise<RunSummary[]> {
    const { store, traces, launcher } = this.#sources;
    const filter = { ...query, limit, after: cursor === undefined ? undefined : positionOf(cursor) };
    const owner = onlyOwn(caller, 'view');
    if (owner !== undefined || attention) return (await store.list({ ...filter, owner, attention })).map(summaryOf);
    const live = Array.from(launcher.inFlight({ unstoredOnly: true }), ({ trace }) => trace).filter((trace) =>
      matchesFilter(trace, filter),
    );
    const [stored, ended] = await Promise.all([store.list({ ...filter, attention }), traces.list(filter)]);
    // Only the store knows whether a run still needs attention.
    const traced = [...live.map(asOfNow), ...ended.filter((trace) => attention === undefined || !trace.attention)];
    // A run can be listed twice, as a trigger's attempts share an id. The last wins: a later trace, or the stored run.
    const sightings = [...traced.sort((a, b) => a.startedAt - b.startedAt).map(withoutSteps), ...stored.map(summaryOf)];
    return [...new Map(sightings.map((run) => [run.id, run])).values()].sort(newestFirst).slice(0, limit);
  }

  async get(caller: Caller, id: string): Promise<RunView> {
    const owner = onlyOwn(caller, 'view');
    let found: FoundRun | undefined;
    try {
      found = await this.#stored(id, owner);
    } catch (error) {
      // Workflows go on running while the store is away, and this instance knows its own runs.
      const own = owner === undefined && (await this.#trace(id));
      if (own) return own;
      throw error;
    }
    if (!found) return (await this.#trace(id)) ?? notFound();
    const { run } = found;
    const result = decodeResult(found.result);
    const { steps, earlierAttempts, recoveries } = result;
    const waitsBehind = hasEnded(run.state) ? undefined : await this.#sources.turns.ahead(run.id);
    const summary = { ...summaryOf(run), ...(await this.#signalsOf(run)), waitsBehind, earlierAttempts, recoveries };
    if (!hasEnded(run.state)) {
      const current = (this.#live(id) ?? asOfNow({ ...summary, steps })).steps;
      const showsFields = summary.waitsFor && owner === undefined;
      const signalFields = showsFields ? await this.#sources.interventions.signalFields(found, current) : undefined;
      return { ...summary, signalFields, steps: current };
    }
    // A message that only reads is tried again under the same id, and only its failures are stored.
    const later = run.owner === '' ? await this.#trace(id).catch(() => undefined) : undefined;
    if (later && later.startedAt > run.startedAt) return later;
    const showsReply = run.owner === caller.id || may(caller, 'administer');
    return { ...summary, steps, reply: showsReply ? shownReply(result) : undefined };
  }

  async writes(caller: Caller, id: string): Promise<WriteReport> {
    permit(caller, 'view');
    return this.#sources.interventions.report(await this.#known(id));
  }

  async payloads(caller: Caller, id: string): Promise<RunPayloads> {
    permit(caller, 'administer');
    const { store, showJournal } = this.#sources;
    const { run, result } = await this.#known(id);
    const kept = await store.read(id);
    const { errorBody } = decodeResult(result);
    if (!kept && !errorBody) {
      const detail = "The run has no journal, and no upstream's error was kept for it. traces.errorBodies keeps those.";
      throw new Failure('conflict', detail);
    }
    this.#audit('payloads', caller, run);
    return kept ? showJournal(kept, run.tenant) : { answers: errorBody ? [{ ...errorBody, headers: {} }] : [] };
  }

  async cancel(caller: Caller, id: string): Promise<void> {
    const { launcher, store, interventions } = this.#sources;
    const owner = onlyOwn(caller, 'edit');
    const handle = launcher.find(id);
    // Needs no store, so it works during an outage too.
    if (handle && owner === undefined) {
      handle.cancel();
      return this.#audit('cancel', caller, handle.trace);
    }
    const found = await this.#known(id, owner);
    if (hasEnded(found.run.state) && owner === undefined) await interventions.undo(found);
    else if (!(await store.cancel(id))) throw new Failure('conflict', 'The run has already ended.');
    this.#audit('cancel', caller, found.run);
  }

  async rerun(caller: Caller, id: string): Promise<{ runId: string }> {
    permit(caller, 'edit');
    const found = await this.#known(id);
    await this.#sources.interventions.rerun(found);
    this.#audit('rerun', caller, found.run);
    return { runId: id };
  }

  async settle(caller: Caller, id: string, request: SettleRequest): Promise<void> {
    permit(caller, 'edit');
    const found = await this.#known(id);
    await this.#sources.interventions.settle(found, request, displayName(caller));
    const { step, pass, happened } = request;
    this.#audit('settle', caller, found.run, { step, pass, happened });
  }

  async dismiss(caller: Caller, id: string, note?: string): Promise<void> {
    permit(caller, 'edit');
    const found = await this.#known(id);
    await this.#sources.interventions.dismiss(found, note, displayName(caller));
    this.#audit('dismiss', caller, found.run);
  }

  async #signalsOf({ id, state, attention }: StoredRun): Promise<Pick<RunView, 'waitsFor' | 'lateSignals'>> {
    if (hasEnded(state) && !attention) return {};
    const { waiting, late } = await this.#sources.signals.ofRun(id);
    return { waitsFor: waiting.length > 0 ? waiting : undefined, lateSignals: late.length > 0 ? late : undefined };
  }

  /** With an `owner`, any other run is as good as absent. */
  async #stored(id: string, owner: string | undefined): Promise<FoundRun | undefined> {
    const found = await this.#sources.store.get(id);
    return owner === undefined || found?.run.owner === owner ? found : notFound();
  }

  async #known(id: string, owner?: string): Promise<FoundRun> {
    const found = await this.#stored(id, owner);
    if (found) return found;
    const trace = (await this.#trace(id)) ?? notFound();
    throw new Failure('conflict', `The run is ${trace.state}, and kept no journal.`);
  }

  async #trace(id: string): Promise<RunTrace | undefined> {
    return this.#live(id) ?? this.#sources.traces.get(id);
  }

  #live(id: string): RunTrace | undefined {
    const running = this.#sources.launcher.find(id);
    return running && asOfNow(running.trace);
  }

  #audit(
    audit: keyof typeof AUDIT_MESSAGES,
    caller: Caller,
    { id, workflow, version, tenant }: StoredRun | RunTrace,
    more?: object,
  ): void {
    this.#sources.log.info(
      { audit, caller: caller.name, runId: id, workflow, version, tenant, ...more },
      AUDIT_MESSAGES[audit],
    );
  }
}

/** The caller's id if `action` is allowed on its own stored runs only; undefined if it is on all runs. */
function onlyOwn(caller: Caller, action: Action): string | undefined {
  if (may(caller, action)) return undefined;
  permit(caller, 'execute');
  return caller.id;
}

function notFound(): never {
  throw new Failure('not_found', 'There is no such run, or it is no longer kept.');
}
