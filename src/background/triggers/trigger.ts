import { randomUUID } from 'node:crypto';
import { backoff } from '../../base/backoff.ts';
import { type Cancellation, eitherOf } from '../../base/cancellation.ts';
import { derivedId } from '../../base/derived-id.ts';
import type { Log } from '../../base/log.ts';
import { pause, within } from '../../base/waiting.ts';
import type { IncomingMessage } from '../../brokers/broker.ts';
import { describeCause } from '../../brokers/causes.ts';
import { brokerBackoff, patience } from '../../brokers/patience.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import { formatSize } from '../../data/quantities.ts';
import type { RunRequest } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import { admit } from '../../engine/scope/admission.ts';
import { Failure } from '../../failure/failure.ts';
import type { Catalog } from '../../registry/catalog.ts';
import { footprintOf, type RunFootprint } from '../../runs/footprint.ts';
import type { Launcher } from '../../runs/launcher.ts';
import type { Owner } from '../../runs/run-input.ts';
import { type TenantSources, tenantOfRun } from '../../runs/run-tenant.ts';
import type { MessageOutcome } from '../../telemetry/metrics.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Tenant } from '../../tenants/tenant.ts';
import type { Delivery } from './delivery.ts';
import { JournalledMessages } from './journalled-messages.ts';
import { deadLetterId, messageDigest, runIdFor } from './message-identity.ts';
import { failedWith, isWorthRepeating, type MessageEnd, type MessageFailure } from './message-outcome.ts';
import { checkLostHeaders, requestFor } from './message-request.ts';
import type { MessageRunParts } from './message-runs.ts';
import { RecentOutcomes } from './recent-outcomes.ts';

export interface TriggerParts extends MessageRunParts, TenantSources {
  log: Log;
  catalog: Pick<Catalog, 'current' | 'find'>;
  launcher: Pick<Launcher, 'start' | 'checkRoom'>;
  telemetry: Pick<Telemetry, 'messageCounter'>;
}

/** A `status` step's reason can be of any length, and headers cannot. */
const LONGEST_DETAIL = 1000;
const START_RETRY = 200;
const WARN_EVERY = 60_000;

/** Takes each message of one queue or topic to its end: a completed run, or the dead-letter queue. */
export class Trigger {
  readonly #config: TriggerConfig;
  readonly #parts: TriggerParts;
  readonly #stop: Cancellation;
  readonly #caller: Owner;
  readonly #count: (outcome: MessageOutcome) => void;
  readonly #writing: JournalledMessages;
  readonly #reading = new RecentOutcomes<MessageEnd>();
  readonly #warnedAt = new Map<string, number>();

  constructor(config: TriggerConfig, parts: TriggerParts, stop: Cancellation) {
    const name = `trigger:${config.broker}/${config.from}`;
    this.#config = config;
    this.#parts = parts;
    this.#stop = stop;
    this.#count = parts.telemetry.messageCounter(config);
    this.#caller = { id: name, name, claims: {} };
    this.#writing = new JournalledMessages(config, parts);
  }

  /** Resolves once the workflow is registered, or the bridge stops. */
  ready(): Promise<unknown> {
    return this.#whenPossible((workflow) => workflow);
  }

  /** Whether the message may be acknowledged. */
  handle(message: IncomingMessage): Promise<boolean> {
    return this.#see(message).catch((error) =>
      this.#settle(message, failedWith(Failure.from(error), this.#runId(message), 0)),
    );
  }

  /** Rejects if the message can have no run. */
  async #see(message: IncomingMessage): Promise<boolean> {
    const { environment, catalog, launcher } = this.#parts;
    const limit = environment.limits.requestBody;
    if (message.body.length > limit)
      throw new Failure('body_too_large', `The message is larger than limits.requestBody (${formatSize(limit)}).`);
    const request = requestFor(message);
    const ready = await this.#whenPossible(async (workflow) => {
      const footprint = await footprintOf(workflow, catalog);
      checkLostHeaders(message, workflow.plan, footprint);
      const tenant = await tenantOfRun(workflow, request, this.#caller, this.#parts);
      launcher.checkRoom(workflow.name, { ...footprint, tenant });
      return { workflow, footprint, tenant };
    });
    if (!ready) return false;
    const { workflow, footprint, tenant } = ready;
    const key = await admit(workflow.plan.program, request, this.#caller, environment, tenant);
    // Equal messages whose headers name different tenants are not one message.
    const digest = (tenant ? derivedId([tenant.id]) : '') + messageDigest(this.#config, message);
    if (footprint.writes === 0 && !footprint.awaits && !footprint.takesTurns && key === undefined) {
      const read = (): Promise<MessageEnd> => this.#read(workflow, request, this.#runId(message), footprint, tenant);
      return this.#settle(message, await this.#reading.of(message, digest, read));
    }
    const waiting = this.#whileInHand(message);
    const input = { request, caller: this.#caller, tenant: tenant?.id, isAdmitted: true };
    const mayTryAgain: Delivery['mayTryAgain'] = (failure, attempts) => this.#mayTryAgain(failure, attempts, waiting);
    return this.#write({ message, digest, workflow, footprint, input, key, waiting, mayTryAgain });
  }

  /** A workflow that only reads keeps no journal, and simply runs again. */
  async #read(
    workflow: Workflow,
    request: RunRequest,
    id: string,
    { upstreams }: RunFootprint,
    tenant: Tenant | undefined,
  ): Promise<MessageEnd> {
    const { launcher } = this.#parts;
    const options = { id, caller: this.#caller, tenant, unattended: true, isAdmitted: true, upstreams };
    for (let attempt = 1; ; attempt++) {
      // Later attempts keep the version, since a newer one might write.
      const result = await this.#whenPossible(() => launcher.start(workflow, request, options).result);
      if (!result || (result.failure?.code === 'cancelled' && this.#stop.reason)) return 'postponed';
      if (!result.failure) return 'completed';
      const failure = failedWith(result.failure, id, attempt, result);
      if (!(await this.#mayTryAgain(failure, attempt, this.#stop)))
        return this.#stop.reason && isWorthRepeating(failure) ? 'postponed' : failure;
    }
  }

  async #write(delivery: Delivery): Promise<boolean> {
    let end: MessageEnd | undefined;
    while (!end) {
      end = await this.#writing.see(delivery).catch(async (error) => {
        const failure = Failure.from(error);
        if (failure.code !== 'unavailable')
          return failedWith(failure, delivery.runId ?? this.#runId(delivery.message), 0);
        this.#warn('A trigger is waiting', 'the store cannot be reached');
        await pause(START_RETRY, delivery.waiting);
        return delivery.waiting.reason ? 'postponed' : undefined;
      });
    }
    const isSettled = await this.#settle(delivery.message, end);
    return this.#writing.noteEnd(delivery, isSettled).then(
      () => isSettled,
      () => false,
    );
  }

  /** Does all that must come before the acknowledgement. False if the message is to come again instead. */
  async #settle(message: IncomingMessage, end: MessageEnd): Promise<boolean> {
    if (end === 'postponed' || message.channel?.reason) return false;
    if (end !== 'completed' && !(await this.#deadLetter(message, end))) return false;
    this.#count(end === 'completed' ? end : 'dead_lettered');
    return !message.channel?.reason;
  }

  #whileInHand({ channel }: IncomingMessage): Cancellation {
    return channel ? eitherOf(this.#stop, channel) : this.#stop;
  }

  async #mayTryAgain(failure: MessageFailure, attempts: number, waiting: Cancellation): Promise<boolean> {
    if (attempts >= this.#config.attempts || !isWorthRepeating(failure)) return false;
    const askedWait = Math.min(failure.retryAfter ?? 0, 60) * 1000;
    await pause(Math.max(backoff(attempts, brokerBackoff), askedWait), waiting);
    return !waiting.reason;
  }

  /**
   * Calls `begin` until it does not throw, and gives undefined if the bridge stops first. An overloaded bridge or a
   * missing workflow is not the message's fault, so this uses up none of its attempts.
   */
  async #whenPossible<T>(begin: (workflow: Workflow) => T | Promise<T>): Promise<T | undefined> {
    while (!this.#stop.reason) {
      try {
        const workflow = this.#parts.catalog.current(this.#config.workflow);
        if (workflow) return await begin(workflow);
        this.#warn('A trigger is waiting', 'the workflow is not registered');
      } catch (error) {
        const { code, status } = Failure.from(error);
        // A message that names no tenant of ours would hold up all those behind it.
        if (status !== 503 && code !== 'internal_error') throw error;
        this.#warn('A trigger is waiting', code);
      }
      await pause(START_RETRY, this.#stop);
    }
    return undefined;
  }

  #runId({ id }: IncomingMessage): string {
    return id === undefined ? randomUUID() : runIdFor(this.#config, id);
  }

  /** Keeps trying, since giving the message back would only bring it here again. */
  async #deadLetter(message: IncomingMessage, { retryAfter: _, ...failure }: MessageFailure): Promise<boolean> {
    const { broker, from, workflow, deadLetter } = this.#config;
    const { code, step, attempts, runId } = failure;
    const reason = JSON.stringify({ ...failure, detail: failure.detail.slice(0, LONGEST_DETAIL), workflow, from });
    const waiting = this.#whileInHand(message);
    for (let failures = 1; ; failures++) {
      try {
        await within(patience.request, message.deadLetter(reason, deadLetterId(runId)));
        this.#parts.log.warn(
          { broker, from, workflow, deadLetter, runId, code, step, attempts },
          'Dead-lettered a message',
        );
        return true;
      } catch (error) {
        this.#warn('Cannot dead-letter a message; will keep trying', describeCause(error));
      }
      await pause(backoff(failures, brokerBackoff), waiting);
      if (waiting.reason) return false;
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
