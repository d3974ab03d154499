import type { z } from 'zod';
import type { Records } from './records.ts';

export class MemoryRecords implements Records {
  readonly #records = new Map<string, string>();

  async list(folder: string): Promise<string[]> {
    const inside = [...this.#records.keys()].filter((path) => path.startsWith(`${folder}/`));
    return [...new Set(inside.map((path) => path.slice(folder.length + 1).replace(/\/.*/, '')))];
  }

  async read<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const text = this.#records.get(path);
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  }

  async write(path: string, record: object): Promise<void> {
    this.#records.set(path, JSON.stringify(record));
  }

  damaged(path: string, reason: string): Error {
    return new Error(`${path}: ${reason}`);
  }

  async close(): Promise<void> {
    this.#records.clear();
  }
}
