import { backoff } from '../../base/backoff.ts';
import type { Cancellation } from '../../base/cancellation.ts';
import type { Log } from '../../base/log.ts';
import { pause, within } from '../../base/waiting.ts';
import type { IncomingMessage } from '../../brokers/broker.ts';
import { describeCause } from '../../brokers/causes.ts';
import { brokerBackoff, patience } from '../../brokers/patience.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import { formatSize } from '../../data/quantities.ts';
import type { Limits } from '../../engine/limits.ts';
import type { RunRequest } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { RunCaller, RunResult } from '../../engine/run-options.ts';
import type { FailureCode } from '../../failure/codes.ts';
import { Failure } from '../../failure/failure.ts';
import type { Catalog } from '../../registry/catalog.ts';
import type { Launcher } from '../../runs/launcher.ts';
import type { MessageOutcome } from '../../telemetry/metrics.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { requestFor, runIdFor } from './message-request.ts';
import { RecentOutcomes } from './recent-outcomes.ts';

export interface TriggerParts {
  config: { limits: Limits };
  log: Log;
  catalog: Pick<Catalog, 'current'>;
  launcher: Pick<Launcher, 'start'>;
  telemetry: Pick<Telemetry, 'messageCounter'>;
}

/** Why a message was dead-lettered. It is sent as JSON in a header of the dead letter. */
interface Reason {
  code: FailureCode;
  detail: string;
  step?: string;
  upstreamStatus?: number;
  uncertain?: string[];
  /** A write succeeded or is uncertain, so sending the message again could repeat it. */
  wrote: boolean;
  attempts: number;
  runId: string;
  workflow: string;
  from: string;
}

/** `postponed`: the bridge is stopping, and nothing has been written for this message. */
type Outcome = 'completed' | 'postponed' | Reason;

/** The message itself is at fault, or someone stopped the run on purpose. */
const NOT_WORTH_REPEATING = new Set<FailureCode>([
  'missing_input',
  'invalid_input',
  'conflicting_input',
  'malformed_body',
  'unsupported_format',
  'cancelled',
]);
/** A `status` step's reason can be of any length, and headers cannot. */
const LONGEST_DETAIL = 1000;
const START_RETRY = 200;
const WARN_EVERY = 60_000;

/** Takes each message of one queue or topic to its end: a completed run, or the dead-letter queue. */
export class Trigger {
  readonly #config: TriggerConfig;
  readonly #parts: TriggerParts;
  readonly #stop: Cancellation;
  readonly #caller: RunCaller;
  readonly #count: (outcome: MessageOutcome) => void;
  readonly #outcomes = new RecentOutcomes<Outcome>();
  readonly #warnedAt = new Map<string, number>();

  constructor(config: TriggerConfig, parts: TriggerParts, stop: Cancellation) {
    this.#config = config;
    this.#parts = parts;
    this.#stop = stop;
    this.#count = parts.telemetry.messageCounter(config);
    this.#caller = { name: `trigger:${config.broker}/${config.from}`, claims: {} };
  }

  /** Resolves once the workflow is registered, or the bridge stops. */
  ready(): Promise<unknown> {
    return this.#whenPossible((workflow) => workflow);
  }

  /** Whether the message may be acknowledged. */
  async handle(message: IncomingMessage): Promise<boolean> {
    const runId = runIdFor(this.#config, message.id);
    const run = (): Promise<Outcome> => this.#run(requestFor(message), runId);
    const outcome = await (message.id === undefined ? run() : this.#outcomes.of(runId, message, run));
    if (outcome === 'postponed' || (outcome !== 'completed' && !(await this.#deadLetter(message, outcome))))
      return false;
    this.#count(outcome === 'completed' ? outcome : 'dead_lettered');
    return true;
  }

  async #run(request: RunRequest, runId: string): Promise<Outcome> {
    const limit = this.#parts.config.limits.requestBody;
    if (request.body.length > limit) {
      const failure = new Failure(
        'body_too_large',
        `The message is larger than limits.requestBody (${formatSize(limit)}).`,
      );
      return this.#reason(failure, runId, 0);
    }
    const options = { id: runId, caller: this.#caller, unattended: true };
    for (let attempt = 1; ; attempt++) {
      const result = await this.#whenPossible(
        (workflow) => this.#parts.launcher.start(workflow, request, options).result,
      );
      if (!result) return 'postponed';
      const { failure, wrote } = result;
      if (!failure) return 'completed';
      if (wrote || attempt >= this.#config.attempts || NOT_WORTH_REPEATING.has(failure.code)) {
        return this.#reason(failure, runId, attempt, result);
      }
      const askedWait = Math.min(failure.facts.retryAfter ?? 0, 60) * 1000;
      await pause(Math.max(backoff(attempt, brokerBackoff), askedWait), this.#stop);
    }
  }

  /**
   * Calls `begin` until it does not throw, and gives undefined if the bridge stops first. An overloaded bridge or a
   * missing workflow is not the message's fault, so this uses up none of its attempts.
   */
  async #whenPossible<T>(begin: (workflow: Workflow) => T): Promise<T | undefined> {
    while (!this.#stop.reason) {
      try {
        const workflow = this.#parts.catalog.current(this.#config.workflow);
        if (workflow) return begin(workflow);
        this.#warn('A trigger is waiting', 'the workflow is not registered');
      } catch (error) {
        this.#warn('A trigger is waiting', Failure.from(error).code);
      }
      await pause(START_RETRY, this.#stop);
    }
    return undefined;
  }

  #reason({ code, message, facts }: Failure, runId: string, attempts: number, result?: RunResult): Reason {
    const { workflow, from } = this.#config;
    const { step, upstreamStatus } = facts;
    const writes = { uncertain: result?.trace.uncertain, wrote: result?.wrote ?? false };
    const detail = String(facts.members?.detail ?? message).slice(0, LONGEST_DETAIL);
    return { code, detail, step, upstreamStatus, ...writes, attempts, runId, workflow, from };
  }

  /** Keeps trying, since giving the message back would run it again. */
  async #deadLetter(message: IncomingMessage, reason: Reason): Promise<boolean> {
    const { broker, from, workflow, deadLetter } = this.#config;
    const { code, step, attempts, runId } = reason;
    for (let failures = 1; ; failures++) {
      try {
        await within(patience.request, message.deadLetter(JSON.stringify(reason)));
        this.#parts.log.warn(
          { broker, from, workflow, deadLetter, runId, code, step, attempts },
          'Dead-lettered a message',
        );
        return true;
      } catch (error) {
        this.#warn('Cannot dead-letter a message; will keep trying', describeCause(error));
      }
      if (this.#stop.reason) return false;
      await pause(backoff(failures, brokerBackoff), this.#stop);
    }
  }

  #warn(problem: string, cause: string): void {
    const now = Date.now();
    if (now - (this.#warnedAt.get(problem) ?? 0) < WARN_EVERY) return;
    this.#warnedAt.set(problem, now);
    const { broker, from, workflow, deadLetter } = this.#config;
    this.#parts.log.warn({ broker, from, workflow, deadLetter, cause }, problem);
  }
}
