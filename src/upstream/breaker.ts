import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { BreakerSettings } from '../config/sections/connections.ts';
import { formatDuration } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';

/** What a call showed of its upstream. One that its own run cancelled shows nothing. */
export type Health = 'well' | 'ill' | 'unknown';

export function healthByStatus(status: number, accepted: readonly number[] | undefined): Health {
  return status < 500 || accepted?.includes(status) ? 'well' : 'ill';
}

/** A timeout counts against the upstream, unless the caller set it or the reply had to wait for our memory. */
export function healthAfterCancel({ code, facts }: Failure, wasKeptWaiting: boolean): Health {
  return code === 'timeout' && !facts.callersDeadline && !wasKeptWaiting ? 'ill' : 'unknown';
}

export interface OpenBreaker {
  connection: string;
  /** When a call will be let through as a trial, in milliseconds since the epoch. */
  trialAt: number;
}

/** Opens after failures in a row. Once `openFor` has passed, a single trial call decides whether it closes. */
export class Breaker {
  readonly #connection: string;
  readonly #settings: BreakerSettings;
  readonly #clock: Clock;
  readonly #log: Log;
  #state: 'closed' | 'open' | 'trying' = 'closed';
  #failures = 0;
  #openUntil = 0;
  /** Hears the calls admitted in the present state. A slow call from before a change says nothing about now. */
  #report = this.#newReport();

  constructor(connection: string, settings: BreakerSettings, clock: Clock, log: Log) {
    this.#connection = connection;
    this.#settings = settings;
    this.#clock = clock;
    this.#log = log;
  }

  /** Undefined while it is closed. */
  get ifOpen(): OpenBreaker | undefined {
    return this.#state === 'closed' ? undefined : { connection: this.#connection, trialAt: this.#openUntil };
  }

  /** Why no call may be sent now, if none may. */
  refusal(): Failure | undefined {
    if (this.#state === 'closed') return undefined;
    const left = this.#openUntil - this.#clock.now();
    if (this.#state === 'open' && left <= 0) return undefined;
    const { failures, openFor } = this.#settings;
    return new Failure(
      'circuit_open',
      `The breaker of connection "${this.#connection}" is open (failures: ${failures}, openFor: ${formatDuration(openFor)}).`,
      { harmless: true, retryAfter: Math.max(left / 1000, 1) },
    );
  }

  /** Lets through a call that met no `refusal`. The call must give its outcome to the result, once. */
  admit(): (health: Health) => void {
    if (this.#state === 'open') this.#enter('trying');
    return this.#report;
  }

  #newReport(): (health: Health) => void {
    const report = (health: Health): void => {
      if (report === this.#report) this.#record(health);
    };
    return report;
  }

  #record(health: Health): void {
    const wasTrial = this.#state === 'trying';
    if (health === 'unknown') {
      if (wasTrial) this.#enter('open');
    } else if (health === 'well') {
      this.#failures = 0;
      if (!wasTrial) return;
      this.#enter('closed');
      this.#log.info({ connection: this.#connection }, 'breaker closed');
    } else if (++this.#failures >= this.#settings.failures) {
      this.#openUntil = this.#clock.now() + this.#settings.openFor;
      this.#enter('open');
      this.#log.warn({ connection: this.#connection, failures: this.#failures }, 'breaker opened');
    }
  }

  #enter(state: 'closed' | 'open' | 'trying'): void {
    this.#state = state;
    this.#report = this.#newReport();
  }
}
