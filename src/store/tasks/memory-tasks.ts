import { systemClock } from '../../base/clock.ts';
import {
  type ChangeResult,
  type ClaimedTask,
  ENDED_TASKS_KEPT_MS,
  type NewTask,
  type TaskChange,
  type TaskListener,
  type TaskStore,
} from './task-store.ts';

interface Task extends NewTask, ClaimedTask {
  holder?: string;
  leaseEnd: number;
  outcome?: string;
  stopCallback?(): void;
}

const MOST_ENDED_TASKS = 100_000;

/** The tasks of a single instance. Nothing is written down, since a restart interrupts the runs that wait for them. */
export class MemoryTasks implements TaskStore {
  readonly #tasks = new Map<string, Task>();
  readonly #offered = new Map<string, Set<Task>>();
  /** Oldest first. */
  readonly #ended = new Map<string, { holder: string | undefined; at: number }>();
  #listener: TaskListener | undefined;

  async offer(offered: NewTask): Promise<void> {
    const task: Task = { ...offered, polls: 0, progress: null, leaseEnd: Infinity };
    this.#tasks.set(task.id, task);
    this.#putOnOffer(task);
  }

  async claim(queue: string, holder: string, count: number, leaseMs: number): Promise<ClaimedTask[]> {
    const claimed: ClaimedTask[] = [];
    for (const task of this.#offered.get(queue) ?? []) {
      if (claimed.length === count) break;
      if ((task.holder ?? holder) !== holder || hasLapsed(task)) continue;
      this.#takeOffOffer(task);
      task.holder = holder;
      task.leaseEnd = systemClock.now() + leaseMs;
      claimed.push({ id: task.id, payload: task.payload, polls: ++task.polls, progress: task.progress });
    }
    return claimed;
  }

  async giveBack(ids: readonly string[]): Promise<void> {
    for (const task of ids.flatMap((id) => this.#tasks.get(id) ?? [])) {
      if (task.outcome !== undefined || hasLapsed(task)) continue;
      if (--task.polls === 0) Object.assign(task, { holder: undefined, leaseEnd: Infinity });
      this.#putOnOffer(task);
    }
  }

  async change(id: string, holder: string, change: TaskChange): Promise<ChangeResult> {
    const task = this.#tasks.get(id);
    const known = task ?? this.#ended.get(id);
    if (!known) return 'unknown';
    if (known.holder !== holder) return 'foreign';
    if (!task || task.outcome !== undefined || hasLapsed(task)) return 'ignored';
    this.#takeOffOffer(task);
    if ('outcome' in change) {
      task.outcome = change.outcome;
      this.#listener?.reported(id);
      return 'changed';
    }
    task.leaseEnd = systemClock.now() + change.leaseMs;
    if (change.callback) {
      task.progress = change.callback.progress;
      task.stopCallback = systemClock.after(change.callback.afterMs, () => this.#putOnOffer(task), 'wait');
    }
    return 'changed';
  }

  async outcomes(ids: readonly string[]): Promise<Map<string, string | null>> {
    const settled = ids
      .flatMap((id) => this.#tasks.get(id) ?? [])
      .filter((task) => task.outcome !== undefined || hasLapsed(task));
    return new Map(settled.map((task) => [task.id, task.outcome ?? null]));
  }

  async withdraw(id: string): Promise<boolean> {
    if ((this.#tasks.get(id) ?? this.#ended.get(id))?.holder !== undefined) return false;
    await this.end(id);
    return true;
  }

  async end(id: string): Promise<void> {
    const task = this.#tasks.get(id);
    if (!task) return;
    this.#takeOffOffer(task);
    this.#tasks.delete(id);
    const now = systemClock.now();
    this.#ended.set(id, { holder: task.holder, at: now });
    for (const [oldest, { at }] of this.#ended) {
      if (this.#ended.size <= MOST_ENDED_TASKS && at > now - ENDED_TASKS_KEPT_MS) break;
      this.#ended.delete(oldest);
    }
  }

  listen(listener: TaskListener): void {
    this.#listener = listener;
  }

  #putOnOffer(task: Task): void {
    this.#offered.set(task.queue, (this.#offered.get(task.queue) ?? new Set<Task>()).add(task));
    this.#listener?.offered(task.queue);
  }

  #takeOffOffer(task: Task): void {
    task.stopCallback?.();
    const offered = this.#offered.get(task.queue);
    if (offered?.delete(task) && offered.size === 0) this.#offered.delete(task.queue);
  }
}

function hasLapsed(task: Task): boolean {
  return task.leaseEnd <= systemClock.now();
}
