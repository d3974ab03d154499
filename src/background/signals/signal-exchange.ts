import { hash } from 'node:crypto';
import { type Cancellation, eitherOf } from '../../base/cancellation.ts';
import { Lifetime } from '../../base/lifetime.ts';
import type { Log } from '../../base/log.ts';
import type { Json } from '../../data/json.ts';
import { parseOwnJson, stringifyJson } from '../../data/json-text.ts';
import type { ForgoneWait, OutgoingSignal, Signals, SignalWait } from '../../engine/ports/signals.ts';
import { Failure } from '../../failure/failure.ts';
import type { RunHistory } from '../../runs/run-history.ts';
import { untilStored } from '../../store/outage-retry.ts';
import type { SendResult, SignalStore, Waiter } from '../../store/signals/signal-store.ts';
import { equalityKey } from '../../values/equality.ts';

/** Passes signals from the runs and people that send them to the `await` steps of any instance. */
export class SignalExchange implements Signals {
  readonly #store: SignalStore;
  readonly #history: Pick<RunHistory, 'recount'>;
  readonly #log: Log;
  readonly #closing = new Lifetime();
  /** How to have each waiter of this instance look again. */
  readonly #waiters = new Map<string, () => void>();

  constructor(store: SignalStore, history: Pick<RunHistory, 'recount'>, log: Log) {
    this.#store = store;
    this.#history = history;
    this.#log = log;
    store.onDelivered((id) => {
      for (const nudge of id === undefined ? this.#waiters.values() : [this.#waiters.get(id)]) nudge?.();
    });
  }

  async send(signal: OutgoingSignal, whileAway?: Cancellation): Promise<void> {
    await this.#deliver(signal, false, whileAway);
  }

  /** Says what became of the signal. */
  sendForPerson(signal: OutgoingSignal): Promise<SendResult> {
    return this.#deliver(signal, true);
  }

  async #deliver(
    { key, id, value, tenant }: OutgoingSignal,
    byPerson: boolean,
    whileAway?: Cancellation,
  ): Promise<SendResult> {
    const signal = {
      key: keyOf(key, tenant),
      tenant,
      id: digest(id === undefined ? ['value', equalityKey(value)] : id),
      value: stringifyJson(value),
      byPerson,
    };
    const result = await untilStored(() => this.#store.send(signal), whileAway);
    if (result.outcome === 'late') {
      this.#log.error({ runId: result.run, attention: true }, 'A signal came after its run had stopped waiting');
      await this.#history.recount();
    }
    return result;
  }

  async receive({
    runId,
    name,
    key,
    tenant,
    round,
    followsWrite,
    followsUndoable,
    isLasting,
    cancellation: own,
    onPending,
  }: SignalWait): Promise<Json> {
    const cancellation = eitherOf(own, this.#closing);
    const until = isLasting ? undefined : cancellation.deadline;
    const waiter = {
      id: digest([runId, name, key, round]),
      run: runId,
      round,
      followsUndoable,
      key: keyOf(key, tenant),
      label: key,
      until,
    };
    const value =
      (await this.#takeInTime(waiter, cancellation, onPending)) ??
      (await this.#giveUp(waiter, cancellation.reason as Failure, followsWrite));
    return parseOwnJson(value);
  }

  forgo({ runId, key, tenant, round }: ForgoneWait, whileAway?: Cancellation): Promise<void> {
    const id = digest([runId, key, round]);
    const waiter = { id, run: runId, round, followsUndoable: true, key: keyOf(key, tenant), label: key };
    return untilStored(() => this.#store.forgo(waiter), whileAway);
  }

  /** Ends the waits of runs that cannot be handed to another instance. */
  drain(): void {
    this.#closing.stop(new Failure('cancelled', 'The bridge stopped, and has no store in which the run could wait.'));
  }

  /** Undefined once `cancellation` has struck. */
  async #takeInTime(
    waiter: Waiter,
    cancellation: Cancellation,
    onPending: () => () => void,
  ): Promise<string | undefined> {
    let nudge = (): void => {};
    this.#waiters.set(waiter.id, () => nudge());
    const unsubscribe = cancellation.subscribe(() => nudge());
    try {
      for (;;) {
        const nudged = new Promise<void>((resolve) => {
          nudge = resolve;
        });
        const value = await untilStored(() => this.#store.take(waiter), cancellation).catch((error) => {
          if (!cancellation.reason) throw error;
        });
        if (value !== undefined || cancellation.reason) return value ?? undefined;
        const stopWaiting = onPending();
        await nudged;
        // A run that was put away just as it took its signal would never be woken.
        stopWaiting();
        if (cancellation.reason) return undefined;
      }
    } finally {
      unsubscribe();
      this.#waiters.delete(waiter.id);
    }
  }

  async #giveUp(waiter: Waiter, reason: Failure, followsWrite: boolean): Promise<string> {
    // A run that is put away or handed over keeps its place in line.
    if (reason.code === 'run_continues') throw reason;
    // However the wait ended, a person must learn if the write that it followed is answered after all.
    const mindsLateSignal = reason.code === 'timeout' || followsWrite;
    const value = await untilStored(() => this.#store.giveUp(waiter, mindsLateSignal), this.#closing);
    if (value === undefined) throw reason;
    return value;
  }
}

function keyOf(key: string, tenant: string | undefined): string {
  return digest(tenant === undefined ? key : [tenant, key]);
}

function digest(parts: unknown): string {
  return hash('sha256', JSON.stringify(parts), 'base64url');
}
