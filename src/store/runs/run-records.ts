import { z } from 'zod';
import { type Records, readFolder } from '../file/records.ts';
import type { RunEnding, StoredRun } from './run-store.ts';

export interface RunHead {
  run: StoredRun;
  /** Milliseconds since the epoch. */
  endedAt?: number;
}

export interface RunPayload {
  input?: string;
  result?: string;
}

const FOLDER = 'runs';

const payloadSchema = z.object({ input: z.string().optional(), result: z.string().optional() });

const recordSchema = payloadSchema
  .extend({
    run: z.object({
      id: z.uuid(),
      workflow: z.string(),
      version: z.int(),
      caller: z.string().nullable(),
      owner: z.string(),
      lane: z.string(),
      state: z.enum(['queued', 'running', 'completed', 'failed', 'cancelled', 'interrupted']),
      attempt: z.int(),
      startedAt: z.number(),
      ending: z.custom<RunEnding>().optional(),
    }),
    endedAt: z.number().optional(),
  })
  .refine(({ run, input }) => input !== undefined || run.state === 'completed' || run.state === 'cancelled', {
    path: ['input'],
  });

/** One record a run, replaced whole at each change, so that deleting its input leaves no copy behind. */
export class RunRecords {
  readonly #records: Records;

  constructor(records: Records) {
    this.#records = records;
  }

  /** Checks every record, oldest first. Whatever was running when the last process ended is now interrupted. */
  async recover(): Promise<RunHead[]> {
    const headSchema = recordSchema.transform(({ run, endedAt }): RunHead => ({ run, endedAt }));
    const heads = await readFolder(this.#records, FOLDER, headSchema);
    for (const [name, { run }] of heads) {
      // A copy of a record would otherwise bring back a state that the run has left.
      if (name !== run.id) throw this.#records.damaged(`${FOLDER}/${name}`, `holds the run ${run.id}`);
    }
    for (const head of [...heads.values()].filter(({ run }) => run.state === 'running')) {
      head.run.state = 'interrupted';
      head.endedAt = Date.now();
      await this.write(head, await this.read(head.run.id));
    }
    return [...heads.values()].sort((a, b) => a.run.startedAt - b.run.startedAt);
  }

  write(head: RunHead, payload: RunPayload): Promise<void> {
    return this.#records.write(`${FOLDER}/${head.run.id}`, { ...head, ...payload });
  }

  async read(id: string): Promise<RunPayload> {
    const payload = await this.#records.read(`${FOLDER}/${id}`, payloadSchema);
    if (!payload) throw this.#records.damaged(`${FOLDER}/${id}`, 'is missing');
    return payload;
  }

  remove(id: string): Promise<void> {
    return this.#records.remove(`${FOLDER}/${id}`);
  }
}
