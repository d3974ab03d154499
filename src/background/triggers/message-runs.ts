import { randomUUID } from 'node:crypto';
import { untilCancelled } from '../../base/cancellation.ts';
import { derivedId } from '../../base/derived-id.ts';
import type { Config } from '../../config/schema.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import type { JournalSettings } from '../../engine/journal/journal.ts';
import { Reviser } from '../../engine/journal/reviser.ts';
import { Failure } from '../../failure/failure.ts';
import { endUnrun } from '../../runs/end-unrun.ts';
import { EndedRun } from '../../runs/ended-run.ts';
import { type FoundRun, type JournalledRuns, NO_CHANGE, newRun } from '../../runs/journalled-runs.ts';
import type { KeyedRuns } from '../../runs/keyed-runs.ts';
import { differOnlyInHeaders, readableRequest } from '../../runs/readable-request.ts';
import type { RunHistory } from '../../runs/run-history.ts';
import { encodeInput, type RunInput } from '../../runs/run-input.ts';
import { type Claim, hasEnded, type RunStore, type StoredRun } from '../../store/runs/run-store.ts';
import type { Delivery } from './delivery.ts';
import { isMovedBack, letterOrigin, runIdFor } from './message-identity.ts';
import { endOf, type MessageEnd, refused } from './message-outcome.ts';
import { isReserved, reservation } from './reserved-run.ts';
import { UnnamedMessages } from './unnamed-messages.ts';

export interface MessageRunParts {
  store: RunStore;
  journalled: JournalledRuns;
  keyed: KeyedRuns;
  history: RunHistory;
  settings: JournalSettings;
  config: Pick<Config, 'triggers'>;
}

const UNCLEAR =
  'The broker delivered a message with no id again, and an equal one has been handled. Rerun this if they are two messages; dismiss it if they are one.';
const CHANGED =
  'The dead letter came back with another body, while its run has writes that stand or are uncertain. Cancel the run to undo them, and move the letter back again.';
const RENAMED =
  'The dead letter has a run of a workflow that its trigger no longer runs, and a new run could repeat its writes. Rerun the old one.';

/** Gives each message one run, however often and wherever it is delivered. */
export class MessageRuns {
  readonly #config: TriggerConfig;
  readonly #parts: MessageRunParts;
  readonly #unnamed: UnnamedMessages;

  constructor(config: TriggerConfig, parts: MessageRunParts) {
    this.#config = config;
    this.#parts = parts;
    this.#unnamed = new UnnamedMessages(parts.store);
  }

  /** Finds or starts the run, and sets `delivery.runId`. Gives an end if the message has no run to wait for. */
  async find(delivery: Delivery): Promise<MessageEnd | undefined> {
    const { message, digest, key } = delivery;
    const ofLetter = await this.#runOfLetter(delivery);
    const end = ofLetter && (await this.#endUnderFormerWorkflow(ofLetter));
    if (end) return end;
    if (key !== undefined) return this.#findByKey(delivery, key);
    const earlier = ofLetter?.run.workflow === this.#config.workflow ? ofLetter : undefined;
    if (earlier && differOnlyInHeaders(digest, earlier.run.request)) return this.#join(delivery, earlier.run);
    if (earlier && hasEnded(earlier.run.state) && earlier.run.state !== 'completed')
      return this.#takeMended(delivery, earlier);
    return message.id === undefined ? this.#findUnnamed(delivery) : this.#findById(delivery, message.id);
  }

  /** False if the message is no longer this instance's to start a run for. */
  async startReserved(delivery: Delivery, { id, revision }: StoredRun): Promise<boolean> {
    const { message, workflow, waiting } = delivery;
    try {
      await untilCancelled(message.confirmHeld?.() ?? Promise.resolve(), waiting);
    } catch {
      return false;
    }
    const input = storedInput(delivery);
    const change = { attention: false, version: workflow.version, input: encodeInput(input) };
    const claim = await this.#parts.store.retake(id, revision, change);
    if (claim) this.#start(claim, input, delivery);
    return true;
  }

  /** Starts a run that left nothing standing from the top. False if someone else has changed it meanwhile. */
  async startAfresh(delivery: Delivery, ended: EndedRun, request: string): Promise<boolean> {
    const { change, input } = ended.afresh(delivery.workflow, storedInput(delivery), request);
    const claim = await this.#parts.store.retake(ended.run.id, ended.run.revision, change);
    if (claim) this.#start(claim, input, delivery);
    return claim !== undefined;
  }

  /** Gives the message the `end` of its run, unless an equal message has taken that run for its own meanwhile. */
  async conclude(delivery: Delivery, end: MessageEnd): Promise<MessageEnd> {
    const { runId, heldSince, message } = delivery;
    if (end === 'postponed' || runId === undefined || heldSince === undefined || message.channel?.reason) return end;
    if (await this.#unnamed.stillHolds(runId, heldSince)) return end;
    return message.channel?.reason ? 'postponed' : this.#leaveToPerson(delivery);
  }

  async #runOfLetter({ message, input }: Delivery): Promise<FoundRun | undefined> {
    const origin = letterOrigin(message);
    const found = origin && (await this.#parts.store.get(origin.runId));
    return found?.run.owner === input.caller.id && found.run.tenant === input.tenant ? found : undefined;
  }

  /** Runs and keys belong to a workflow's name, so after a rename a new run would know nothing of the old one's writes. */
  async #endUnderFormerWorkflow(found: FoundRun): Promise<MessageEnd | undefined> {
    const { store, settings, config } = this.#parts;
    const isOfThisSource = ({ broker, from }: TriggerConfig): boolean =>
      broker === this.#config.broker && from === this.#config.from;
    if (config.triggers.filter(isOfThisSource).some(({ workflow }) => workflow === found.run.workflow))
      return undefined;
    const ended = await EndedRun.read(found, store, settings);
    if (hasEnded(found.run.state) && !ended.leavesWrites && ended.spentKeys.length === 0) return undefined;
    const end = endOf(ended);
    return typeof end === 'string' ? end : refused(end, RENAMED);
  }

  #join(delivery: Delivery, run: StoredRun): undefined {
    delivery.runId = run.id;
    if (isMovedBack(delivery.message, run)) delivery.afterAttempt = run.attempt;
  }

  /** A dead letter whose body someone has changed. A new run would not know which keys the old one has used up. */
  async #takeMended(delivery: Delivery, found: FoundRun): Promise<MessageEnd | undefined> {
    const ended = await EndedRun.read(found, this.#parts.store, this.#parts.settings);
    const end = endOf(ended);
    if (ended.leavesWrites) return typeof end === 'string' ? end : refused(end, CHANGED);
    if (!(await this.startAfresh(delivery, ended, delivery.digest))) return this.find(delivery);
    delivery.runId = found.run.id;
    delivery.afterAttempt = found.run.attempt;
    return undefined;
  }

  async #findById(delivery: Delivery, messageId: string): Promise<undefined> {
    const { digest } = delivery;
    let id = runIdFor(this.#config, messageId);
    while (!(await this.#begin(delivery, id))) {
      const run = (await this.#parts.store.get(id))?.run;
      // A run with no owner kept no journal: the workflow only read at the time.
      if (run && run.owner !== '' && differOnlyInHeaders(digest, run.request)) return this.#join(delivery, run);
      // A sender can give two different messages one id.
      if (run) id = derivedId([id, digest.split('.')[0]]);
    }
  }

  async #findUnnamed(delivery: Delivery): Promise<MessageEnd | undefined> {
    const { message, digest, waiting } = delivery;
    const channel = message.channel ?? waiting;
    const since = performance.now();
    const found = message.redelivered ? await this.#unnamed.find(digest, channel, waiting) : 'new';
    if (!found) return 'postponed';
    if (found === 'unclear') return this.#leaveToPerson(delivery);
    const id = found === 'new' ? randomUUID() : found.runId;
    this.#unnamed.note(channel, id);
    if (found === 'new') await this.#reserve(delivery, id);
    delivery.runId = id;
    delivery.heldSince = since;
    return undefined;
  }

  /** The message is safe in a run that has sent nothing, which a person then starts or dismisses. */
  async #leaveToPerson(delivery: Delivery): Promise<MessageEnd> {
    const id = randomUUID();
    this.#unnamed.note(delivery.message.channel ?? delivery.waiting, id);
    await endUnrun(this.#claim(delivery, id), new Failure('interrupted', UNCLEAR), this.#parts.history);
    delivery.runId = id;
    return 'completed';
  }

  /**
   * A dead letter that has lost both its id and its reason is a new message. But an upstream would still answer a key
   * that the author wrote with the success that has since been undone.
   */
  async #keysSpentByEquals(digest: string): Promise<string[]> {
    const { store, settings } = this.#parts;
    const equals = await store.deliveries(digest);
    const spent = new Set<string>();
    for (const { id } of equals.filter((run) => hasEnded(run.state) && run.state !== 'completed' && !isReserved(run))) {
      const found = await store.get(id);
      if (!found) continue;
      for (const key of (await EndedRun.read(found, store, settings)).spentKeys) spent.add(key);
    }
    return [...spent];
  }

  async #findByKey(delivery: Delivery, key: string): Promise<undefined> {
    const { message, workflow, input, waiting } = delivery;
    const outcome = await this.#parts.keyed.submit({
      workflow,
      input,
      key,
      isOwnKey: true,
      whileWaiting: waiting,
      message,
    });
    delivery.runId = outcome.runId;
    if (outcome.kind === 'claimed') {
      delivery.afterAttempt = outcome.claim.run.attempt - 1;
      this.#start(outcome.claim, outcome.input, delivery);
    } else if (outcome.kind === 'ended' && letterOrigin(message)?.runId === outcome.runId) {
      const { run } = outcome.ended;
      if (isMovedBack(message, run)) delivery.afterAttempt = run.attempt;
    }
  }

  /** False if the id is taken. Unlike a caller, a message can wait for the store's answer. */
  async #begin(delivery: Delivery, id: string): Promise<boolean> {
    const claim = this.#claim(delivery, id);
    try {
      await claim.commit(NO_CHANGE);
      this.#start(claim, storedInput(delivery), delivery);
    } catch (error) {
      if (Failure.from(error).code === 'conflict') return false;
      if (!claim.mayBeStored) throw error;
    }
    delivery.runId = id;
    return true;
  }

  async #reserve(delivery: Delivery, id: string): Promise<void> {
    const { clock, mask } = this.#parts.settings;
    const spentKeys = await this.#keysSpentByEquals(delivery.digest);
    const journal = spentKeys.length > 0 ? new Reviser([], 0, clock.now(), mask).rerun(spentKeys).change : NO_CHANGE;
    const claim = this.#claim(delivery, id);
    await claim.finish(reservation(journal)).catch((error) => {
      if (!claim.mayBeStored) throw error;
    });
  }

  #claim(delivery: Delivery, id: string): Claim {
    const input = storedInput(delivery);
    const run = { ...newRun(id, delivery.workflow, input, false), request: delivery.digest };
    return this.#parts.store.begin(run, encodeInput(input), delivery.message.id === undefined);
  }

  #start(claim: Claim, input: RunInput, delivery: Delivery): void {
    const { workflow, footprint } = delivery;
    delivery.started = this.#parts.journalled.startOrQueue(claim, workflow, input, {
      unattended: true,
      upstreams: footprint.upstreams,
      awaits: footprint.awaits,
      takesTurns: footprint.takesTurns,
    })?.done;
  }
}

function storedInput({ input, workflow, footprint }: Delivery): RunInput {
  return { ...input, request: readableRequest(input.request, workflow.plan, footprint) };
}
