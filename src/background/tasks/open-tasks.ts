import { randomUUID } from 'node:crypto';
import type { Cancellation } from '../../base/cancellation.ts';
import type { Log } from '../../base/log.ts';
import { pause } from '../../base/waiting.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatDuration } from '../../data/quantities.ts';
import type { TaskWait, WorkerTask } from '../../engine/ports/background.ts';
import { Failure } from '../../failure/failure.ts';
import { OutageRetry } from '../../store/outage-retry.ts';
import type { TaskStore } from '../../store/tasks/task-store.ts';
import type { Domains } from './domains.ts';
import { queueOf, readStored, type TaskOutcome } from './task-messages.ts';

interface OpenTask {
  id: string;
  name: string;
  /** It belongs to a journalled run, and outlives this instance. */
  isLasting: boolean;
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
  readonly #domains: Domains;
  readonly #leaseMs: number;
  readonly #persistence: OutageRetry;
  readonly #open = new Map<string, OpenTask>();
  readonly #ending = new Set<Promise<unknown>>();
  #checker: NodeJS.Timeout | undefined;
  #drainDeadline = Infinity;

  constructor(store: TaskStore, domains: Domains, leaseMs: number, log: Log) {
    this.#domains = domains;
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#persistence = new OutageRetry(log);
  }

  /** The `task` step. */
  async run(work: WorkerTask, { lastingId, mayExist, cancellation, whileUnclaimed }: TaskWait): Promise<Json> {
    const early = cancellation.reason ?? whileUnclaimed.reason;
    if (early && !mayExist) throw early.with({ harmless: true });
    const subscriptions: (() => void)[] = [];
    const id = lastingId ?? randomUUID();
    const result = await new Promise<Json | Failure>((settle) => {
      const task: OpenTask = { id, name: work.name, isLasting: lastingId !== undefined, settle };
      this.#open.set(id, task);
      this.#checkLater();
      const offered = early ? Promise.resolve() : this.#offer(task, work, cancellation);
      // A run that is handed over leaves its task as it is, for whoever goes on with the run.
      const unlessHandedOver = (end: (reason: Failure) => void) => (reason: Failure) =>
        reason.code === 'run_continues' ? settle(reason) : end(reason);
      const withdraw = unlessHandedOver((reason) => void offered.then(() => this.#withdraw(task, reason)));
      const giveUp = unlessHandedOver((reason) => this.#giveUp(task, reason, offered));
      subscriptions.push(whileUnclaimed.subscribe(withdraw), cancellation.subscribe(giveUp));
      if (early) (cancellation.reason ? giveUp : withdraw)(early);
      if (mayExist) this.collect(id);
    });
    for (const unsubscribe of subscriptions) unsubscribe();
    this.#open.delete(id);
    if (lastingId === undefined) this.end(id);
    if (result instanceof Failure) throw result;
    return result;
  }

  /** Fetches the outcome of a task, if it is one of this instance's. */
  collect(id: string): void {
    if (this.#open.has(id)) void this.#collect([id]);
  }

  /** Deletes a task's data. */
  end(id: string): void {
    const ending = this.#persistence
      .keepTrying('end a worker task', { taskId: id }, () => this.#store.end(id))
      // This instance is then stopping, and the tasks of a stopped instance are not handed out.
      .catch(() => {})
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }

  drain(): void {
    this.#drainDeadline = performance.now() + DRAIN_PATIENCE_MS;
  }

  async close(): Promise<void> {
    clearTimeout(this.#checker);
    this.#persistence.stopSoon();
    await Promise.all(this.#ending);
  }

  async #offer(task: OpenTask, work: WorkerTask, cancellation: Cancellation): Promise<void> {
    const run = task.isLasting ? work.runId : undefined;
    const offerIn = (domain: string | undefined): Promise<void> =>
      this.#store.offer({
        id: task.id,
        queue: queueOf(work.name, domain),
        payload: stringifyJson({ ...work, domain }),
        run,
      });
    for (;;) {
      const failure = await this.#domains
        .choose(work.name, work.domain)
        .then(offerIn)
        .then(() => undefined, Failure.from);
      if (!failure) return;
      if (!task.isLasting)
        return failure.facts.harmless ? task.settle(failure) : this.#giveUp(task, failure, Promise.resolve());
      // A journalled run waits for the store, and offering a task twice changes nothing.
      await pause(CHECK_EVERY_MS, cancellation);
      if (cancellation.reason) return;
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
      const reason = task.unwanted ?? (task.isLasting ? undefined : stopping);
      if (reason) await this.#withdraw(task, reason);
    }
  }
}
