import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { formatSize } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';

/** Who wants memory: a run whose caller waits, a background run, or a run that has written and so must finish. */
export type Standing = 'caller' | 'background' | 'written';

/** How full the budget may get for each. The more urgent ones can still use what the others must leave free. */
const SHARES: Record<Standing, number> = { background: 1 / 2, caller: 3 / 4, written: 1 };
/** One large account may go past its share, up to this. Otherwise a large body would fit only an empty budget. */
const LARGEST_HOLDER_SHARE = 7 / 8;
/** A caller that needs no more than this share may use the last of the budget. */
const MODEST_SHARE = 1 / 256;
/** If all other accounts together hold no more than this share, waiting for them would gain little. */
const NEGLIGIBLE_SHARE = 1 / 8;
/** Each account has this much uncounted, so small calls are never held up. `limits.runsInFlight` bounds their sum. */
export const ALLOWANCE = 32 * 1024;

const MEBIBYTE = 2 ** 20;

/** Leaves the rest for the program itself, and for garbage that has not been collected yet. */
export function safeMemory(): number {
  const machine = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const bytes = Math.min(machine / 3, getHeapStatistics().heap_size_limit / 2);
  return Math.floor(bytes / MEBIBYTE) * MEBIBYTE;
}

export interface MemoryWait {
  readonly account: MemoryAccount;
  readonly bytes: number;
  readonly standing: Standing;
  /** Called once the bytes are the account's, or the account is closed. */
  granted(): void;
}

/** `limits.memory`: counts the data that this instance holds, and decides who may have more. */
export class MemoryBudget {
  readonly limit: number;
  /** Called when more is in use, so that the cache can shrink. */
  onGrown: () => void = () => {};
  /** Called when an account begins to wait for memory. */
  onWait: (owner: string | undefined) => void = () => {};
  /** Called when a call is refused for lack of memory. */
  onShortage: () => void = () => {};
  /** Parts of `used`, which CallMemory keeps. */
  heldByStrangers = 0;
  heldByReplies = 0;
  #used = 0;
  #waits: MemoryWait[] = [];
  #isReviewDue = false;

  constructor(limit = safeMemory()) {
    this.limit = limit;
  }

  /** Without the cache, which has whatever is left. */
  get used(): number {
    return this.#used;
  }

  /** Memory is too short to begin more background runs. */
  get isShort(): boolean {
    return this.#waits.length > 0 || this.#used > this.limit * SHARES.background;
  }

  /** Replies to slow clients fill the whole budget. A reply cannot be refused, so new calls are. */
  get isClogged(): boolean {
    return this.heldByReplies > this.limit;
  }

  /** For messages. */
  get setting(): string {
    return `limits.memory (${formatSize(this.limit)})`;
  }

  shortage(): Failure {
    this.onShortage();
    return new Failure('overloaded', `The bridge is short of ${this.setting}.`, { harmless: true });
  }

  /** `owner` is a run's id. */
  open(owner?: string): MemoryAccount {
    return new MemoryAccount(this, owner);
  }

  /** Whether an account that is counted with `held` may have `more` now. */
  hasRoom(held: number, more: number, standing: Standing): boolean {
    const { limit } = this;
    const total = this.#used + more;
    if (standing === 'caller' && held + more <= limit * MODEST_SHARE) return total <= limit;
    if (standing !== 'written' && this.#waits.some((wait) => wait.standing === 'written')) return false;
    if (total <= limit * SHARES[standing]) return true;
    const others = this.#used - held;
    if (others <= limit * NEGLIGIBLE_SHARE) return true;
    return others <= limit * SHARES.background && total <= limit * LARGEST_HOLDER_SHARE;
  }

  /** Only a MemoryAccount calls this. */
  count(change: number): void {
    this.#used += change;
    if (change > 0) this.onGrown();
    else this.#reviewSoon();
  }

  /** Queues a wish for memory. Returns a function that withdraws it. */
  enqueue(wait: MemoryWait): () => void {
    this.#waits.push(wait);
    this.onWait(wait.account.owner);
    this.#reviewSoon();
    return () => {
      this.#waits = this.#waits.filter((other) => other !== wait);
      this.#reviewSoon();
    };
  }

  /** Grants waits on a later turn, since the code that gave memory back may not be ready for callbacks. */
  #reviewSoon(): void {
    if (this.#isReviewDue || this.#waits.length === 0) return;
    this.#isReviewDue = true;
    setImmediate(() => {
      this.#isReviewDue = false;
      for (let wait = this.#next(); wait; wait = this.#next()) {
        this.#waits.splice(this.#waits.indexOf(wait), 1);
        wait.account.add(wait.bytes);
        wait.granted();
      }
    });
  }

  #next(): MemoryWait | undefined {
    const waits = this.#waits;
    const fitting = waits.find(({ account, bytes, standing }) => account.hasRoom(bytes, standing));
    if (fitting || waits.length === 0) return fitting;
    let heldByWaiting = 0;
    for (const account of new Set(waits.map((wait) => wait.account))) heldByWaiting += account.counted;
    if (this.#used - heldByWaiting > this.limit * NEGLIGIBLE_SHARE) return undefined;
    // The waiting accounts hold nearly all of it, so none would ever get any. The largest may go past the limit.
    const written = waits.filter(({ standing }) => standing === 'written');
    return (written.length > 0 ? written : waits).reduce((a, b) => (b.account.held > a.account.held ? b : a));
  }
}

/** What one run, or one call on its way in or out, holds. */
export class MemoryAccount {
  readonly budget: MemoryBudget;
  readonly owner: string | undefined;
  held = 0;
  #isClosed = false;

  constructor(budget: MemoryBudget, owner: string | undefined) {
    this.budget = budget;
    this.owner = owner;
  }

  get counted(): number {
    return Math.max(0, this.held - ALLOWANCE);
  }

  hasRoom(bytes: number, standing: Standing): boolean {
    if (this.#isClosed || this.held + bytes <= ALLOWANCE) return true;
    return this.budget.hasRoom(this.counted, this.held + bytes - ALLOWANCE - this.counted, standing);
  }

  /** Counts bytes whether or not there is room. A negative number gives them back. */
  add(bytes: number): void {
    if (this.#isClosed) return;
    const before = this.counted;
    this.held += bytes;
    if (this.counted !== before) this.budget.count(this.counted - before);
  }

  clear(): void {
    this.add(-this.held);
  }

  /** Gives everything back, and counts nothing more. */
  close(): void {
    this.clear();
    this.#isClosed = true;
  }
}
