import { type ResourceLimits, Worker } from 'node:worker_threads';

export interface ThreadProgram {
  /** The thread's code. It posts `undefined` when it is ready, and then one outcome for each job that it is sent. */
  file: string;
  /** Its `workerData`, to which a StopFlag is added. */
  settings?: object;
  resourceLimits?: ResourceLimits;
}

export interface StopFlag {
  /** Shared with the main thread, which sets it to 1 when nobody wants the job in progress any more. */
  stop: Int32Array;
}

export interface ThreadEvents<Outcome> {
  /** The thread can take a job: it has just started, or has finished the last one with `outcome`. */
  free(outcome?: Outcome): void;
  /** The thread is gone. There is an error unless it was told to end. */
  ended(error: unknown): void;
}

/** A worker thread that runs one job at a time. While it is idle, it does not hold the process open. */
export class JobThread<Job, Outcome> {
  readonly #worker: Worker;
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));

  constructor({ file, settings, resourceLimits }: ThreadProgram, events: ThreadEvents<Outcome>) {
    const workerData: StopFlag = { ...settings, stop: this.#stop };
    this.#worker = new Worker(file, { workerData, resourceLimits, env: {}, execArgv: [] });
    let failure: unknown;
    this.#worker.on('message', (outcome: Outcome | undefined) => {
      this.#worker.unref();
      events.free(outcome);
    });
    this.#worker.on('error', (error) => {
      failure = error;
    });
    this.#worker.on('exit', () => events.ended(failure));
  }

  start(job: Job): void {
    Atomics.store(this.#stop, 0, 0);
    this.#worker.ref();
    this.#worker.postMessage(job);
  }

  stopJob(): void {
    Atomics.store(this.#stop, 0, 1);
  }

  async end(): Promise<void> {
    await this.#worker.terminate();
  }
}
