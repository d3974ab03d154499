import { requestNeverFits } from '../../base/call-memory.ts';
import type { Cancellation } from '../../base/cancellation.ts';
import { systemClock } from '../../base/clock.ts';
import { ALLOWANCE, type MemoryAccount, MemoryBudget, type Standing, safeMemory } from '../../base/memory-budget.ts';
import type { TempSpace } from '../../base/temp-file.ts';
import type { Meter } from '../../data/memory-cost.ts';
import { Failure } from '../../failure/failure.ts';
import type { Effects } from '../effects/effects.ts';
import type { Ports } from '../ports/ports.ts';
import { RunFiles } from './run-files.ts';

/** Upstreams commonly close a connection that has not been read for a minute. */
const LONGEST_WAIT = 20_000;
/** The longest that `takeOwed` waits while a caller is waiting for the run. */
const LONGEST_ATTENDED_WAIT = 2000;
/** The answer to a write does not wait at all unless it is larger. */
const ORDINARY_ANSWER = 2 ** 20;

const UNBOUNDED = new MemoryBudget(Number.POSITIVE_INFINITY);

/** One run's part of `limits.memory`, and what becomes of the run when there is none left. */
export class RunMemory {
  readonly account: MemoryAccount;
  readonly #effects: Effects;
  readonly #isUnattended: boolean;
  /** `takeOwed` has waited in vain once and then taken the memory anyway, so later pieces of a reply do not wait. */
  #hasInsisted = false;
  readonly #temp: TempSpace | undefined;
  #files: RunFiles | undefined;

  constructor(
    { memory, temp }: Pick<Ports, 'memory' | 'temp'>,
    runId: string,
    effects: Effects,
    isUnattended: boolean,
  ) {
    this.account = (memory ?? UNBOUNDED).open(runId);
    this.#temp = temp;
    this.#effects = effects;
    this.#isUnattended = isUnattended;
  }

  /** What it keeps on disk instead of in memory. */
  get files(): RunFiles | undefined {
    this.#files ??= this.#temp && new RunFiles(this.#temp, this.#effects.journal);
    return this.#files;
  }

  close(): void {
    this.account.close();
    this.#files?.close();
  }

  /** For a read. A caller's run that has not written is refused; any other waits. */
  take(bytes: number, cancellation: Cancellation): Promise<void> | undefined {
    const { account } = this;
    if (account.held + bytes <= ALLOWANCE) return void account.add(bytes);
    if (account.held + bytes > account.budget.limit) throw this.#neverFits(bytes);
    const standing = this.#standing;
    if (account.hasRoom(bytes, standing)) return void account.add(bytes);
    if (standing === 'caller') throw account.budget.shortage();
    return this.#wait(bytes, standing, cancellation, false);
  }

  /** For a rollback or the answer to a write, of which `total` is wanted by now. Only one that could end the process is refused. */
  takeOwed(bytes: number, total: number, cancellation: Cancellation): Promise<void> | undefined {
    const { account } = this;
    if (total <= ORDINARY_ANSWER) return void account.add(bytes);
    if (total > account.budget.limit && total > safeMemory()) throw this.#neverFits(total);
    if (this.#hasInsisted || account.hasRoom(bytes, 'written')) return void account.add(bytes);
    return this.#wait(bytes, 'written', cancellation, true);
  }

  /** For parsing the run's own request. */
  forRequest(cancellation: Cancellation): Meter {
    const { account } = this;
    return {
      take: (bytes) => {
        if (account.held + bytes > Math.max(ALLOWANCE, account.budget.limit)) throw requestNeverFits(account.budget);
        return this.take(bytes, cancellation);
      },
      give: (bytes) => account.add(-bytes),
    };
  }

  get #standing(): Standing {
    const { wrote, hasBegunWriting, journal } = this.#effects;
    if (wrote || hasBegunWriting) return 'written';
    // A replay must come out as the run did the first time.
    return this.#isUnattended || journal?.replaying ? 'background' : 'caller';
  }

  #wait(bytes: number, standing: Standing, cancellation: Cancellation, isOwed: boolean): Promise<void> {
    const { account } = this;
    const { clock, journal } = this.#effects;
    const longest = isOwed && !this.#isUnattended ? LONGEST_ATTENDED_WAIT : LONGEST_WAIT;
    // Most of the step's time is left for reading the reply.
    const patience = Math.max(0, Math.min(longest, (cancellation.deadline - clock.now()) / 4));
    return new Promise((resolve, reject) => {
      const end = (): void => {
        leave();
        unsubscribe();
        stopTimer();
      };
      const granted = (): void => {
        end();
        resolve();
      };
      const insist = (): void => {
        this.#hasInsisted = true;
        account.add(bytes);
        granted();
      };
      const cancel = (reason: Failure): void => {
        end();
        reject(reason);
      };
      // Back in the queue, a run holds nothing, and its timeouts do not count.
      const handBack = (): void => void (journal?.store.mayBeStored && journal.pause());
      const leave = account.budget.enqueue({ account, bytes, standing, granted });
      const stopTimer = systemClock.after(patience, isOwed ? insist : handBack, 'limit');
      const unsubscribe = isOwed ? () => {} : cancellation.subscribe(cancel);
      if (cancellation.reason && !isOwed) cancel(cancellation.reason);
    });
  }

  #neverFits(bytes: number): Failure {
    const { setting, limit } = this.account.budget;
    return new Failure(
      'upstream_too_large',
      bytes > limit / 2
        ? `The upstream's reply would take more than all of ${setting} to read.`
        : `The run's upstream data would take more than all of ${setting}. With perBatch, only one page or one batchSize of rows is kept.`,
    );
  }
}
