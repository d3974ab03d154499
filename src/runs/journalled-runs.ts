import { backoff } from '../base/backoff.ts';
import { type Cancellation, untilCancelled } from '../base/cancellation.ts';
import { derivedId } from '../base/derived-id.ts';
import { Roster } from '../base/roster.ts';
import { pause } from '../base/waiting.ts';
import type { Workflow } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import { type Claim, hasEnded, type NewRun, type StoredRun } from '../store/runs/run-store.ts';
import { JournalledRun, type JournalledRunParts, type StartOptions } from './journalled-run.ts';
import type { RunInput } from './run-input.ts';

export interface FoundRun {
  run: StoredRun;
  result: string | undefined;
}

export const NO_CHANGE = { add: [], drop: [] };
/** How often a run on another instance is looked at. */
const LOOKS = { first: 20, longest: 250 };

/** The journalled runs that this instance has in hand. */
export class JournalledRuns {
  readonly #parts: JournalledRunParts;
  /** An instance that lost a run can claim it again while its last write there is still ending. */
  readonly #inHand = new Roster<JournalledRun>();
  #leaving: 'none' | 'unattended' | 'all' = 'none';

  constructor(parts: JournalledRunParts) {
    this.#parts = parts;
  }

  /** Throws `overloaded`, and then leaves the claim as it is. */
  start(claim: Claim, workflow: Workflow, input: RunInput, options: StartOptions): JournalledRun {
    const run = new JournalledRun(claim, workflow, input, options, this.#parts);
    void run.done.then(this.#inHand.add(run));
    if (this.#mustLeave(run)) run.handOver(this.#leaving === 'all');
    return run;
  }

  /** As `start` for a run that is stored, but it leaves the run to the queue if there is no room for it here. */
  startOrQueue(claim: Claim, workflow: Workflow, input: RunInput, options: StartOptions): JournalledRun | undefined {
    // A further attempt keeps the signals that were taken, and all before them. The queue gets it its turns back first.
    if (options.takesTurns && options.awaits && claim.hasJournal && !options.isQueued) return void giveBack(claim);
    try {
      return this.start(claim, workflow, input, options);
    } catch (error) {
      // The queue also ends a run whose tenant has just been erased.
      if (!['overloaded', 'forbidden'].includes(Failure.from(error).code)) throw error;
      giveBack(claim);
      return undefined;
    }
  }

  /**
   * Stores a run from `RunStore.begin` before its first step, so that a repeat of it finds it. `taken`: its id or key is
   * another run's. `queued`: the store did not answer, and the run goes to the queue if it turns out to be stored.
   */
  storeFirst(claim: Claim): Promise<'stored' | 'taken' | 'queued'> {
    return new Promise((resolve, reject) => {
      let hasStalled = false;
      const stalled = (): void => {
        hasStalled = true;
        resolve('queued');
      };
      claim.listen({ stalled, cancelled() {}, lost() {} });
      claim.commit(NO_CHANGE).then(
        () => (hasStalled ? giveBack(claim) : resolve('stored')),
        (error: Failure) =>
          error.code === 'conflict' ? resolve('taken') : claim.mayBeStored ? resolve('queued') : reject(error),
      );
    });
  }

  /**
   * Waits for a run to end, on whichever instance, or with `orWaiting` to be put away. Undefined if `cancellation` strikes
   * first, or the run is gone.
   */
  async untilEnded(id: string, cancellation: Cancellation, orWaiting = false): Promise<FoundRun | undefined> {
    for (let looks = 1; !cancellation.reason; looks++) {
      const here = this.#inHand.members().find(({ handle }) => handle.trace.id === id);
      if (here) await untilCancelled(here.done, cancellation).catch(() => {});
      const found = await this.#parts.store.get(id).catch(() => 'unknown' as const);
      if (found !== 'unknown' && (!found || hasEnded(found.run.state) || (orWaiting && found.run.state === 'waiting')))
        return found;
      await pause(backoff(looks, LOOKS), cancellation);
    }
    return undefined;
  }

  /** From now on, hands over the runs that nobody waits for, or all of them. */
  handOver(which: 'unattended' | 'all'): void {
    this.#leaving = which;
    for (const run of this.#inHand.members()) if (this.#mustLeave(run)) run.handOver(this.#leaving === 'all');
  }

  async idle(): Promise<void> {
    while (this.#inHand.size > 0) await Promise.all(this.#inHand.members().map(({ done }) => done));
  }

  #mustLeave(run: JournalledRun): boolean {
    return this.#leaving === 'all' || (this.#leaving === 'unattended' && !run.isAwaited);
  }
}

export function newRun(
  id: string,
  { name, version }: Workflow,
  { caller, tenant, taskToDomain }: RunInput,
  background: boolean,
): NewRun {
  return {
    id,
    workflow: name,
    version,
    caller: caller.name,
    owner: caller.id,
    tenant,
    // A tenant whose host hangs then fills only its own lane.
    lane: tenant === undefined ? laneOf(name, taskToDomain) : derivedId([name, taskToDomain ?? {}, tenant]),
    background,
  };
}

const plainLanes = new Map<string, string>();

/** Runs of one workflow for different domains wait on different workers. */
function laneOf(workflow: string, taskToDomain: RunInput['taskToDomain']): string {
  if (taskToDomain) return derivedId([workflow, taskToDomain]);
  if (!plainLanes.has(workflow)) plainLanes.set(workflow, derivedId([workflow, {}]));
  return plainLanes.get(workflow) as string;
}

/** A claim that is lost is back in the queue already. */
function giveBack(claim: Claim): void {
  claim.release(NO_CHANGE).catch(() => {});
}
