import { Worker } from 'node:worker_threads';
import { packageFile } from '../package-files.ts';
import type { ScriptJob, ScriptOutcome, ThreadSettings } from './script-job.ts';

/** Room for the native frames behind QuickJS's own stack limit, so that QuickJS is the one to notice an overflow. */
const STACK_MB = 32;

export interface ThreadEvents {
  /** It can take a job: it has started, or has finished the last one. */
  free(outcome?: ScriptOutcome): void;
  /** It is gone. There is an error unless it was told to end. */
  ended(error: unknown): void;
}

/** A worker thread that runs one job at a time. */
export class ScriptThread {
  readonly #worker: Worker;
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));

  constructor(limits: Omit<ThreadSettings, 'stop'>, events: ThreadEvents) {
    this.#worker = new Worker(packageFile('dist/sandbox/worker.js'), {
      workerData: { ...limits, stop: this.#stop } satisfies ThreadSettings,
      resourceLimits: { stackSizeMb: STACK_MB, maxYoungGenerationSizeMb: 4 },
      env: {},
      execArgv: [],
    });
    let failure: unknown;
    this.#worker.on('message', (outcome: ScriptOutcome | undefined) => {
      this.#worker.unref();
      events.free(outcome);
    });
    this.#worker.on('error', (error) => {
      failure = error;
    });
    this.#worker.on('exit', () => events.ended(failure));
  }

  start(job: ScriptJob): void {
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
