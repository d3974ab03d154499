import { randomUUID } from 'node:crypto';
import type { Cancellation } from '../../base/cancellation.ts';
import type { Log } from '../../base/log.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatDuration } from '../../data/quantities.ts';
import type { WorkerTask } from '../../engine/ports/background.ts';
import { Failure } from '../../failure/failure.ts';
import { OutageRetry } from '../../store/outage-retry.ts';
import type { TaskStore } from '../../store/tasks/task-store.ts';
import { queueOf, readStored, type TaskOutcome } from './task-messages.ts';

interface OpenTask {
  id: string;
  name: string;
  /** Why it should be withdrawn as soon as no worker holds it. */
  unwanted?: Failure;
  settle(result: Json | Failure): void;
}

/** How often leases are checked, and outcomes whose announcement was missed are picked up. */
const CHECK_EVERY_MS = 500;
/** How long a cancelled step waits to hear from the store whether a worker has its task. */
const ANSWER_WITHIN_MS = 1000;
/** A stopping instance withdraws its unclaimed tasks once workers have finished none for this long. */
const DRAIN_PATIENCE_MS = 5000;

/** The tasks that this instance's runs are waiting for. */
export class OpenTasks {
  readonly #store: TaskStore;
  readonly #leaseMs: number;
  readonly #persistence: OutageRetry;
  readonly #open = new Map<string, OpenTask>();
  readonly #ending = new Set<Promise<unknown>>();
  #checker: NodeJS.Timeout | undefined;
  #drainDeadline = Infinity;

  constructor(store: TaskStore, leaseMs: number, log: Log) {
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#persistence = new OutageRetry(log);
  }

  /** The `task` step. */
  async run(work: WorkerTask, cancellation: Cancellation, whileUnclaimed: Cancellation): Promise<Json> {
    const early = cancellation.reason ?? whileUnclaimed.reason;
    if (early) throw early.with({ harmless: true });
    const subscriptions: (() => void)[] = [];
    const id = randomUUID();
    const result = await new Promise<Json | Failure>((settle) => {
      const task: OpenTask = { id, name: work.name, settle };
      const offered = this.#offer(task, work);
      subscriptions.push(
        whileUnclaimed.subscribe((reason) => offered.then(() => this.#withdraw(task, reason))),
        cancellation.subscribe((reason) => this.#giveUp(task, reason, offered)),
      );
    });
    for (const unsubscribe of subscriptions) unsubscribe();
    this.#forget(id);
    if (result instanceof Failure) throw result;
    return result;
  }

  /** Fetches the outcome of a task, if it is one of this instance's. */
  collect(id: string): void {
    if (this.#open.has(id)) void this.#collect([id]);
  }

  drain(): void {
    this.#drainDeadline = performance.now() + DRAIN_PATIENCE_MS;
  }

  async close(): Promise<void> {
    clearTimeout(this.#checker);
    this.#persistence.stopSoon();
    await Promise.all(this.#ending);
  }

  async #offer(task: OpenTask, work: WorkerTask): Promise<void> {
    this.#open.set(task.id, task);
    this.#checkLater();
    try {
      await this.#store.offer({ id: task.id, queue: queueOf(work.name, work.domain), payload: stringifyJson(work) });
    } catch (error) {
      const failure = Failure.from(error);
      if (failure.facts.harmless) task.settle(failure);
      else this.#giveUp(task, failure, Promise.resolve());
    }
  }

  /** Ends the wait either way: harmlessly if the store confirms in time that no worker has the task. */
  #giveUp(task: OpenTask, reason: Failure, offered: Promise<void>): void {
    const uncertain = (): void => {
      clearTimeout(timer);
      task.settle(reason.with({ harmless: false }));
    };
    const timer = setTimeout(uncertain, ANSWER_WITHIN_MS);
    void offered.then(() => this.#withdraw(task, reason)).then(uncertain);
  }

  async #withdraw(task: OpenTask, reason: Failure): Promise<void> {
    task.unwanted = reason;
    if (await this.#store.withdraw(task.id).catch(() => false)) task.settle(reason.with({ harmless: true }));
  }

  async #collect(ids: string[]): Promise<void> {
    // If the store is away, the next check asks again.
    for (const [id, outcome] of await this.#store.outcomes(ids).catch(() => [])) {
      const task = this.#open.get(id);
      task?.settle(this.#resultOf(task, outcome));
      if (this.#drainDeadline !== Infinity) this.drain();
    }
  }

  #resultOf({ name }: OpenTask, stored: string | null): Json | Failure {
    if (stored === null) {
      const lease = `runs.taskLease (${formatDuration(this.#leaseMs)})`;
      return new Failure('task_lease_expired', `The worker that claimed the task "${name}" was silent for ${lease}.`);
    }
    const outcome = readStored<TaskOutcome>(stored);
    if (outcome.state === 'completed') return outcome.output;
    const body = { reasonForIncompletion: outcome.reason ?? null, outputData: outcome.output };
    const facts = { harmless: true, privateDetail: outcome.reason, body };
    return new Failure('task_failed', `A worker reported that the task "${name}" failed.`, facts);
  }

  #checkLater(): void {
    this.#checker ??= setTimeout(async () => {
      await this.#check();
      this.#checker = undefined;
      if (this.#open.size > 0) this.#checkLater();
    }, CHECK_EVERY_MS);
  }

  async #check(): Promise<void> {
    if (this.#open.size > 0) await this.#collect([...this.#open.keys()]);
    const stopping =
      performance.now() > this.#drainDeadline
        ? new Failure('unavailable', 'The bridge is stopping, and no worker has claimed the task.')
        : undefined;
    for (const task of [...this.#open.values()]) {
      const reason = task.unwanted ?? stopping;
      if (reason) await this.#withdraw(task, reason);
    }
  }

  #forget(id: string): void {
    this.#open.delete(id);
    const ending = this.#persistence
      .keepTrying('end a worker task', { taskId: id }, () => this.#store.end(id))
      // This instance is then stopping, and the tasks of a stopped instance are not handed out.
      .catch(() => {})
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
