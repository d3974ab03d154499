import { availableParallelism } from 'node:os';
import type { Cancellation } from '../base/cancellation.ts';
import { PoolClosed, ThreadPool } from '../data/threads/thread-pool.ts';
import { Failure } from '../failure/failure.ts';
import { packageFile } from '../package-files.ts';
import type { ScriptJob, ScriptLimits, ScriptOutcome } from './script-job.ts';

/** One script may hold only a share of the threads, so that many runs of an endless one leave room for the others. */
const THREADS_PER_SCRIPT = Math.max(4, availableParallelism());
/** Room for the native frames behind QuickJS's own stack limit, so that QuickJS is the one to notice an overflow. */
const STACK_MB = 32;

/** The worker threads on which scripts run. */
export class ScriptThreads {
  readonly #pool: ThreadPool<ScriptJob, ScriptOutcome>;

  constructor(limits: ScriptLimits) {
    this.#pool = new ThreadPool({
      file: packageFile('dist/sandbox/worker.js'),
      settings: limits,
      resourceLimits: { stackSizeMb: STACK_MB, maxYoungGenerationSizeMb: 4 },
      maxThreads: THREADS_PER_SCRIPT + 12,
      threadsPerGroup: THREADS_PER_SCRIPT,
      idleMs: 30_000,
      // A script that runs now and then should not have to wait for a thread to start.
      threadsKept: 1,
    });
  }

  async run(job: ScriptJob, cancellation: Cancellation): Promise<ScriptOutcome> {
    if (cancellation.reason) throw cancellation.reason;
    const { outcome, cancel } = this.#pool.submit(job, job.code);
    const unsubscribe = cancellation.subscribe(cancel);
    try {
      return await outcome;
    } catch (error) {
      if (error instanceof PoolClosed) return { kind: 'stopped', log: [] };
      throw Failure.from(error);
    } finally {
      unsubscribe();
    }
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
