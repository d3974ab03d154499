import type { Cancellation } from '../../base/cancellation.ts';
import { filesIn } from '../../data/files/files-in.ts';
import type { Json } from '../../data/json.ts';
import type { Section, StepBranch } from '../branch.ts';
import { EarlyEnd } from '../halt.ts';
import type { Awaitable } from '../step-kind.ts';
import type { Fold, Result } from './entries.ts';
import { type Journal, never } from './journal.ts';
import { replayResult } from './reads.ts';
import { asJson, saveFailure } from './recordable.ts';
import type { Recorded } from './replay.ts';
import { generationFor, SettledWrite } from './writes.ts';

/** The step whose pass, round or whole action may be folded. */
export interface FoldOwner {
  readonly step: StepBranch;
  /** A digest of all that the step and its children read from outside it. */
  inputs(): string;
}

export interface FoldEvents {
  hasDoubts(section: Section): boolean;
  /** A fold is given in place of the steps that it stands for. */
  restored(section: Section, fold: Fold): void;
}

/** Puts one entry in place of all those of a finished section, so that a journal does not grow with its source. */
export class Folds {
  readonly #journal: Journal;
  readonly #events: FoldEvents;

  constructor(journal: Journal, events: FoldEvents) {
    this.#journal = journal;
    this.#events = events;
  }

  /** One pass of a loop. A pass that had no effects is simply run again. */
  async pass(section: Section, owner: FoldOwner, work: () => Awaitable<Json>): Promise<Json> {
    try {
      const recorded = this.#journal.replay?.take('fold', section.path);
      if (recorded) return await this.#restore(section, owner, recorded);
      const output = await work();
      if (section.positions.length > 0) this.#fold(section, owner, section.path, output);
      return output;
    } finally {
      section.close();
    }
  }

  /** A plugin's action. The journal cannot see what that asks of the world, so its outcome is always recorded. */
  async action(
    section: Section,
    owner: FoldOwner,
    cancellation: Cancellation,
    work: () => Promise<Json>,
  ): Promise<Json> {
    const journal = this.#journal;
    const { replay } = journal;
    const name = `${owner.step.path}#outcome`;
    try {
      const folded = replay?.take('fold', name);
      if (folded) return await this.#restore(section, owner, folded);
      const outcome = replay?.take('result', name);
      if (!replay?.hasEntriesUnder(section.path)) {
        if (outcome) return await replayResult(journal, section, outcome, asJson<Json>());
        await journal.hold({ name, isWait: false }, cancellation);
        return await this.#record(section, owner, name, work());
      }
      // It runs again, so that its writes and children are accounted for.
      const again = replay.duringPlugin(section.path, work());
      if (!outcome) return await this.#record(section, owner, name, again);
      await again.catch((thrown) => (endsStep(thrown) ? Promise.reject(thrown) : undefined));
      return await replayResult(journal, section, outcome, asJson<Json>());
    } finally {
      section.close();
    }
  }

  /** The last checkpoint of a step that works in rounds. `rounds` is the section that holds them all. */
  resume(rounds: Section, owner: FoldOwner): Promise<{ state: Json; round: number }> | undefined {
    const recorded = this.#journal.replay?.take('fold', `${owner.step.path}#checkpoint`);
    return (
      recorded && this.#restore(rounds, owner, recorded).then((state) => ({ state, round: recorded.entry.round ?? 0 }))
    );
  }

  checkpoint(rounds: Section, owner: FoldOwner, nextRound: number, state: () => Json): void {
    if (!rounds.isPinned && this.#fold(rounds, owner, `${owner.step.path}#checkpoint`, state(), nextRound))
      this.#journal.commitSoon();
  }

  async #record(section: Section, owner: FoldOwner, name: string, work: Promise<Json>): Promise<Json> {
    const journal = this.#journal;
    try {
      const output = await work.finally(journal.idleness.work());
      if (journal.stop) return never();
      const payload = asJson<Json>().save(output);
      if (!payload || !this.#fold(section, owner, name, output))
        journal.add<Result>(section, { kind: 'result', name, payload });
      return output;
    } catch (thrown) {
      if (journal.stop) return never();
      if (!endsStep(thrown)) journal.add<Result>(section, { kind: 'result', name, ...saveFailure(thrown, asJson()) });
      throw thrown;
    }
  }

  /** False if the section must stay as it is: a compensation or a person may yet need its entries. */
  #fold(section: Section, owner: FoldOwner, name: string, value: Json, round?: number): boolean {
    const journal = this.#journal;
    if (journal.stop || section.isPinned || this.#events.hasDoubts(section)) return false;
    // A fold cannot hold a file, and the entries that it would replace can give that file again.
    if (filesIn(value).length > 0) return false;
    for (const position of section.positions.splice(0)) journal.writer.drop(position);
    const written = [...section.written];
    const inputs = written.length > 0 ? owner.inputs() : undefined;
    const generation = generationFor(journal, owner.step);
    const facts = { written, partial: [...section.partial], inputs, generation, round };
    journal.add<Fold>(section, { kind: 'fold', name, ...facts, payload: { value } });
    return true;
  }

  async #restore(section: Section, owner: FoldOwner, recorded: Recorded<Fold>): Promise<Json> {
    const journal = this.#journal;
    const fold = recorded.entry;
    const mayDiffer = fold.inputs !== undefined && journal.replay?.isEarlier(fold) && !journal.isUndoing;
    if (mayDiffer && fold.inputs !== owner.inputs()) return journal.misfit(fold.written[0]);
    journal.adopt(section, fold);
    await journal.replay?.turn(fold);
    this.#events.restored(section, fold);
    return journal.payloadOf(recorded)?.value ?? null;
  }
}

/** These come from the plugin's children or writes, which give them again on a replay. */
function endsStep(thrown: unknown): boolean {
  return thrown instanceof EarlyEnd || thrown instanceof SettledWrite;
}
