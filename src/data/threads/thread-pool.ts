import { availableParallelism } from 'node:os';
import { JobThread, type ThreadProgram } from './job-thread.ts';

export interface PoolSettings extends ThreadProgram {
  maxThreads: number;
  /** The jobs of one group hold at most this many threads, so that slow ones leave room for other groups. */
  threadsPerGroup: number;
  /** A thread that has been idle this long ends, unless it is one of the last `threadsKept`. */
  idleMs: number;
  threadsKept: number;
}

export interface SubmittedJob<Outcome> {
  /** Rejects with PoolClosed, with the reason given to `cancel`, or with the error that ended the job's thread. */
  outcome: Promise<Outcome>;
  /** Takes the job out of the queue, or sets its thread's stop flag. */
  cancel(reason: unknown): void;
}

export class PoolClosed extends Error {
  override readonly name = 'PoolClosed';
}

interface Task<Job, Outcome> {
  job: Job;
  group: string;
  finish(outcome: Outcome): void;
  fail(reason: unknown): void;
}

const THREADS_FOR_QUICK_JOBS = Math.max(1, availableParallelism() - 1);
/** A job is slow once it has run this long, and others then get a new thread rather than wait for it. */
const SLOW_MS = 25;

/**
 * Hands jobs to worker threads. Quick jobs share one thread for each spare core, and more start only while jobs are
 * slow. Pool libraries start a thread whenever all are busy, which for a burst of short scripts costs far more CPU time
 * and memory than it saves.
 */
export class ThreadPool<Job, Outcome> {
  readonly #settings: PoolSettings;
  /** By group. Groups take turns, however many jobs each has waiting. */
  readonly #waiting = new Map<string, Set<Task<Job, Outcome>>>();
  readonly #running = new Map<JobThread<Job, Outcome>, { task: Task<Job, Outcome>; since: number }>();
  /** The most recently used is last, and is taken first, so that spare threads stay idle and end. */
  #idle: { thread: JobThread<Job, Outcome>; since: number }[] = [];
  #starting: JobThread<Job, Outcome> | undefined;
  #growthTimer: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(settings: PoolSettings) {
    this.#settings = settings;
  }

  submit(job: Job, group = ''): SubmittedJob<Outcome> {
    let task: Task<Job, Outcome>;
    const outcome = new Promise<Outcome>((finish, fail) => {
      task = { job, group, finish, fail };
      if (this.#isClosed) return fail(new PoolClosed());
      this.#waiting.set(group, (this.#waiting.get(group) ?? new Set<Task<Job, Outcome>>()).add(task));
      this.#dispatch();
    });
    return { outcome, cancel: (reason) => this.#cancel(task, reason) };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#growthTimer);
    clearInterval(this.#idleTimer);
    for (const task of this.#takeAllWaiting()) task.fail(new PoolClosed());
    const threads = [...this.#running.keys(), ...this.#idle.map(({ thread }) => thread), this.#starting];
    await Promise.all(threads.map((thread) => thread?.end()));
  }

  #cancel(task: Task<Job, Outcome>, reason: unknown): void {
    this.#leaveQueue(task);
    for (const [thread, running] of this.#running) if (running.task === task) thread.stopJob();
    task.fail(reason);
  }

  #dispatch(): void {
    for (let task = this.#nextTask(); task; task = this.#nextTask()) {
      const thread = this.#idle.pop()?.thread;
      if (!thread) {
        this.#growIfStuck();
        return;
      }
      this.#leaveQueue(task);
      this.#running.set(thread, { task, since: performance.now() });
      thread.start(task.job);
    }
  }

  #nextTask(): Task<Job, Outcome> | undefined {
    for (const [group, tasks] of this.#waiting) {
      let held = 0;
      for (const { task } of this.#running.values()) if (task.group === group) held++;
      if (held < this.#settings.threadsPerGroup) return tasks.values().next().value;
    }
    return undefined;
  }

  /** Also sends the task's group to the back of the line. */
  #leaveQueue(task: Task<Job, Outcome>): void {
    const tasks = this.#waiting.get(task.group);
    if (!tasks?.delete(task)) return;
    this.#waiting.delete(task.group);
    if (tasks.size > 0) this.#waiting.set(task.group, tasks);
  }

  #takeAllWaiting(): Task<Job, Outcome>[] {
    const tasks = [...this.#waiting.values()].flatMap((ofOneGroup) => [...ofOneGroup]);
    this.#waiting.clear();
    return tasks;
  }

  #growIfStuck(): void {
    if (this.#starting || this.#running.size >= this.#settings.maxThreads) return;
    const now = performance.now();
    const quick = [...this.#running.values()].filter(({ since }) => now - since < SLOW_MS).length;
    if (quick < THREADS_FOR_QUICK_JOBS) this.#addThread();
    else this.#growthTimer ??= setTimeout(() => this.#lookAgain(), SLOW_MS).unref();
  }

  #lookAgain(): void {
    this.#growthTimer = undefined;
    this.#dispatch();
  }

  #addThread(): void {
    const thread: JobThread<Job, Outcome> = new JobThread(this.#settings, {
      free: (outcome) => {
        if (outcome !== undefined) this.#running.get(thread)?.task.finish(outcome);
        this.#forget(thread);
        this.#idle.push({ thread, since: performance.now() });
        this.#dispatch();
      },
      ended: (error) => {
        // If a thread cannot start, the next would fare no better.
        const lost = thread === this.#starting ? this.#takeAllWaiting() : [this.#running.get(thread)?.task];
        for (const task of lost) task?.fail(this.#isClosed ? new PoolClosed() : error);
        this.#forget(thread);
        this.#dispatch();
      },
    });
    this.#starting = thread;
    this.#idleTimer ??= setInterval(() => this.#endSpareThreads(), this.#settings.idleMs).unref();
  }

  #forget(thread: JobThread<Job, Outcome>): void {
    if (this.#starting === thread) this.#starting = undefined;
    this.#running.delete(thread);
    this.#idle = this.#idle.filter((idle) => idle.thread !== thread);
  }

  #endSpareThreads(): void {
    const { idleMs, threadsKept } = this.#settings;
    const spare = this.#idle.slice(0, Math.max(0, this.#idle.length - threadsKept));
    for (const { thread, since } of spare) {
      if (performance.now() - since < idleMs) continue;
      this.#forget(thread);
      void thread.end();
    }
  }
}
