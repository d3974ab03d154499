import { type Caller, permit } from '../../access/caller.ts';
import type { Log } from '../../base/log.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import type { TaskWait, WorkerTask } from '../../engine/ports/background.ts';
import { Failure } from '../../failure/failure.ts';
import type { ClaimedTask, TaskChange, TaskStore } from '../../store/tasks/task-store.ts';
import { OpenTasks } from './open-tasks.ts';
import { Poller, Pollers } from './pollers.ts';
import { queueOf, readStored, type TaskOutcome } from './task-messages.ts';

export interface TaskPoll {
  name: string;
  domain?: string;
  count: number;
  /** How long to wait for a first task, in milliseconds. */
  timeout: number;
  /** Is given what to call if the worker hangs up before the reply. */
  onHangUp?(listener: () => void): void;
}

export interface LeasedTask extends WorkerTask {
  id: string;
  leaseMs: number;
  /** How often it has been handed out, this time included. */
  polls: number;
  /** The output so far, of a task that its worker asked to be called back for. */
  progress?: Json;
}

/** With `callbackAfterMs`, the same key is offered the task again after that time. */
export type TaskUpdate = TaskOutcome | { state: 'running'; output: Json; callbackAfterMs: number };

/** What workers call. */
export interface TaskService {
  poll(caller: Caller, poll: TaskPoll): Promise<LeasedTask[]>;
  /** An update of a task that has ended is ignored. */
  update(caller: Caller, id: string, update: TaskUpdate): Promise<void>;
}

/** Runs that are finishing may still need workers, so polls go on; briefly, so that none holds up the stop. */
const LONGEST_POLL_WHEN_STOPPING_MS = 100;

export class WorkerTasks implements TaskService {
  readonly #store: TaskStore;
  readonly #leaseMs: number;
  readonly #log: Log;
  readonly #open: OpenTasks;
  readonly #pollers = new Pollers();
  #longestPoll = 300_000;

  constructor(store: TaskStore, leaseMs: number, log: Log) {
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#log = log;
    this.#open = new OpenTasks(store, leaseMs, log);
    store.listen({ offered: (queue) => this.#pollers.nudge(queue), reported: (id) => this.#open.collect(id) });
  }

  /** The `task` step. */
  run(task: WorkerTask, wait: TaskWait): Promise<Json> {
    return this.#open.run(task, wait);
  }

  end(id: string): void {
    this.#open.end(id);
  }

  async poll(caller: Caller, { name, domain, count, timeout, onHangUp }: TaskPoll): Promise<LeasedTask[]> {
    permit(caller, 'work');
    if (caller.domains && !(domain && caller.domains.includes(domain))) {
      throw new Failure('forbidden', `This key may poll only with \`domain\` set to: ${caller.domains.join(', ')}.`);
    }
    const poller = new Poller(caller.id);
    let hasHungUp = false;
    onHangUp?.(() => {
      hasHungUp = true;
      poller.end();
    });
    const claimed = await this.#claim(queueOf(name, domain), poller, count, timeout);
    if (!hasHungUp) return claimed.map((task) => this.#leased(task));
    if (claimed.length > 0) await this.#store.giveBack(claimed.map(({ id }) => id));
    return [];
  }

  async update(caller: Caller, id: string, update: TaskUpdate): Promise<void> {
    permit(caller, 'work');
    const result = await this.#store.change(id, caller.id, this.#changeFor(update));
    if (result === 'unknown') throw new Failure('not_found', 'There is no such task, or it ended long ago.');
    if (result === 'foreign') throw new Failure('forbidden', 'The task is not leased to this key.');
    if (result === 'ignored') {
      this.#log.warn({ taskId: id, worker: caller.name, state: update.state }, 'Ignored an update of an ended task');
    }
  }

  /** Ends the polls that are waiting. Call it when the bridge begins to stop. */
  drain(): void {
    this.#longestPoll = LONGEST_POLL_WHEN_STOPPING_MS;
    this.#pollers.endAll();
    this.#open.drain();
  }

  /** Call it once no run is left. */
  close(): Promise<void> {
    return this.#open.close();
  }

  async #claim(queue: string, poller: Poller, count: number, timeout: number): Promise<ClaimedTask[]> {
    const timer = setTimeout(() => poller.end(), Math.min(timeout, this.#longestPoll));
    let claimed: ClaimedTask[] = [];
    this.#pollers.add(queue, poller);
    try {
      do claimed = await this.#store.claim(queue, poller.holder, count, this.#leaseMs);
      while (claimed.length === 0 && (await poller.nudged()));
      return claimed;
    } finally {
      clearTimeout(timer);
      this.#pollers.delete(queue, poller);
      // Passes on a nudge that it did not use, or word that there may be more than it could take.
      if (poller.isNudged || claimed.length === count) this.#pollers.nudge(queue);
    }
  }

  #leased({ id, payload, polls, progress }: ClaimedTask): LeasedTask {
    const leased = { ...readStored<WorkerTask>(payload), id, polls, leaseMs: this.#leaseMs };
    return progress === null ? leased : { ...leased, progress: readStored<Json>(progress) };
  }

  #changeFor(update: TaskUpdate): TaskChange {
    if (update.state !== 'running') return { outcome: stringifyJson(update) };
    const afterMs = update.callbackAfterMs;
    if (afterMs === 0) return { leaseMs: this.#leaseMs };
    return { leaseMs: afterMs + this.#leaseMs, callback: { afterMs, progress: stringifyJson(update.output) } };
  }
}
