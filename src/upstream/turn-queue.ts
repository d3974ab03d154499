import type { Cancellation } from '../base/cancellation.ts';
import type { Clock } from '../base/clock.ts';
import { RateWindow } from '../base/rate-window.ts';
import { formatDuration, type Rate } from '../data/quantities.ts';
import { cancelledUnsent } from './failures.ts';

/** A connection's rate limit: calls past it wait, first come first served. */
export class TurnQueue {
  readonly #window: RateWindow;
  readonly #clock: Clock;
  readonly #waitingFor: string;
  readonly #waiting = new Set<() => void>();
  #stopTimer: (() => void) | undefined;

  constructor(connection: string, rate: Rate, clock: Clock) {
    this.#window = new RateWindow(rate);
    this.#clock = clock;
    this.#waitingFor = `its turn under the rateLimit of connection "${connection}" (${rate.count}/${formatDuration(rate.perMs)})`;
  }

  /** Takes a turn if there is one that nobody is waiting for. */
  takeNow(): boolean {
    return this.#waiting.size === 0 && this.#window.take(this.#clock.now()) === 0;
  }

  /** A call that is cancelled while it waits uses up no turn. */
  wait(cancellation: Cancellation): Promise<void> {
    return new Promise((resolve, reject) => {
      if (cancellation.reason) return reject(cancelledUnsent(cancellation.reason));
      const proceed = (): void => {
        unsubscribe();
        resolve();
      };
      const unsubscribe = cancellation.subscribe((reason) => {
        this.#waiting.delete(proceed);
        if (this.#waiting.size === 0) this.#stopTimer?.();
        reject(cancelledUnsent(reason, this.#waitingFor));
      });
      this.#waiting.add(proceed);
      if (this.#waiting.size === 1) this.#serve();
    });
  }

  #serve(): void {
    for (const proceed of this.#waiting) {
      const delay = this.#window.take(this.#clock.now());
      if (delay > 0) {
        this.#stopTimer = this.#clock.after(delay, () => this.#serve(), 'wait');
        return;
      }
      this.#waiting.delete(proceed);
      proceed();
    }
  }
}
