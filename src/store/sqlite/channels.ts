import { Worker } from 'node:worker_threads';
import { packageFile } from '../../package-files.ts';
import type { Answer, Channel, Request } from './messages.ts';

/** A database in memory never waits for a disk, so it needs no thread. */
export function memoryChannel(): Channel {
  const connection = import('./connection.ts').then(({ Connection }) => new Connection());
  return { ask: async (request) => (await connection).answer(request), end: async () => {} };
}

/** SQLite is synchronous and waits for the disk at each commit, so a database in a file has a thread of its own. */
export class ThreadChannel implements Channel {
  readonly #file: string;
  /** In the order asked. */
  #waiting: ((answer: Answer) => void)[] = [];
  #worker: Worker | undefined;

  constructor(file: string) {
    this.#file = file;
  }

  ask(request: Request): Promise<Answer> {
    return new Promise((resolve) => {
      this.#worker ??= this.#start();
      this.#worker.postMessage(request);
      // An idle store does not keep the process alive.
      if (this.#waiting.push(resolve) === 1) this.#worker.ref();
    });
  }

  async end(): Promise<void> {
    await this.#worker?.terminate();
  }

  #start(): Worker {
    const worker = new Worker(packageFile('dist/store/sqlite/worker.js'), {
      workerData: this.#file,
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
      env: {},
      execArgv: [],
    });
    let message = 'its thread ended';
    worker.on('message', (answer: Answer) => {
      this.#waiting.shift()?.(answer);
      if (this.#waiting.length === 0) worker.unref();
    });
    worker.on('error', (error) => {
      message = error.message;
    });
    // The next request starts another.
    return worker.on('exit', () => {
      this.#worker = undefined;
      for (const resolve of this.#waiting.splice(0)) resolve({ trouble: { kind: 'failed', message } });
    });
  }
}
