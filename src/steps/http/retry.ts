import { backoff } from '../../base/backoff.ts';
import { type Cancellation, sleep } from '../../base/cancellation.ts';
import { withTimeLimit } from '../../base/lifetime.ts';
import { formatDuration } from '../../data/quantities.ts';
import { roundMilliseconds } from '../../engine/run/recorder.ts';
import type { StepCompiler, StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope } from '../../values/value.ts';
import { aDuration, optionalValue } from '../field-values.ts';
import type { HttpFields } from './fields.ts';
import { isRepeatable } from './fields.ts';
import type { HttpResponse } from './response.ts';
import { leavesDoubt, type WriteDoubt } from './write-doubt.ts';

const DEFAULT_STATUSES = [408, 429, 502, 503, 504];
const DEFAULT_DELAY = 100;
const JITTER = 0.25;
const RETRIES_TRACED = 20;
const PASSING_FAILURES = new Set(['upstream_unreachable', 'upstream_connection_lost', 'timeout']);

export class RetryPolicy {
  readonly #retry: NonNullable<HttpFields['retry']>;
  readonly #isRepeatable: boolean;
  readonly #acceptsConflict: boolean;
  readonly #statuses: readonly number[];
  readonly #delay: (scope: Scope) => number | undefined;

  constructor(retry: NonNullable<HttpFields['retry']>, fields: HttpFields, compiler: StepCompiler) {
    const { acceptStatus } = fields;
    this.#isRepeatable = isRepeatable(fields);
    this.#acceptsConflict = acceptStatus?.includes(409) ?? false;
    this.#retry = retry;
    this.#statuses = Array.isArray(retry.on)
      ? retry.on
      : DEFAULT_STATUSES.filter((status) => !acceptStatus?.includes(status));
    this.#delay = optionalValue(retry.delay, aDuration, ['retry', 'delay'], compiler);
  }

  /** Gives the last response, whatever its status. For a write, each attempt must keep `write.doubt` up to date. */
  async run(
    attempt: (cancellation: Cancellation) => Promise<HttpResponse>,
    step: StepContext,
    cancellation: Cancellation,
    write?: { doubt: WriteDoubt; whileIdle: Cancellation },
  ): Promise<HttpResponse> {
    const { clock } = step.ports;
    // A cached read can serve several runs, so its pauses are not recorded in any run's journal.
    const isOwn = write !== undefined || cancellation === step.cancellation;
    const resumed = isOwn ? step.resumeAttempts(write?.doubt.exists ? write.whileIdle : step.cancellation) : undefined;
    for (let number = resumed ? (await resumed.catch(unsent)) + 1 : 1; ; number++) {
      const outcome = await this.#limited(attempt, step, cancellation).catch(Failure.from);
      const isInProgress = write?.doubt.isInProgress && this.#isRepeatable && !this.#acceptsConflict;
      if (!isInProgress && !this.#isWorthRetrying(outcome, step)) return settle(outcome);

      // Once a sibling has failed, another attempt is made only if it can remove the doubt.
      const waiting = write ? (write.doubt.exists ? write.whileIdle : step.cancellation) : cancellation;
      const wait =
        number < this.#retry.attempts && !waiting.reason
          ? this.#waitAfter(number, outcome, step)
          : Number.POSITIVE_INFINITY;
      // A run that is being handed over leaves the other attempts to the next instance.
      if (waiting.reason?.code === 'run_continues') throw waiting.reason.with({ harmless: true });
      if (clock.now() + wait >= waiting.deadline) return giveUp(outcome);
      if (isOwn) traceRetry(step, outcome, wait);
      await (isOwn ? step.beforeAttempt(number, wait, waiting) : sleep(wait, clock, waiting)).catch(unsent);
    }
  }

  /** For what must be had before a request can even be made, such as the token that names its host. */
  async before<T>(get: () => T | Promise<T>, first: Promise<T>, step: StepContext): Promise<T> {
    const { clock } = step.ports;
    for (let number = 1; ; number++) {
      try {
        return await (number === 1 ? first : get());
      } catch (thrown) {
        const failure = Failure.from(thrown);
        const wait =
          failure.facts.passing && number < this.#retry.attempts ? this.#waitAfter(number, failure, step) : Infinity;
        if (clock.now() + wait >= step.cancellation.deadline) throw thrown;
        await sleep(wait, clock, step.cancellation);
      }
    }
  }

  #limited(
    attempt: (cancellation: Cancellation) => Promise<HttpResponse>,
    step: StepContext,
    cancellation: Cancellation,
  ): Promise<HttpResponse> {
    const { timeout } = this.#retry;
    if (timeout === undefined) return attempt(cancellation);
    const reason = (): Failure =>
      new Failure('timeout', `An attempt passed retry.timeout (${formatDuration(timeout)}).`);
    return withTimeLimit(cancellation, step.ports.clock, timeout, reason, attempt);
  }

  #isWorthRetrying(outcome: HttpResponse | Failure, step: StepContext): boolean {
    if (!this.#isRepeatable && leavesDoubt(outcome)) return false;
    if (outcome instanceof Failure) return PASSING_FAILURES.has(outcome.code) || outcome.facts.passing === true;
    const { on } = this.#retry;
    if (!on || Array.isArray(on)) return this.#statuses.includes(outcome.status);
    return on.holds(step.with({ response: outcome }));
  }

  /** An outage's error page lacks the field that a rate limit's answer has, and is still worth another attempt. */
  #delayFrom(scope: Scope): number | undefined {
    try {
      return this.#delay(scope);
    } catch (thrown) {
      if (Failure.from(thrown).code !== 'missing_value') throw thrown;
      return undefined;
    }
  }

  #waitAfter(attempt: number, outcome: HttpResponse | Failure, step: StepContext): number {
    const response = outcome instanceof Failure ? undefined : outcome;
    const seconds = outcome instanceof Failure && outcome.facts.passing ? outcome.facts.retryAfter : undefined;
    const asked = seconds === undefined ? response?.retryAfter(step.ports.clock.now()) : seconds * 1000;
    const { delay } = this.#retry;
    const needsResponse = delay?.reads.some((read) => read.root === 'response') ?? false;
    if (asked !== undefined) return asked;
    const computed = needsResponse && response ? this.#delayFrom(step.with({ response })) : undefined;
    if (computed !== undefined) return computed;
    const first = (needsResponse ? undefined : this.#delay(step)) ?? DEFAULT_DELAY;
    return backoff(attempt, { first, jitter: JITTER });
  }
}

function traceRetry({ trace, run }: StepContext, outcome: HttpResponse | Failure, wait: number): void {
  trace.retries ??= [];
  if (trace.retries.length === RETRIES_TRACED) return;
  trace.retries.push({
    atMs: roundMilliseconds(run.elapsed()),
    waitMs: roundMilliseconds(wait),
    outcome: outcome instanceof Failure ? outcome.code : outcome.status,
  });
}

function unsent(reason: Failure): never {
  throw reason.with({ harmless: true });
}

function settle(outcome: HttpResponse | Failure): HttpResponse {
  if (outcome instanceof Failure) throw outcome;
  return outcome;
}

/** An error status fails the step by itself. A 200 that `on` still calls an error must not pass for a result. */
function giveUp(outcome: HttpResponse | Failure): HttpResponse {
  if (outcome instanceof Failure || outcome.status >= 400) return settle(outcome);
  const facts = { upstreamStatus: outcome.status, body: outcome.body, harmless: true };
  throw new Failure(
    'expectation_failed',
    "The upstream's last response still meets retry.on, and no attempt is left.",
    facts,
  );
}
