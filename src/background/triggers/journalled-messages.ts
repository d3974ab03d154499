import { hash, randomUUID } from 'node:crypto';
import type { Cancellation } from '../../base/cancellation.ts';
import { derivedId } from '../../base/derived-id.ts';
import type { IncomingMessage } from '../../brokers/broker.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import type { JournalSettings } from '../../engine/journal/journal.ts';
import type { Workflow } from '../../engine/plan.ts';
import { Failure } from '../../failure/failure.ts';
import { endUnrun } from '../../runs/end-unrun.ts';
import { EndedRun, type NextAttempt } from '../../runs/ended-run.ts';
import { type JournalledRuns, newRun } from '../../runs/journalled-runs.ts';
import type { KeyedRuns } from '../../runs/keyed-runs.ts';
import { differOnlyInHeaders, readableRequest } from '../../runs/readable-request.ts';
import type { RunHistory } from '../../runs/run-history.ts';
import { encodeInput, type RunInput } from '../../runs/run-input.ts';
import type { Claim, RunStore } from '../../store/runs/run-store.ts';
import { endOf, type MessageEnd, type MessageFailure } from './message-outcome.ts';
import { deadLetteredRunId, runIdFor, wasDeadLettered } from './message-request.ts';
import { UnnamedMessages } from './unnamed-messages.ts';

export interface JournalledMessageParts {
  store: RunStore;
  journalled: JournalledRuns;
  keyed: KeyedRuns;
  history: RunHistory;
  settings: JournalSettings;
}

/** One delivery of a message for a workflow that can write. */
export interface Delivery {
  readonly message: IncomingMessage;
  readonly workflow: Workflow;
  readonly upstreams: readonly string[];
  /** With all the message's headers. */
  readonly input: RunInput;
  /** The workflow's own idempotency key. */
  readonly key: string | undefined;
  /** Strikes when the bridge stops, or the broker takes the message back. */
  readonly waiting: Cancellation;
  /** Waits before another attempt, or says that there is to be none. */
  mayTryAgain(failure: MessageFailure, attempts: number): Promise<boolean>;
  /** Set once its run is known, and kept if the store then goes away for a while. */
  runId?: string;
  /** The run was there before this delivery. */
  isRepeat?: boolean;
}

const UNCLEAR =
  'The broker delivered a message with no id again, and an equal one has been handled. Rerun this if they are two messages; dismiss it if they are one.';

/** Gives each message one run, however often and wherever it is delivered. */
export class JournalledMessages {
  readonly #config: TriggerConfig;
  readonly #parts: JournalledMessageParts;
  readonly #unnamed: UnnamedMessages;

  constructor(config: TriggerConfig, parts: JournalledMessageParts) {
    this.#config = config;
    this.#parts = parts;
    this.#unnamed = new UnnamedMessages(parts.store);
  }

  /** Starts the message's run or finds it, and waits for its end. Safe to call again if it rejects with `unavailable`. */
  async see(delivery: Delivery): Promise<MessageEnd> {
    const { store, journalled, settings } = this.#parts;
    const early = delivery.runId === undefined ? await this.#findRun(delivery) : undefined;
    if (early) return early;
    const runId = delivery.runId as string;
    let before = 0;
    for (;;) {
      const found = await journalled.untilEnded(runId, delivery.waiting);
      if (!found) return this.#withoutRun(delivery);
      const ended = await EndedRun.read(found, store, settings);
      const end = endOf(ended);
      if (typeof end === 'string') return end;
      const isMovedBack = delivery.isRepeat && found.run.delivery === 'settled' && wasDeadLettered(delivery.message);
      delivery.isRepeat = false;
      if (isMovedBack) before = found.run.attempt;
      else if (ended.leavesWrites || !(await delivery.mayTryAgain(end, found.run.attempt - before)))
        return delivery.waiting.reason ? 'postponed' : end;
      const refusal = await this.#tryAgain(ended, delivery);
      if (refusal) return { ...end, detail: `${end.detail} ${refusal.message}` };
    }
  }

  /** Notes what is about to become of the message, so that the next delivery of it, or of its twin, is known for what it is. */
  async settling({ runId, message }: Delivery, end: MessageEnd): Promise<void> {
    const isTracked = message.id === undefined || typeof end !== 'string';
    if (runId !== undefined && isTracked)
      await this.#parts.store.endDelivery(runId, end === 'postponed' ? 'open' : 'settled');
  }

  /** Sets `delivery.runId`, unless the message is at its end without a run to wait for. */
  async #findRun(delivery: Delivery): Promise<MessageEnd | undefined> {
    const { message, key } = delivery;
    const digest = this.#digest(message);
    const named = deadLetteredRunId(message);
    const earlier = named === undefined ? undefined : (await this.#parts.store.get(named))?.run;
    const isOwn = earlier?.workflow === this.#config.workflow && earlier.caller === delivery.input.caller.name;
    if (isOwn && key === undefined && differOnlyInHeaders(digest, earlier.request)) {
      return void Object.assign(delivery, { runId: named, isRepeat: true });
    }
    if (key !== undefined) return this.#findByKey(delivery, key);
    return message.id === undefined
      ? this.#findUnnamed(delivery, digest)
      : this.#findById(delivery, message.id, digest);
  }

  async #findById(delivery: Delivery, messageId: string, digest: string): Promise<undefined> {
    let id = runIdFor(this.#config, messageId);
    while (!(await this.#begin(delivery, id, digest))) {
      const run = (await this.#parts.store.get(id))?.run;
      if (run && run.owner !== '' && differOnlyInHeaders(digest, run.request))
        return void Object.assign(delivery, { runId: id, isRepeat: true });
      // A sender can give two different messages one id.
      if (run) id = derivedId([id, digest]);
    }
  }

  async #findUnnamed(delivery: Delivery, digest: string): Promise<MessageEnd | undefined> {
    const { message, waiting } = delivery;
    const channel = message.channel ?? waiting;
    const found = message.redelivered ? await this.#unnamed.find(digest, channel, waiting) : 'new';
    if (!found) return 'postponed';
    const id = typeof found === 'string' ? randomUUID() : found.runId;
    this.#unnamed.note(channel, id);
    if (found !== 'unclear') {
      if (found === 'new') await this.#begin(delivery, id, digest);
      delivery.runId = id;
      return undefined;
    }
    // The message is safe in its run, which a person then starts or dismisses.
    await endUnrun(this.#claim(delivery, id, digest), new Failure('interrupted', UNCLEAR), this.#parts.history);
    delivery.runId = id;
    return 'completed';
  }

  async #findByKey(delivery: Delivery, key: string): Promise<undefined> {
    const { workflow, input, waiting } = delivery;
    const outcome = await this.#parts.keyed.submit({ workflow, input, key, isOwnKey: true, whileWaiting: waiting });
    if (outcome.kind === 'claimed') this.#start(outcome.claim, outcome.input, delivery);
    Object.assign(delivery, { runId: outcome.runId, isRepeat: outcome.kind === 'ended' });
  }

  /** False if the id is taken. */
  async #begin(delivery: Delivery, id: string, digest: string): Promise<boolean> {
    const claim = this.#claim(delivery, id, digest);
    // Unlike a caller, a message can wait for the store's answer.
    try {
      await claim.commit({ add: [], drop: [] });
    } catch (error) {
      if (Failure.from(error).code === 'conflict') return false;
      if (!claim.mayBeStored) throw error;
      delivery.runId = id;
      return true;
    }
    delivery.runId = id;
    this.#start(claim, storedInput(delivery), delivery);
    return true;
  }

  #claim(delivery: Delivery, id: string, request: string): Claim {
    const input = storedInput(delivery);
    const run = { ...newRun(id, delivery.workflow, input, false), request };
    return this.#parts.store.begin(run, encodeInput(input), delivery.message.id === undefined);
  }

  #start(claim: Claim, input: RunInput, { workflow, upstreams }: Delivery): void {
    this.#parts.journalled.startOrQueue(claim, workflow, input, { unattended: true, upstreams });
  }

  /** Gives the reason if the run cannot go on without a person. */
  async #tryAgain(ended: EndedRun, delivery: Delivery): Promise<Failure | undefined> {
    const { store } = this.#parts;
    const { id, revision, request = '' } = ended.run;
    let next: NextAttempt;
    try {
      next = ended.leavesWrites ? ended.rerun() : ended.afresh(delivery.workflow, storedInput(delivery), request);
    } catch (error) {
      return Failure.from(error);
    }
    if (ended.run.delivery === 'settled') await store.endDelivery(id, 'open');
    // A rerun keeps its version of the workflow, which the queue knows how to find.
    if (ended.leavesWrites) await store.requeue(id, revision, next.change, Number.MAX_SAFE_INTEGER);
    const claim = ended.leavesWrites ? undefined : await store.retake(id, revision, next.change);
    if (claim) this.#start(claim, next.input, delivery);
    return undefined;
  }

  /** The wait is over, or else a run that may have been stored turns out not to be. */
  #withoutRun(delivery: Delivery): MessageEnd | Promise<MessageEnd> {
    if (delivery.waiting.reason) return 'postponed';
    delivery.runId = undefined;
    return this.see(delivery);
  }

  /** A message with no id is known by all that it has. Brokers count deliveries in headers of their own. */
  #digest({ id, headers, body }: IncomingMessage): string {
    const { broker, from, workflow } = this.#config;
    const lasting = headers.filter(
      ([name]) => !/^x-(?:delivery-count|acquired-count|death|first-death-|last-death-)/i.test(name),
    );
    const rest =
      id === undefined ? hash('sha256', JSON.stringify([broker, from, workflow, lasting]), 'base64url') : 'id';
    return `${hash('sha256', body, 'base64url')}.${rest}`;
  }
}

function storedInput({ input, workflow }: Delivery): RunInput {
  return { ...input, request: readableRequest(input.request, workflow.plan) };
}
