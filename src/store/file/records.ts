import { createHash } from 'node:crypto';
import type { z } from 'zod';

/**
 * Small JSON objects by path, such as `definitions/pay`: on disk, or in memory for a bridge that keeps nothing.
 * Changes to one path apply in the order asked, and resolve once they would survive a power cut.
 */
export interface Records {
  /** The names of the records and folders in a folder, which need not exist. */
  list(folder: string): Promise<string[]>;
  /** Rejects with `damaged(…)` unless the record is absent or fits the schema. */
  read<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined>;
  /** Replaces it whole or not at all. The key `format` is taken. */
  write(path: string, record: object): Promise<void>;
  /** The error that stops the start because of this record. */
  damaged(path: string, reason: string): Error;
  close(): Promise<void>;
}

const PORTABLE_NAME = /^(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z\d_][a-z\d_-]{0,63}$/;
const READS_AT_ONCE = 32;

/** A name for `key` that is its own on any file system: one that ignores letter case, or reserves `con`, too. */
export function recordName(key: string): string {
  if (PORTABLE_NAME.test(key)) return key;
  const hint = key
    .slice(0, 24)
    .toLowerCase()
    .replace(/[^a-z\d]/g, '_');
  return `${hint}~${createHash('sha256').update(key, 'utf16le').digest('hex').slice(0, 32)}`;
}

/** Visits each name in a folder, a few at a time so as not to run out of file handles. */
export async function visitFolder(
  records: Records,
  folder: string,
  visit: (name: string) => Promise<void>,
): Promise<void> {
  const names = (await records.list(folder)).values();
  const goOn = async (): Promise<void> => {
    for (const name of names) await visit(name);
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, goOn));
}

/** Every record of a folder by its name. */
export async function readFolder<T>(records: Records, folder: string, schema: z.ZodType<T>): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  await visitFolder(records, folder, async (name) => {
    const record = await records.read(`${folder}/${name}`, schema);
    if (record !== undefined) found.set(name, record);
  });
  return found;
}
