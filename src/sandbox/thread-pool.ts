import { availableParallelism } from 'node:os';
import type { Cancellation } from '../base/cancellation.ts';
import { Failure } from '../failure/failure.ts';
import type { ScriptJob, ScriptOutcome, ThreadSettings } from './script-job.ts';
import { ScriptThread } from './script-thread.ts';

interface Task {
  job: ScriptJob;
  finish(outcome: ScriptOutcome): void;
  fail(reason: Failure): void;
}

/** One script may hold only a share of the threads, so that many runs of an endless one leave room for the others. */
const THREADS_PER_SCRIPT = Math.max(4, availableParallelism());
const MAX_THREADS = THREADS_PER_SCRIPT + 12;
const THREADS_FOR_QUICK_JOBS = Math.max(1, availableParallelism() - 1);
/** A job is slow once it has run this long, and others then get a new thread rather than wait for it. */
const SLOW_MS = 25;
const IDLE_MS = 30_000;
const STOPPED: ScriptOutcome = { kind: 'stopped', log: [] };

/** Hands jobs to threads. A general pool would start a thread for every job that finds the others busy. */
export class ThreadPool {
  readonly #limits: Omit<ThreadSettings, 'stop'>;
  /** By code. Scripts take turns, however many jobs each has waiting. */
  readonly #waiting = new Map<string, Set<Task>>();
  readonly #running = new Map<ScriptThread, { task: Task; since: number }>();
  /** The most recently used is last, and is taken first, so that spare threads stay idle and end. */
  #idle: { thread: ScriptThread; since: number }[] = [];
  #starting: ScriptThread | undefined;
  #growthTimer: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(limits: Omit<ThreadSettings, 'stop'>) {
    this.#limits = limits;
  }

  run(job: ScriptJob, cancellation: Cancellation): Promise<ScriptOutcome> {
    if (cancellation.reason) return Promise.reject(cancellation.reason);
    if (this.#isClosed) return Promise.resolve(STOPPED);
    let unsubscribe: () => void;
    return new Promise<ScriptOutcome>((finish, fail) => {
      const task = { job, finish, fail };
      unsubscribe = cancellation.subscribe((reason) => this.#cancel(task, reason));
      this.#waiting.set(job.code, (this.#waiting.get(job.code) ?? new Set<Task>()).add(task));
      this.#dispatch();
    }).finally(() => unsubscribe());
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#growthTimer);
    clearInterval(this.#idleTimer);
    for (const task of this.#takeAllWaiting()) task.finish(STOPPED);
    const threads = [...this.#running.keys(), ...this.#idle.map(({ thread }) => thread), this.#starting];
    await Promise.all(threads.map((thread) => thread?.end()));
  }

  #cancel(task: Task, reason: Failure): void {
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

  #nextTask(): Task | undefined {
    for (const [code, tasks] of this.#waiting) {
      let held = 0;
      for (const { task } of this.#running.values()) if (task.job.code === code) held++;
      if (held < THREADS_PER_SCRIPT) return tasks.values().next().value;
    }
    return undefined;
  }

  /** Also sends the task's script to the back of the line. */
  #leaveQueue(task: Task): void {
    const tasks = this.#waiting.get(task.job.code);
    if (!tasks?.delete(task)) return;
    this.#waiting.delete(task.job.code);
    if (tasks.size > 0) this.#waiting.set(task.job.code, tasks);
  }

  #takeAllWaiting(): Task[] {
    const tasks = [...this.#waiting.values()].flatMap((ofOneScript) => [...ofOneScript]);
    this.#waiting.clear();
    return tasks;
  }

  #growIfStuck(): void {
    if (this.#starting || this.#running.size >= MAX_THREADS) return;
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
    const thread: ScriptThread = new ScriptThread(this.#limits, {
      free: (outcome) => {
        if (outcome) this.#running.get(thread)?.task.finish(outcome);
        this.#forget(thread);
        this.#idle.push({ thread, since: performance.now() });
        this.#dispatch();
      },
      ended: (error) => {
        // If a thread cannot start, the next would fare no better.
        const lost = thread === this.#starting ? this.#takeAllWaiting() : [this.#running.get(thread)?.task];
        for (const task of lost) this.#isClosed ? task?.finish(STOPPED) : task?.fail(Failure.from(error));
        this.#forget(thread);
        this.#dispatch();
      },
    });
    this.#starting = thread;
    this.#idleTimer ??= setInterval(() => this.#endSpareThreads(), IDLE_MS).unref();
  }

  #forget(thread: ScriptThread): void {
    if (this.#starting === thread) this.#starting = undefined;
    this.#running.delete(thread);
    this.#idle = this.#idle.filter((idle) => idle.thread !== thread);
  }

  /** One stays, so that a script that runs now and then does not wait for a thread to start. */
  #endSpareThreads(): void {
    for (const { thread, since } of this.#idle.slice(0, -1)) {
      if (performance.now() - since < IDLE_MS) continue;
      this.#forget(thread);
      void thread.end();
    }
  }
}
