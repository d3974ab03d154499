import { readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { Turns } from '../../base/turns.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { makeFolderDurably, UNFINISHED, writeDurably } from './durable-files.ts';
import { lockFolder } from './folder-lock.ts';
import type { Records } from './records.ts';
import { damaged, tooNew } from './unusable-file.ts';

const RECORD_FORMAT = 1;
/** An empty record, whose format stands for the layout of the whole folder. */
export const MARKER = 'store';
export const FOLDER_FORMAT = 2;
/** Leaves out what others put there, such as `.DS_Store` or an editor's backup. */
const OWN_ENTRY = /^([^.]+)(?:\.json)?$/;

const envelope = z.looseObject({ format: z.int().min(1) });
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** One JSON file a record, in a folder that this process alone holds. */
export class DiskRecords implements Records {
  /** Absolute. */
  readonly root: string;
  readonly #unlock: () => Promise<void>;
  readonly #turns = new Turns();
  #isClosed = false;

  private constructor(root: string, unlock: () => Promise<void>) {
    this.root = root;
    this.#unlock = unlock;
  }

  static async open(folder: string): Promise<DiskRecords> {
    const root = resolve(folder);
    try {
      await makeFolderDurably(root);
      return new DiskRecords(root, await lockFolder(root));
    } catch (error) {
      if (error instanceof StartError) throw error;
      throw new StartError(`The data folder ${root} cannot be used: ${(error as Error).message}`);
    }
  }

  async list(folder: string): Promise<string[]> {
    const entries = await readdir(join(this.root, folder)).catch((error) => this.#unlessAbsent(folder, error));
    const names: string[] = [];
    for (const entry of entries ?? []) {
      const name = OWN_ENTRY.exec(entry)?.[1];
      if (name !== undefined) names.push(name);
      else if (entry.endsWith(UNFINISHED)) {
        // Left by a crash, unless it is being written now: in that case it is gone when its turn comes.
        const file = join(this.root, folder, entry.slice(0, -UNFINISHED.length));
        await this.#turns.take(file, () => rm(file + UNFINISHED, { force: true }));
      }
    }
    return names;
  }

  async read<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const found = await this.#read(path, RECORD_FORMAT);
    if (found === undefined) return undefined;
    const { format: _, ...content } = found;
    return this.#check(path, schema, content);
  }

  write(path: string, record: object): Promise<void> {
    return this.#write(path, { format: RECORD_FORMAT, ...record });
  }

  /** Undefined if the folder has no marker. */
  async folderFormat(): Promise<number | undefined> {
    return (await this.#read(MARKER, FOLDER_FORMAT))?.format;
  }

  /** From then on, releases that know only an earlier format refuse the folder. */
  markFolder(): Promise<void> {
    return this.#write(MARKER, { format: FOLDER_FORMAT });
  }

  damaged(path: string, reason: string): StartError {
    return damaged(this.#file(path), reason);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#turns.idle();
    await this.#unlock();
  }

  #file(path: string): string {
    return join(this.root, `${path}.json`);
  }

  async #read(path: string, newestFormat: number): Promise<z.output<typeof envelope> | undefined> {
    const bytes = await readFile(this.#file(path)).catch((error) => this.#unlessAbsent(path, error));
    if (bytes === undefined) return undefined;
    const record = this.#check(path, envelope, this.#parse(path, bytes));
    if (record.format > newestFormat) throw tooNew(this.#file(path), record.format, newestFormat);
    return record;
  }

  #write(path: string, record: object): Promise<void> {
    const text = `${JSON.stringify(record)}\n`;
    return this.#change(path, async (file) => {
      // In turn, so that nobody writes into a folder that another has made and not yet synced.
      await this.#turns.take(this.root, () => makeFolderDurably(dirname(file)));
      await writeDurably(file, text);
    });
  }

  async #change(path: string, work: (file: string) => Promise<void>): Promise<void> {
    if (this.#isClosed) throw new Failure('unavailable', 'The store is closed.', { harmless: true });
    const file = this.#file(path);
    try {
      await this.#turns.take(file, () => work(file));
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      throw new Failure('unavailable', `The data folder cannot be written (${code}).`, { cause });
    }
  }

  #unlessAbsent(path: string, error: NodeJS.ErrnoException): undefined {
    if (error.code === 'ENOENT') return undefined;
    throw new StartError(`The store cannot be read: ${error.path ?? this.#file(path)} gives ${error.code}.`);
  }

  #parse(path: string, bytes: Buffer): unknown {
    try {
      return JSON.parse(utf8.decode(bytes));
    } catch {
      throw this.damaged(path, 'is not valid JSON');
    }
  }

  #check<T>(path: string, schema: z.ZodType<T>, content: unknown): T {
    const { data, error } = schema.safeParse(content);
    if (error) throw this.damaged(path, `has no valid "${error.issues[0]?.path.join('.') || 'format'}"`);
    return data;
  }
}
