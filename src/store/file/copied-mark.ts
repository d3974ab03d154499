import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { StartError } from '../../failure/start-error.ts';
import { writeDurably } from './durable-files.ts';

const markIn = (dataFolder: string): string => join(dataFolder, 'copied-to-postgresql');

export function markAsCopied(dataFolder: string): Promise<void> {
  return writeDurably(markIn(dataFolder), `${new Date().toISOString()}\n`);
}

/** The folder's unfinished runs are PostgreSQL's now, and serving from both would run them twice. */
export function refuseIfCopied(dataFolder: string): void {
  const mark = markIn(dataFolder);
  if (!existsSync(mark)) return;
  throw new StartError(
    `The data folder was copied to PostgreSQL, so its unfinished runs would run a second time. Name that "store" in the configuration; or, to give the copy up, delete ${mark}.`,
  );
}
