import { hash } from 'node:crypto';
import { type Cancellation, untilCancelled } from '../../base/cancellation.ts';
import type { Json } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import { type Branch, StepBranch, UndoBranch } from '../branch.ts';
import type { WriteGate } from '../ports/upstream.ts';
import type { Intent, Result, Verdict } from './entries.ts';
import { type Journal, never, runContinues } from './journal.ts';
import { mayRepeat } from './ledger.ts';
import { replayResult } from './reads.ts';
import { type RequestParts, saveFailure, type WriteTerms } from './recordable.ts';
import type { RecordedWrite } from './replay.ts';

/** Thrown through a step's action when a person has said what its write gave. The step completes with that. */
export class SettledWrite {
  readonly output: Json;

  constructor(output: Json) {
    this.output = output;
  }
}

/** One write of a journalled run, from its intent to its result. It is also the gate that the write must pass. */
export class JournalledWrite<T> implements WriteGate {
  /** It was in flight when the run was cut off. */
  mayHaveArrived = false;
  /** A person's word on a failure that the run has gone on from: the output if the write happened, or else false. */
  lateVerdict: { output: Json } | false | undefined;
  readonly #journal: Journal;
  readonly #step: StepBranch;
  readonly #branch: Branch;
  readonly #name: string;
  readonly #terms: WriteTerms<T>;
  readonly #request: string | undefined;
  #intent: Intent | undefined;
  #committed: Promise<void> | undefined;
  #hasVerdict = false;

  /** `branch` is the step's, or that of its current round. */
  constructor(journal: Journal, step: StepBranch, branch: Branch, terms: WriteTerms<T>) {
    this.#journal = journal;
    this.#step = step;
    this.#branch = branch;
    this.#name = branch.nextName('w');
    this.#terms = terms;
    this.#request = terms.request && journal.digest(terms.request());
  }

  get isOpen(): boolean {
    return this.#journal.store.holdsLease && this.#journal.stop?.kind !== 'lost';
  }

  async pass(): Promise<void> {
    const journal = this.#journal;
    if (journal.stop) throw runContinues().with({ harmless: true });
    this.#intent ??= this.#addIntent();
    this.#committed ??= journal.writer.commit();
    try {
      await this.#committed;
      if (!journal.store.holdsLease) await journal.store.renewLease();
    } catch {
      if (!journal.stop) journal.lose();
      throw runContinues().with({ harmless: true });
    }
  }

  /** Gives the recorded result, or else sends the write. */
  run(whileQueued: Cancellation, send: () => Promise<T>): Promise<T> {
    const journal = this.#journal;
    const name = this.#name;
    const earlier = journal.replay?.peek('intent', name)?.entry;
    if (earlier && earlier.request !== this.#request && !journal.isUndoing) return journal.misfit(earlier.step);
    const recorded = journal.replay?.takeWrite(name);
    if (recorded) return this.#replay(recorded, whileQueued, send);
    const held = journal.hold({ name, isWait: false }, whileQueued);
    return held ? held.then(() => this.#send(whileQueued, send)) : this.#send(whileQueued, send);
  }

  /** A `catch` entry has found out what became of it. */
  settle(happened: boolean): void {
    if (!this.#intent || this.#hasVerdict || this.#journal.stop) return;
    const draft = { kind: 'verdict', name: this.#name, intent: this.#intent.position, happened } as const;
    this.#journal.add<Verdict>(this.#branch, draft);
  }

  async #replay(
    { intent, result, verdict }: RecordedWrite,
    whileQueued: Cancellation,
    send: () => Promise<T>,
  ): Promise<T> {
    const journal = this.#journal;
    this.#intent = intent;
    this.#hasVerdict = verdict !== undefined;
    this.#pinIfKeyed();
    journal.adopt(this.#branch, intent);
    if (verdict) journal.adopt(this.#branch, verdict.entry);
    if (verdict?.entry.byPerson)
      this.lateVerdict = verdict.entry.happened && { output: journal.payloadOf(verdict)?.value ?? null };
    if (result?.entry.settled) {
      journal.adopt(this.#branch, result.entry);
      await journal.replay?.turn(result.entry);
      throw new SettledWrite(journal.payloadOf(result)?.value ?? null);
    }
    if (result) return replayResult(journal, this.#branch, result, this.#terms);

    const { clock, resumeWithin } = journal.settings;
    const isRepeatable = mayRepeat({ intent, result }, clock.now(), resumeWithin);
    const detail = `The run was cut off during the write of "${intent.step}", which may not be sent twice.`;
    const obstacle = isRepeatable || this.#step.isUncertaintyCaught ? undefined : detail;
    if (obstacle && !journal.replaying) return journal.interrupt(obstacle);
    await journal.hold({ name: this.#name, isWait: this.#terms.isWait ?? false, obstacle });
    this.mayHaveArrived = true;
    return isRepeatable ? this.#send(whileQueued, send) : this.#fail(new Failure('interrupted', detail));
  }

  async #send(whileQueued: Cancellation, send: () => Promise<T>): Promise<T> {
    const journal = this.#journal;
    const ended = journal.writeBegins(this.#terms.repeat !== 'never');
    let stopWaiting: (() => void) | undefined;
    try {
      if (!this.mayHaveArrived) this.#refuseSpentKey();
      if (!this.#terms.passesGate) await this.#passUnlessCancelled(whileQueued);
      if (this.#terms.isWait) stopWaiting = journal.idleness.wait(whileQueued.deadline);
      const result = await send();
      // A port that is canned, or a plugin's own, may never have passed the gate.
      this.#intent ??= this.#addIntent();
      this.#record({ payload: this.#terms.save(result) });
      return result;
    } catch (thrown) {
      return this.#fail(thrown);
    } finally {
      stopWaiting?.();
      ended();
    }
  }

  #passUnlessCancelled(whileQueued: Cancellation): Promise<void> {
    if (this.mayHaveArrived) return this.pass();
    return untilCancelled(this.pass(), whileQueued).catch((reason: Failure) =>
      Promise.reject(reason.with({ harmless: true })),
    );
  }

  #fail(thrown: unknown): Promise<never> {
    const journal = this.#journal;
    const { code, facts } = Failure.from(thrown);
    if (code === 'run_continues') journal.pause();
    if (journal.stop && (code === 'run_continues' || code === 'timeout')) {
      // The write did not fail: it was given up, and whoever goes on with the run sends it.
      if (this.#intent && facts.harmless && !this.mayHaveArrived) journal.writer.drop(this.#intent.position);
      return never();
    }
    this.#intent ??= this.#addIntent();
    this.#record(saveFailure(thrown, this.#terms));
    return Promise.reject(thrown);
  }

  #record({ failure, payload }: Pick<Result, 'payload' | 'failure'>): void {
    const draft = { kind: 'result', name: this.#name, intent: this.#intent?.position, failure, payload } as const;
    this.#journal.add<Result>(this.#branch, draft);
    this.#journal.commitSoon();
  }

  #addIntent(): Intent {
    const { repeat, key, request } = this.#terms;
    this.#pinIfKeyed();
    return this.#journal.add<Intent>(this.#branch, {
      kind: 'intent',
      name: this.#name,
      step: this.#step.node.id,
      request: this.#request,
      repeat,
      generation: generationFor(this.#journal, this.#step, request),
      key: key === undefined ? undefined : this.#keyDigest(key),
      undoable: this.#step.cover ? true : undefined,
    });
  }

  /** A fold would forget the author's key, which must be known if the write is ever undone. */
  #pinIfKeyed(): void {
    if (this.#terms.key === undefined) return;
    const mayBeSpent = (branch: Branch): boolean =>
      branch instanceof UndoBranch || (branch instanceof StepBranch && branch.node.settings.compensate !== undefined);
    if ([...this.#branch.outwards()].some(mayBeSpent)) this.#branch.pin();
  }

  #refuseSpentKey(): void {
    const { key } = this.#terms;
    if (key === undefined || !this.#journal.replay?.revision?.spentKeys.includes(this.#keyDigest(key))) return;
    const detail =
      'An earlier attempt made this write under the same idempotency key, and undid it. The upstream would answer for that one.';
    throw new Failure('idempotency_key_reused', detail, { harmless: true });
  }

  #keyDigest(key: string): string {
    return hash('sha256', `${this.#step.node.id} ${key}`, 'base64url');
  }
}

/**
 * What a step's derived keys are made from. A step that has a write in the journal keeps the generation of that write.
 * Any other takes the run's, which is new after each rerun.
 */
export function generationFor(journal: Journal, step: StepBranch, request?: () => RequestParts): number {
  const { replay } = journal;
  if (!replay?.revision) return 0;
  const answered = replay.revision.answered.filter((write) => write.step === step.path);
  const digest = answered.length > 0 && request ? journal.digest(request()) : undefined;
  const same = answered.findLast((write) => write.request === digest);
  return replay.generationOf(step.path) ?? same?.generation ?? journal.generation;
}
