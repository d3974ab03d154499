import { type FSWatcher, watch } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../base/log.ts';
import { formatFindings } from '../document/excerpt.ts';
import { StartError } from '../failure/start-error.ts';
import { type DefinitionFile, listDefinitionFiles } from './definition-files.ts';
import { FolderLoad, type FolderParts } from './folder-load.ts';

/** Editors save in steps, such as moving the old file away first. Only what stays unchanged for this long counts. */
const SETTLE_TIME = 100;
const SHORTEST_PAUSE = 1000;
/** The pause grows with the folder, so that listing a very large one takes a small share of the time. */
const PAUSE_PER_FILE = 2;

/**
 * Serves a folder's definitions as they change. Events only make it look sooner: they are not sent for subfolders,
 * network mounts, or a link that is pointed elsewhere.
 */
export class WatchedFolder {
  readonly #folder: string;
  readonly #parts: FolderParts;
  readonly #log: Log;
  /** The last listing that was fully dealt with. While the folder still matches it, nothing is read. */
  #settled = '';
  #served = new Set<string>();
  #reported = new Set<string>();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #looking: Promise<void> | undefined;
  #pause = SHORTEST_PAUSE;
  #isStirred = false;
  #isClosed = false;

  constructor(folder: string, parts: FolderParts, log: Log) {
    this.#folder = folder;
    this.#parts = parts;
    this.#log = log;
  }

  /** Rejects with a StartError unless every file can be served. */
  async start(): Promise<void> {
    const refuse = (error: Error): never => {
      throw new StartError(`The workflows folder cannot be loaded: ${error.message}`);
    };
    const files = await listDefinitionFiles(this.#folder).catch(refuse);
    const load = await FolderLoad.examine(this.#parts, files, () => false);
    if (load.problems.length > 0) {
      const lines = load.problems.map(({ file, findings, source, message }) =>
        findings ? formatFindings(file.path, findings, source) : message,
      );
      throw new StartError(`The workflows folder has mistakes:\n${lines.join('\n')}`);
    }
    await load.apply().catch(refuse);
    this.#remember(files, load);
    this.#watch();
    this.#lookIn(this.#pause);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#watcher?.close();
    clearTimeout(this.#timer);
    await this.#looking;
  }

  #watch(): void {
    const warn = (error: unknown): void => {
      const { code } = error as NodeJS.ErrnoException;
      this.#log.warn({ code }, 'The workflows folder sends no events, so changes take a little longer to be seen');
    };
    try {
      this.#watcher = watch(this.#folder, { persistent: false }, () => this.#stir()).on('error', warn);
    } catch (error) {
      warn(error);
    }
  }

  #stir(): void {
    if (!this.#isStirred && !this.#looking) this.#lookIn(SETTLE_TIME);
    this.#isStirred = true;
  }

  #lookIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    if (this.#isClosed) return;
    this.#timer = setTimeout(async () => {
      this.#isStirred = false;
      this.#looking = this.#look().catch((error) => this.#report([`${this.#folder}: ${error.message}`]));
      await this.#looking;
      this.#looking = undefined;
      this.#lookIn(this.#isStirred ? SETTLE_TIME : this.#pause);
    }, milliseconds).unref();
  }

  async #look(): Promise<void> {
    const files = await listDefinitionFiles(this.#folder);
    const listing = describe(files);
    if (listing === this.#settled) return;
    await sleep(SETTLE_TIME);
    const isServed = (file: DefinitionFile): boolean =>
      this.#served.has(describe([file])) && this.#parts.catalog.entry(file.name)?.isFile === true;
    const load = await FolderLoad.examine(this.#parts, files, isServed);
    // Listed again after the reading, so that a text from the middle of a save is never served.
    if (describe(await listDefinitionFiles(this.#folder)) !== listing) return;
    const { loaded, removed } = await load.apply();
    for (const { name, version } of loaded) {
      this.#log.info({ audit: 'load', workflow: name, version }, 'Workflow loaded from its file');
    }
    for (const name of removed) this.#log.info({ audit: 'unload', workflow: name }, 'Workflow removed with its file');
    this.#report(load.problems.map(({ message }) => message));
    this.#remember(files, load);
  }

  #remember(files: readonly DefinitionFile[], { problems }: FolderLoad): void {
    const refused = new Set(problems.map(({ file }) => file.name));
    this.#served = new Set(files.filter(({ name }) => !refused.has(name)).map((file) => describe([file])));
    this.#settled = problems.some(({ isPassing }) => isPassing) ? '' : describe(files);
    this.#pause = Math.max(SHORTEST_PAUSE, files.length * PAUSE_PER_FILE);
  }

  /** Logs each problem once, however often it is found. */
  #report(problems: readonly string[]): void {
    for (const problem of problems.filter((known) => !this.#reported.has(known))) {
      this.#log.error({ problem }, 'A change in the workflows folder was not loaded; the last good definitions go on');
    }
    this.#reported = new Set(problems);
  }
}

function describe(files: readonly DefinitionFile[]): string {
  return JSON.stringify(files.map(({ path, stamp }) => [path, stamp]));
}
