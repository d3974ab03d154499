import { type Caller, may, permit } from '../../access/caller.ts';
import type { Log } from '../../base/log.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import type { TaskWait, WorkerTask } from '../../engine/ports/background.ts';
import { Failure } from '../../failure/failure.ts';
import type { ClaimedTask, StoredTask, TaskChange, TaskStore } from '../../store/tasks/task-store.ts';
import { Domains, NOTE_POLLS_EVERY_MS } from './domains.ts';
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

/** With `callbackAfterMs`, the same key is offered the task again after that time. Without, the lease is renewed. */
export type TaskUpdate = TaskOutcome | { state: 'running'; output: Json; callbackAfterMs?: number };

/** Once a task has ended, only its id, state and counts are left. */
export interface ShownTask extends Partial<WorkerTask>, Omit<LeasedTask, keyof WorkerTask> {
  state: StoredTask['state'];
  outcome?: TaskOutcome;
}

export type TaskLogLine = { text: string; at: number };

/** What workers call. */
export interface TaskService {
  poll(caller: Caller, poll: TaskPoll): Promise<LeasedTask[]>;
  /** An update of a task that has ended is ignored. */
  update(caller: Caller, id: string, update: TaskUpdate, logs?: readonly string[]): Promise<void>;
  /** This and the two below are for the key that claimed the task, and for admins. */
  get(caller: Caller, id: string): Promise<ShownTask>;
  addLog(caller: Caller, id: string, text: string): Promise<void>;
  logs(caller: Caller, id: string): Promise<TaskLogLine[]>;
}

const LONGEST_LOGS = 65_536;

/** Runs that are finishing may still need workers, so polls go on; briefly, so that none holds up the stop. */
const LONGEST_POLL_WHEN_STOPPING_MS = 100;

export class WorkerTasks implements TaskService {
  readonly #store: TaskStore;
  readonly #leaseMs: number;
  readonly #log: Log;
  readonly #domains: Domains;
  readonly #open: OpenTasks;
  readonly #pollers = new Pollers();
  #longestPoll = 300_000;

  constructor(store: TaskStore, leaseMs: number, log: Log) {
    this.#store = store;
    this.#leaseMs = leaseMs;
    this.#log = log;
    this.#domains = new Domains(store);
    this.#open = new OpenTasks(store, this.#domains, leaseMs, log);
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
    const queue = queueOf(name, domain);
    // Polls with no domain are not noted, so NO_DOMAIN counts only at the end of a list.
    const noting = domain ? setInterval(() => this.#domains.notePoll(queue), NOTE_POLLS_EVERY_MS) : undefined;
    const [claimed] = await Promise.all([
      this.#claim(queue, poller, count, timeout).finally(() => clearInterval(noting)),
      domain && this.#domains.notePoll(queue),
    ]);
    if (!hasHungUp) return claimed.map((task) => this.#leased(task));
    if (claimed.length > 0) await this.#store.giveBack(claimed.map(({ id }) => id));
    return [];
  }

  async update(caller: Caller, id: string, update: TaskUpdate, logs: readonly string[] = []): Promise<void> {
    permit(caller, 'work');
    const result = await this.#store.change(id, caller.id, this.#changeFor(update));
    if (result === 'unknown') throw noSuchTask();
    if (result === 'foreign') throw notLeased();
    if (result === 'ignored') {
      this.#log.warn({ taskId: id, worker: caller.name, state: update.state }, 'Ignored an update of an ended task');
    } else if (logs.length > 0 && !(await this.#appendLogs(id, logs))) {
      // Refusing the update would lose the outcome of work that has been done.
      this.#log.warn({ taskId: id, worker: caller.name }, "Dropped an update's logs, as the task's log is full");
    }
  }

  async get(caller: Caller, id: string): Promise<ShownTask> {
    const { state, polls, payload, progress, outcome } = await this.#own(caller, id);
    const read = <T>(text: string | null): T | undefined => (text === null ? undefined : readStored<T>(text));
    const work = read<WorkerTask>(payload);
    return { ...work, id, state, polls, leaseMs: this.#leaseMs, progress: read(progress), outcome: read(outcome) };
  }

  async addLog(caller: Caller, id: string, text: string): Promise<void> {
    await this.#own(caller, id);
    if (!(await this.#appendLogs(id, [text])))
      throw new Failure('bad_request', `A task's log holds at most ${LONGEST_LOGS} characters.`);
  }

  async logs(caller: Caller, id: string): Promise<TaskLogLine[]> {
    const { logs } = await this.#own(caller, id);
    return logs
      .split('\n')
      .slice(0, -1)
      .map(readStored<TaskLogLine>);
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

  async #own(caller: Caller, id: string): Promise<StoredTask> {
    permit(caller, 'work');
    const task = await this.#store.find(id);
    if (!task) throw noSuchTask();
    if (task.holder !== caller.id && !may(caller, 'administer')) throw notLeased();
    return task;
  }

  #appendLogs(id: string, texts: readonly string[]): Promise<boolean> {
    const lines = texts.map((text) => `${JSON.stringify({ text, at: Date.now() } satisfies TaskLogLine)}\n`);
    return this.#store.appendLogs(id, lines.join(''), LONGEST_LOGS);
  }

  #leased({ id, payload, polls, progress }: ClaimedTask): LeasedTask {
    const leased = { ...readStored<WorkerTask>(payload), id, polls, leaseMs: this.#leaseMs };
    return progress === null ? leased : { ...leased, progress: readStored<Json>(progress) };
  }

  #changeFor(update: TaskUpdate): TaskChange {
    if (update.state !== 'running') return { outcome: stringifyJson(update), verdict: update.state };
    const afterMs = update.callbackAfterMs;
    if (afterMs === undefined) return { leaseMs: this.#leaseMs };
    return { leaseMs: afterMs + this.#leaseMs, callback: { afterMs, progress: stringifyJson(update.output) } };
  }
}

function noSuchTask(): Failure {
  return new Failure('not_found', 'There is no such task, or it ended long ago.');
}

function notLeased(): Failure {
  return new Failure('forbidden', 'The task is not leased to this key.');
}
