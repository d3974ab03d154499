import { untilCancelled } from '../../base/cancellation.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import { Failure } from '../../failure/failure.ts';
import { EndedRun } from '../../runs/ended-run.ts';
import type { FoundRun } from '../../runs/journalled-runs.ts';
import { hasEnded } from '../../store/runs/run-store.ts';
import type { Delivery } from './delivery.ts';
import { letterOrigin, requestAfter } from './message-identity.ts';
import { endOf, isWorthRepeating, type MessageEnd, refused } from './message-outcome.ts';
import { type MessageRunParts, MessageRuns } from './message-runs.ts';
import { isReserved } from './reserved-run.ts';

/** Sees the run of a message through its attempts, on whichever instances they run. */
export class JournalledMessages {
  readonly #parts: MessageRunParts;
  readonly #runs: MessageRuns;

  constructor(config: TriggerConfig, parts: MessageRunParts) {
    this.#parts = parts;
    this.#runs = new MessageRuns(config, parts);
  }

  /** Starts the message's run or finds it, and waits for its end. Safe to call again if it rejects with `unavailable`. */
  async see(delivery: Delivery): Promise<MessageEnd> {
    const { store, settings } = this.#parts;
    const { message, waiting } = delivery;
    for (;;) {
      const early = delivery.runId === undefined ? await this.#runs.find(delivery) : undefined;
      if (early) return early;
      const found = await this.#untilEnded(delivery, delivery.runId as string);
      if (!found && waiting.reason) return 'postponed';
      if (!found) {
        // A run that may have been stored turns out not to be.
        delivery.runId = undefined;
        continue;
      }
      // No broker holds a message for days. From here on the stored run stands for it.
      if (found.run.state === 'waiting') return this.#runs.conclude(delivery, 'completed');
      if (isReserved(found.run)) {
        if (await this.#runs.startReserved(delivery, found.run)) continue;
        return 'postponed';
      }
      const ended = await EndedRun.read(found, store, settings);
      const end = endOf(ended);
      if (typeof end === 'string') return this.#runs.conclude(delivery, end);
      const { attempt } = found.run;
      const attempts = attempt - (delivery.afterAttempt ?? letterOrigin(message)?.attempt ?? 0);
      const isOwedAttempt = delivery.afterAttempt === attempt;
      if (!isOwedAttempt && (ended.leavesWrites || !(await delivery.mayTryAgain(end, attempts))))
        return waiting.reason && !ended.leavesWrites && isWorthRepeating(end)
          ? 'postponed'
          : this.#runs.conclude(delivery, end);
      const refusal = await this.#tryAgain(ended, delivery);
      if (refusal) return refused(end, refusal.message);
    }
  }

  /** Says what becomes of a message with no id, so that its next delivery, or its twin's, is known for what it is. */
  async noteEnd({ runId, message }: Delivery, isAcknowledged: boolean): Promise<void> {
    if (runId !== undefined && message.id === undefined)
      await this.#parts.store.endDelivery(runId, isAcknowledged ? 'settled' : 'open');
  }

  async #untilEnded({ started, message, waiting, footprint }: Delivery, runId: string): Promise<FoundRun | undefined> {
    const { journalled, store } = this.#parts;
    const found = await journalled.untilEnded(runId, waiting, footprint.awaits);
    if (found || !started || !waiting.reason) return found;
    // The bridge is stopping, but a run that cannot be handed over, or is in its last write, still ends here.
    await (message.channel ? untilCancelled(started, message.channel).catch(() => {}) : started);
    const last = await store.get(runId);
    return last && hasEnded(last.run.state) ? last : undefined;
  }

  /** Gives the reason if the run cannot go on without a person. */
  async #tryAgain(ended: EndedRun, delivery: Delivery): Promise<Failure | undefined> {
    const { id, revision } = ended.run;
    const request = requestAfter(delivery.message, ended.run);
    try {
      if (!ended.leavesWrites) await this.#runs.startAfresh(delivery, ended, request);
      // A rerun keeps its version of the workflow, which the queue knows how to find.
      else await this.#parts.store.requeue(id, revision, { ...ended.rerun().change, request }, Number.MAX_SAFE_INTEGER);
    } catch (error) {
      if (Failure.from(error).code !== 'conflict') throw error;
      return Failure.from(error);
    }
    return undefined;
  }
}
