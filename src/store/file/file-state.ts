import { z } from 'zod';
import { Turns } from '../../base/turns.ts';
import type { SharedState } from '../shared-state.ts';
import { type Records, readFolder, recordName } from './records.ts';

const entrySchema = z.object({ key: z.string(), value: z.string(), expiresAt: z.number().optional() });
export type StateEntry = z.output<typeof entrySchema>;

const SWEEP_EVERY = 60_000;

/** One record a key, all of them also held in memory. */
export class FileState implements SharedState {
  readonly #records: Records;
  readonly #entries: Map<string, StateEntry>;
  readonly #changes = new Turns();
  readonly #locks = new Turns();
  #nextSweep = 0;

  private constructor(records: Records, entries: StateEntry[]) {
    this.#records = records;
    this.#entries = new Map(entries.map((entry) => [entry.key, entry]));
  }

  static async open(records: Records): Promise<FileState> {
    return new FileState(records, [...(await readFolder(records, 'state', entrySchema)).values()]);
  }

  entries(): StateEntry[] {
    return [...this.#entries.values()].filter(isLive);
  }

  async get(key: string): Promise<string | undefined> {
    const entry = this.#entries.get(key);
    return entry && isLive(entry) ? entry.value : undefined;
  }

  async set(key: string, value: string, expiresAt?: number): Promise<void> {
    const entry = { key, value, expiresAt };
    await this.#changes.take(key, async () => {
      await this.#records.write(pathOf(key), entry);
      this.#entries.set(key, entry);
    });
    if (Date.now() >= this.#nextSweep) await this.#sweep();
  }

  take(key: string): Promise<string | undefined> {
    return this.#changes.take(key, async () => {
      const value = await this.get(key);
      if (value !== undefined) await this.#remove(key);
      return value;
    });
  }

  withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
    return this.#locks.take(key, work);
  }

  async #sweep(): Promise<void> {
    this.#nextSweep = Date.now() + SWEEP_EVERY;
    for (const { key } of [...this.#entries.values()].filter((entry) => !isLive(entry))) {
      await this.#changes.take(key, async () => {
        if ((await this.get(key)) === undefined) await this.#remove(key);
      });
    }
  }

  async #remove(key: string): Promise<void> {
    await this.#records.remove(pathOf(key));
    this.#entries.delete(key);
  }
}

function pathOf(key: string): string {
  return `state/${recordName(key)}`;
}

function isLive({ expiresAt }: StateEntry): boolean {
  return expiresAt === undefined || expiresAt > Date.now();
}
