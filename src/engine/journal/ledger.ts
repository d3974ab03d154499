import type { UnsettledWrite, WriteAccount } from '../trace.ts';
import type { Entry, Fold, Intent, Result, Verdict } from './entries.ts';
import { isWholeCompensation, passesOf, pathsAround, undoneBy } from './names.ts';

/** Upstreams commonly remember an idempotency key for a day. */
const KEY_LIFE = 24 * 3_600_000;

export interface LedgerWrite {
  readonly intent: Intent;
  readonly result: Result | undefined;
  readonly verdict: Verdict | undefined;
  readonly state: 'stands' | 'undone' | 'failed' | 'uncertain';
  readonly isCompensation: boolean;
}

/** What a journal says of its run's writes. */
export class Ledger {
  readonly writes: LedgerWrite[] = [];
  /** The folds whose writes stand. */
  readonly folds: Fold[] = [];
  readonly #undone = new Set<string>();

  constructor(entries: Iterable<Entry>) {
    const intents: Intent[] = [];
    const folds: Fold[] = [];
    const results = new Map<number | undefined, Result>();
    const verdicts = new Map<number, Verdict>();
    for (const entry of entries) {
      if (entry.kind === 'intent') intents.push(entry);
      else if (entry.kind === 'result') results.set(entry.intent, entry);
      else if (entry.kind === 'verdict') verdicts.set(entry.intent, entry);
      else if (entry.kind === 'undone') this.#undone.add(entry.name);
      else if (entry.kind === 'fold' && entry.written.length > 0) folds.push(entry);
    }
    // The run had gone on from these compensations by the time that a person vouched for them.
    for (const { name, happened, byPerson } of verdicts.values()) {
      if (happened && byPerson && isWholeCompensation(name)) this.#undone.add(undoneBy(name) as string);
    }
    this.folds = folds.filter(({ name }) => !this.isUndone(name) && undoneBy(name) === undefined);
    for (const intent of intents) {
      const result = results.get(intent.position);
      const verdict = verdicts.get(intent.position);
      const made = stateOf(result, verdict);
      const state = made === 'stands' && this.isUndone(intent.name) ? 'undone' : made;
      this.writes.push({ intent, result, verdict, state, isCompensation: undoneBy(intent.name) !== undefined });
    }
  }

  /** Writes that were made and not undone. A compensation's own do not count. */
  get standing(): LedgerWrite[] {
    return this.writes.filter(({ state, isCompensation }) => state === 'stands' && !isCompensation);
  }

  get uncertain(): LedgerWrite[] {
    return this.writes.filter(({ state }) => state === 'uncertain');
  }

  get writtenSteps(): string[] {
    const folded = this.folds.flatMap((fold) => fold.written);
    return [...new Set([...this.standing.map(({ intent }) => intent.step), ...folded])];
  }

  get uncertainSteps(): string[] {
    return [...new Set(this.uncertain.map(({ intent }) => intent.step))];
  }

  get account(): WriteAccount {
    return accountOf(
      this.writtenSteps,
      this.uncertain.map(({ intent }) => unsettledOf(intent)),
    );
  }

  /** A write counts as failed, though the upstream answered it with a success. */
  get hasAnswered(): boolean {
    return this.writes.some(
      ({ state, result, intent }) => state === 'failed' && wasAnswered(result) && !this.isUndone(intent.name),
    );
  }

  /** Digests of the author's keys that stand for a write which was undone, or for its compensation. */
  get spentKeys(): string[] {
    return this.writes.flatMap(({ state, intent }) => (state === 'undone' && intent.key) || []);
  }

  /** Whether a compensation has undone the step that an entry belongs to, or one around it. */
  isUndone(name: string): boolean {
    return this.#undone.size > 0 && [...pathsAround(name)].some((path) => this.#undone.has(path));
  }
}

/** Whether an uncertain write may be sent again at the time `now`. */
export function mayRepeat(
  { intent, result }: Pick<LedgerWrite, 'intent' | 'result'>,
  now: number,
  resumeWithin: number,
): boolean {
  if (intent.repeat === 'afterCrash') return result === undefined;
  return intent.repeat === 'always' && now - intent.wall <= Math.max(resumeWithin, KEY_LIFE);
}

export function wasAnswered(result: Result | undefined): boolean {
  return result?.failure?.harmless === true && (result.failure.upstreamStatus ?? 500) < 300;
}

/** `name` is any path that leads to the write. */
export function unsettledOf({ step, name }: Pick<Intent, 'step' | 'name'>): UnsettledWrite {
  const passes = passesOf(name);
  return { step, pass: passes.length > 1 ? passes : passes[0] };
}

export function accountOf(written: string[], unsettled: UnsettledWrite[]): WriteAccount {
  const uncertain = unsettled.length > 0 ? [...new Set(unsettled.map(({ step }) => step))] : undefined;
  return { written: written.length > 0 ? written : undefined, uncertain, unsettled: uncertain && unsettled };
}

function stateOf(result: Result | undefined, verdict: Verdict | undefined): LedgerWrite['state'] {
  if (verdict) return verdict.happened ? 'stands' : 'failed';
  if (!result) return 'uncertain';
  if (!result.failure) return 'stands';
  return result.failure.harmless ? 'failed' : 'uncertain';
}
