import { randomUUID } from 'node:crypto';
import { derivedId } from '../../base/derived-id.ts';
import type { Config } from '../../config/schema.ts';
import { jsonRequest, type RunRequest } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { ChildRun } from '../../engine/ports/background.ts';
import { causeOf } from '../../failure/cause-of.ts';
import { Failure } from '../../failure/failure.ts';
import { encodeInput, type Owner, type RunInput } from '../../runs/run-input.ts';
import { OutageRetry } from '../../store/outage-retry.ts';
import { canRerun, type StoredRun } from '../../store/runs/run-store.ts';
import { type RunParts, workflowMissing } from './claimed-run.ts';
import { Dispatcher } from './dispatcher.ts';

export interface BackgroundParts extends Omit<RunParts, 'persistence'> {
  config: Pick<Config, 'limits' | 'runs'>;
}

const SWEEP_EVERY_MS = { least: 100, most: 60_000 };

/** Accepts runs that nobody waits for, and sees them through. It checks no roles. */
export class BackgroundRuns {
  readonly #parts: BackgroundParts;
  readonly #persistence: OutageRetry;
  readonly #dispatcher: Dispatcher;
  #sweeper: NodeJS.Timeout | undefined;
  #sweep: Promise<void> | undefined;

  constructor(parts: BackgroundParts) {
    this.#parts = parts;
    this.#persistence = new OutageRetry(parts.log);
    this.#dispatcher = new Dispatcher({ ...parts, persistence: this.#persistence }, parts.config.limits.runsInFlight);
  }

  /** Begins to run what is queued. The catalog must be loaded by now. */
  open(): void {
    const { least, most } = SWEEP_EVERY_MS;
    const interval = Math.max(least, Math.min(most, this.#parts.config.runs.keepFor / 4));
    this.#sweeper = setInterval(() => this.#expire(), interval).unref();
    this.#expire();
    this.#dispatcher.start();
  }

  /** Resolves with the run's id once it is stored. */
  accept(workflow: Workflow, request: RunRequest, caller: Owner): Promise<string> {
    return this.#add(randomUUID(), workflow, { request, caller });
  }

  /** The `start` step. A parent that runs again and repeats the step gets the child that it already started. */
  async start(child: ChildRun): Promise<string> {
    const { key, workflow: name, version, input, caller, depth, taskToDomain } = child;
    const workflow = await this.#find(name, version);
    const id = derivedId([key, name, input, taskToDomain]);
    return this.#add(id, workflow, {
      request: jsonRequest(input),
      caller: { id: 'host', ...caller },
      depth,
      taskToDomain,
    });
  }

  /** It keeps its id, so that derived idempotency keys stay the same and a write that did arrive is not made twice. */
  async rerun({ id, workflow, version, state, attempt, lane }: StoredRun): Promise<void> {
    if (!canRerun(state)) {
      throw new Failure('conflict', `Only a failed or interrupted run can be run again, and this one is ${state}.`);
    }
    if (!(await this.#parts.catalog.findAccepted(workflow, version))) {
      throw new Failure('conflict', workflowMissing(workflow, version).message);
    }
    const result = await this.#parts.store.requeue(id, attempt, this.#parts.config.limits.runsQueued);
    if (result === 'stale') throw new Failure('conflict', 'The run has already been queued again.');
    this.#queued(result, lane);
  }

  /** Lets another run begin in the place of this one, which now waits for a worker. */
  markWaiting(id: string): void {
    this.#dispatcher.markWaiting(id);
  }

  /** Resolves once nothing is queued or running, including the runs that those start. */
  idle(): Promise<void> {
    return this.#dispatcher.idle();
  }

  /** Begins no more runs, and resolves once those that have begun are stored as ended. Runs can still be accepted. */
  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    this.#persistence.stopSoon();
    this.#dispatcher.stop();
    await Promise.all([this.#dispatcher.idle(), this.#sweep]);
  }

  async #add(id: string, { name, version }: Workflow, job: RunInput): Promise<string> {
    const { store, config } = this.#parts;
    // Runs of one workflow for different domains wait on different workers.
    const lane = derivedId([name, job.taskToDomain ?? {}]);
    const run = { id, workflow: name, version, caller: job.caller.name, owner: job.caller.id, lane };
    this.#queued(await store.add(run, encodeInput(job), config.limits.runsQueued), lane);
    return id;
  }

  #queued(result: 'added' | 'exists' | 'queued' | 'full', lane: string): void {
    if (result === 'full') {
      const detail = `The queue of background runs is at limits.runsQueued (${this.#parts.config.limits.runsQueued}).`;
      throw new Failure('overloaded', detail, { harmless: true });
    }
    this.#dispatcher.wake(lane);
  }

  async #find(name: string, version: number | undefined): Promise<Workflow> {
    try {
      return (await this.#parts.catalog.find(name, version)) ?? Promise.reject(workflowMissing(name, version));
    } catch (error) {
      throw Failure.from(error).with({ harmless: true });
    }
  }

  #expire(): void {
    const { store, config, log } = this.#parts;
    this.#sweep ??= store
      .expire(config.runs.keepFor)
      .catch((error) => log.warn(causeOf(error), 'Cannot delete old background runs'))
      .finally(() => {
        this.#sweep = undefined;
      });
  }
}
