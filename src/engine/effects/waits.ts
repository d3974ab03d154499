import { type Cancellation, sleep } from '../../base/cancellation.ts';
import type { Clock } from '../../base/clock.ts';
import type { Json } from '../../data/json.ts';
import type { Branch } from '../branch.ts';
import { type Journal, never } from '../journal/journal.ts';
import type { JournalledReads } from '../journal/reads.ts';
import { asJson } from '../journal/recordable.ts';
import type { Signals, SignalWait } from '../ports/signals.ts';
import type { TurnTaking, TurnWait } from '../ports/turns.ts';
import type { WorkTime } from './work-time.ts';

/** A wait this long is worth a commit of its own, so that a crash does not start it again. */
const WORTH_A_COMMIT = 2000;

/** The effects in which a run does nothing: sleeps, the pauses between attempts, and waits for a signal or a turn. */
export class Waits {
  /** Set for a run that can `await`. */
  workTime: WorkTime | undefined;
  readonly #clock: Clock;
  readonly #recorded: { journal: Journal; reads: JournalledReads } | undefined;

  constructor(clock: Clock, journal: Journal | undefined, reads: JournalledReads | undefined) {
    this.#clock = clock;
    this.#recorded = journal && reads && { journal, reads };
  }

  async sleep(branch: Branch, milliseconds: number, cancellation: Cancellation): Promise<void> {
    if (!this.#recorded) return sleep(milliseconds, this.#clock, cancellation);
    const { journal, reads } = this.#recorded;
    // By the time of day, so that a wait neither starts again nor grows while no instance runs.
    const due = reads.recall(branch, `${branch.path}#due`, () => this.#clock.now() + milliseconds);
    const perform = (): Promise<void> => this.#sleepUntil(due, cancellation, journal);
    return reads.observe({ branch, name: branch.nextName('r'), cancellation, how: asJson(), perform, isWait: true });
  }

  /** Within the branch's current effect: waits before the attempt after the `made`th. */
  beforeAttempt(branch: Branch, made: number, milliseconds: number, cancellation: Cancellation): Promise<void> {
    if (!this.#recorded || milliseconds < WORTH_A_COMMIT) return sleep(milliseconds, this.#clock, cancellation);
    const { journal, reads } = this.#recorded;
    const due = this.#clock.now() + milliseconds;
    reads.recall(branch, attemptsName(branch), () => [made, due]);
    return this.#sleepUntil(due, cancellation, journal);
  }

  /** If the current effect was left between two attempts: waits out the rest of that, and gives how many it had made. */
  resumeAttempts(branch: Branch, cancellation: Cancellation): Promise<number> | undefined {
    if (!this.#recorded?.journal.replay) return undefined;
    const { journal, reads } = this.#recorded;
    const last = reads.recallAll(branch, attemptsName(branch)).at(-1) as [made: number, due: number] | undefined;
    return last && this.#sleepUntil(last[1], cancellation, journal).then(() => last[0]);
  }

  async receive(
    branch: Branch,
    signals: Signals,
    wait: Omit<SignalWait, 'name' | 'round' | 'isLasting' | 'onPending'>,
    onAwait: () => void,
  ): Promise<Json> {
    const { journal, reads } = this.#recorded ?? {};
    const name = branch.nextName('r');
    const round = this.#round;
    const perform = async (): Promise<Json> => {
      let stopWaiting: (() => void) | undefined;
      const onPending = (): (() => void) => {
        if (!stopWaiting) onAwait();
        stopWaiting = journal?.idleness.wait(wait.cancellation.deadline) ?? (() => {});
        return stopWaiting;
      };
      this.workTime?.hold();
      try {
        // The run must come back with the same key, or the signal that it is given now would be lost.
        await journal?.writer.commit();
        return await signals.receive({ ...wait, name, round, isLasting: journal !== undefined, onPending });
      } finally {
        stopWaiting?.();
        this.workTime?.release();
      }
    };
    // Even if it is cancelled, it has a place in line to give up.
    return reads
      ? reads.observe({ branch, name, how: asJson(() => [wait.key]), perform, isWait: true, isTaken: true })
      : perform();
  }

  /** Has these keys remembered, so that a signal about a write which is now undone confirms no later one. */
  async forgo(signals: Signals, runId: string, keys: readonly string[]): Promise<void> {
    const journal = this.#recorded?.journal;
    const noting = Promise.allSettled(
      keys.map((key) => signals.forgo({ runId, key, round: this.#round }, journal?.stopping)),
    );
    await (journal?.during(noting) ?? noting);
    if (journal?.stop) await never();
  }

  /** With `isPatient`, the wait does not count towards the run's default timeout. */
  async takeTurn(
    branch: Branch,
    turns: TurnTaking | undefined,
    wait: Omit<TurnWait, 'onPending'>,
    isPatient: boolean,
  ): Promise<void> {
    if (!this.#recorded || !turns) return;
    const { journal, reads } = this.#recorded;
    const workTime = isPatient ? this.workTime : undefined;
    const perform = async (): Promise<void> => {
      let stopWaiting: (() => void) | undefined;
      const onPending = (): (() => void) => {
        stopWaiting = journal.idleness.wait(wait.cancellation.deadline);
        return stopWaiting;
      };
      workTime?.hold();
      try {
        // The store tells by a run's row whether it still needs its turn.
        await journal.writer.commit();
        await turns.take({ ...wait, onPending });
      } finally {
        stopWaiting?.();
        workTime?.release();
      }
    };
    const name = branch.nextName('r');
    return reads.observe({ branch, name, how: asJson(() => [wait.key]), perform, isWait: true });
  }

  get #round(): number {
    return this.#recorded?.journal.replay?.revision?.signalsSince ?? 0;
  }

  #sleepUntil(due: number, cancellation: Cancellation, journal: Journal): Promise<void> {
    const left = Math.max(0, due - this.#clock.now());
    if (left >= WORTH_A_COMMIT) journal.commitSoon();
    return sleep(left, this.#clock, cancellation).finally(journal.idleness.wait(Math.min(due, cancellation.deadline)));
  }
}

function attemptsName(branch: Branch): string {
  return `${branch.path}#attempts ${branch.effectCount}`;
}
