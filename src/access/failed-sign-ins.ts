import type { Log } from '../base/log.ts';
import { Failure } from '../failure/failure.ts';

const ALLOWED = 10;
const WINDOW_MS = 60_000;
const MOST_ADDRESSES = 10_000;

interface Window {
  refusals: number;
  /** Wrong secrets that were short enough to be guesses, whether or not their calls needed a key. */
  guesses: number;
  endsAt: number;
}

/** Counts wrong credentials by client address, a minute at a time. */
export class FailedSignIns {
  /** In the order that they end. */
  readonly #windows = new Map<string, Window>();
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  countGuess(address: string): void {
    this.#window(address).guesses++;
  }

  isGuessing(address: string): boolean {
    const window = this.#windows.get(address);
    return window !== undefined && window.guesses > ALLOWED && window.endsAt > performance.now();
  }

  /** Counts a refusal, and gives it: a 401 with `detail`, or a 429 once the address has had too many. */
  refuse(address: string, detail: string): Failure {
    const window = this.#window(address);
    if (++window.refusals === ALLOWED) this.#log.warn({ address }, 'Many failed sign-ins from one address');
    if (Math.max(window.refusals, window.guesses) <= ALLOWED) return new Failure('unauthenticated', detail);
    return new Failure('rate_limited', `This address has had more than ${ALLOWED} failed sign-ins in a minute.`, {
      retryAfter: (window.endsAt - performance.now()) / 1000,
    });
  }

  #window(address: string): Window {
    const now = performance.now();
    for (const [oldest, { endsAt }] of this.#windows) {
      if (endsAt > now && this.#windows.size <= MOST_ADDRESSES) break;
      this.#windows.delete(oldest);
    }
    const window = this.#windows.get(address) ?? { refusals: 0, guesses: 0, endsAt: now + WINDOW_MS };
    this.#windows.set(address, window);
    return window;
  }
}
