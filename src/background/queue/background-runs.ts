import { randomUUID } from 'node:crypto';
import type { Cancellation } from '../../base/cancellation.ts';
import { derivedId } from '../../base/derived-id.ts';
import { jsonRequest, type Reply } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { ChildRun } from '../../engine/ports/background.ts';
import type { RunEnvironment } from '../../engine/run/setting.ts';
import { admit } from '../../engine/scope/admission.ts';
import { Failure } from '../../failure/failure.ts';
import { newRun } from '../../runs/journalled-runs.ts';
import { type KeyedRuns, queueFull, unlessInDoubt } from '../../runs/keyed-runs.ts';
import { acceptedReply, continuesReply } from '../../runs/replies.ts';
import { encodeInput, type RunInput } from '../../runs/run-input.ts';
import { tenantOfRun } from '../../runs/run-tenant.ts';
import type { RunTurns } from '../../runs/run-turns.ts';
import { OutageRetry, untilStored } from '../../store/outage-retry.ts';
import { type ClaimedRunParts, workflowMissing } from './claimed-run.ts';
import { Dispatcher } from './dispatcher.ts';

export interface BackgroundParts extends Omit<ClaimedRunParts, 'outages'> {
  environment: RunEnvironment;
  keyed: KeyedRuns;
  turns: Pick<RunTurns, 'reserve'>;
}

/** Accepts runs that nobody waits for, and sees the queue through. It checks no roles. */
export class BackgroundRuns {
  readonly #parts: BackgroundParts;
  readonly #outages: OutageRetry;
  readonly #dispatcher: Dispatcher;

  constructor(parts: BackgroundParts) {
    this.#parts = parts;
    this.#outages = new OutageRetry(parts.log);
    const { limits, ports } = parts.environment;
    this.#dispatcher = new Dispatcher({ ...parts, outages: this.#outages }, limits.runsInFlight, ports.memory);
  }

  /** Begins to run what is queued. The catalog must be loaded by now. */
  open(): void {
    this.#dispatcher.start();
  }

  /** Resolves with a 202 once the run is stored. */
  async accept(workflow: Workflow, input: RunInput): Promise<Reply> {
    const id = randomUUID();
    return (await unlessInDoubt(this.#add(id, workflow, input))) === null ? continuesReply(id) : acceptedReply(id);
  }

  /** The `start` step. A parent that is recovered in the middle of it gets the child that it already started. */
  start(child: ChildRun, whileAway?: Cancellation): Promise<string> {
    return untilStored(() => this.#start(child), whileAway);
  }

  /** Lets another run begin in the place of this one, which now waits for a worker, a signal or its turn. */
  markWaiting(id: string): void {
    this.#dispatcher.markWaiting(id);
  }

  /** Resolves once nothing is queued or running, including the runs that those start. */
  idle(): Promise<void> {
    return this.#dispatcher.idle();
  }

  /** Begins no more runs, and resolves once those that have begun are out of hand. Runs can still be accepted. */
  async close(): Promise<void> {
    this.#outages.stopSoon();
    this.#dispatcher.stop();
    await this.#dispatcher.idle();
  }

  async #start(child: ChildRun): Promise<string> {
    const { key, workflow: name, version, caller, depth, taskToDomain } = child;
    const { catalog, store, environment, keyed } = this.#parts;
    const id = derivedId([
      key,
      name,
      child.input,
      taskToDomain,
      ...(child.tenant?.chosen ? [child.tenant.chosen.id] : []),
    ]);
    const input: RunInput = {
      request: jsonRequest(child.input),
      caller: { id: 'host', ...caller },
      depth,
      taskToDomain,
      isAdmitted: true,
    };
    let workflow: Workflow | undefined;
    let ownKey: string | undefined;
    try {
      workflow = await catalog.find(name, version);
      if (!workflow) throw workflowMissing(name, version);
      const tenant = await tenantOfRun(workflow, input.request, caller, this.#parts, child.tenant);
      input.tenant = tenant?.id;
      ownKey = await admit(workflow.plan.program, input.request, caller, environment, tenant);
    } catch (error) {
      // The workflow may have changed since the child was started, before a crash.
      if (await store.get(id).catch(() => undefined)) return id;
      const { code, message, facts } = Failure.from(error);
      // A workflow that no longer compiles is no outage to wait out.
      throw new Failure(code === 'unavailable' && !workflow ? 'workflow_missing' : code, message, {
        ...facts,
        harmless: true,
      });
    }
    if (ownKey === undefined) return this.#add(id, workflow, input);
    const outcome = await keyed.submit({ workflow, input, key: ownKey, isOwnKey: true });
    if (outcome.kind === 'continues') throw new Failure('unavailable', 'The store did not confirm the run.');
    return outcome.runId;
  }

  async #add(id: string, workflow: Workflow, input: RunInput): Promise<string> {
    const { store, environment } = this.#parts;
    const { runsQueued } = environment.limits;
    const run = newRun(id, workflow, input, true);
    if ((await store.add(run, encodeInput(input), runsQueued)) === 'full') throw queueFull(runsQueued);
    await this.#parts.turns.reserve(id, workflow, input);
    this.#dispatcher.wake(run.lane);
    return id;
  }
}
