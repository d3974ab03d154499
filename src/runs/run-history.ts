import type { Log } from '../base/log.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { RunResult } from '../engine/run-options.ts';
import { causeOf } from '../failure/cause-of.ts';
import { stackFrames } from '../failure/stack-frames.ts';
import type { RunStore } from '../store/runs/run-store.ts';
import type { TraceStore } from '../store/traces/trace-store.ts';
import type { TurnStore } from '../store/turns/turn-store.ts';
import { type ErrorBody, encodeResult, endingOf } from './run-result.ts';

export interface HistoryParts {
  store: RunStore;
  traces: TraceStore;
  turns: Pick<TurnStore, 'countWaiting'>;
  /** Other parts of the store that keep things for runs, or for a time. */
  expiring: readonly { expire(keepFor: number): Promise<void> }[];
  log: Log;
  /** `runs.keepFor` and `runs.keepFailed`. */
  keepFor: number;
  keepFailed: number;
  /** Set with `traces.errorBodies`. */
  errorBodyOf?(result: RunResult, request: RunRequest): ErrorBody | undefined;
}

/** Other instances change the count too. */
const COUNT_EVERY_MS = 5000;
const SWEEP_EVERY_MS = { least: 100, most: 60_000 };

/** Logs and keeps runs that have ended, counts those that need a person, and deletes the old ones. */
export class RunHistory {
  /** As last counted. */
  needingAttention = 0;
  waitingForTurn = 0;
  readonly #parts: HistoryParts;
  readonly #timers: NodeJS.Timeout[] = [];
  #sweep: Promise<void> | undefined;
  #counts = 0;

  constructor(parts: HistoryParts) {
    this.#parts = parts;
  }

  open(): void {
    const { least, most } = SWEEP_EVERY_MS;
    const interval = Math.max(least, Math.min(most, this.#parts.keepFor / 4));
    this.#timers.push(setInterval(() => this.#expire(), interval).unref());
    this.#timers.push(setInterval(() => this.recount(), COUNT_EVERY_MS).unref());
    this.#timers.push(setInterval(() => this.#countWaiting(), COUNT_EVERY_MS).unref());
    this.#expire();
    void this.recount();
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await this.#sweep;
  }

  log({ trace, failure }: Pick<RunResult, 'trace' | 'failure'>): void {
    if (!failure && !trace.attention) return;
    const { log } = this.#parts;
    const { id: runId, workflow, version, state, attention, written, uncertain, compensations } = trace;
    const { step, upstreamStatus, cause } = failure?.facts ?? {};
    const fields = {
      runId,
      workflow,
      version,
      tenant: trace.tenant,
      state,
      code: failure?.code,
      step,
      upstreamStatus,
      attention,
      written,
      uncertain,
      compensations,
    };
    const message = failure?.message ?? 'The run completed, but needs a person.';
    if (failure?.code === 'internal_error') log.error({ ...fields, stack: stackFrames(cause) }, message);
    else if (attention) log.error(fields, message);
    else if (written || (failure?.status ?? 0) >= 500) log.warn(fields, message);
  }

  /** For a run that is not in the store. One that went wrong is stored now, and nobody waits for that. */
  keep(result: RunResult, request: RunRequest): void {
    const { store, traces, log } = this.#parts;
    const { trace, wrote } = result;
    traces.record(trace);
    // Callers hang up all the time, and a read that they gave up on is no failure to look into.
    const isUneventful = trace.state === 'completed' || (trace.state === 'cancelled' && !wrote);
    if (isUneventful && !trace.attention) return;
    const { id, workflow, version, caller, tenant, startedAt, state, steps, attention = false } = trace;
    // It has no owner: its caller got the reply, and has no business with the trace.
    const run = { id, workflow, version, caller, tenant, startedAt, owner: '', lane: '', background: false };
    const shown = encodeResult({ steps, errorBody: this.#parts.errorBodyOf?.(result, request) });
    store.keep(run, { state, ending: endingOf(result), attention, wrote, result: shown }).then(
      () => (attention ? this.recount() : undefined),
      (error) => wrote && log.error({ runId: id, workflow, ...causeOf(error) }, 'A run that wrote could not be kept'),
    );
  }

  async recount(): Promise<void> {
    const number = ++this.#counts;
    // The store logs its own outages.
    const count = await this.#parts.store.countAttention().catch(() => this.needingAttention);
    if (number === this.#counts) this.needingAttention = count;
  }

  async #countWaiting(): Promise<void> {
    this.waitingForTurn = await this.#parts.turns.countWaiting().catch(() => this.waitingForTurn);
  }

  #expire(): void {
    const { store, expiring, keepFor, keepFailed, log } = this.#parts;
    this.#sweep ??= store
      .expire(keepFor, keepFailed)
      .then(async () => {
        for (const part of expiring) await part.expire(keepFor);
      })
      .catch((error) => log.warn(causeOf(error), 'Cannot delete old runs'))
      .finally(() => {
        this.#sweep = undefined;
      });
  }
}
