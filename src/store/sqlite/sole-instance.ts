import { randomUUID } from 'node:crypto';
import type { Batch, Unapplied } from '../runs/batch.ts';
import { putBack } from '../runs/put-back.ts';
import { Beats } from '../sql/beats.ts';
import { BEATS_PER_LAPSE, type Instance } from '../sql/instance.ts';
import { endDesertedTasks } from '../tasks/task-rows.ts';
import type { SqliteDatabase } from './database.ts';

/** The only instance that a SQLite database has. It holds the data folder, so its lease cannot be lost. */
export class SoleInstance implements Instance {
  readonly id = randomUUID();
  readonly lapseMs: number;
  readonly holdsLease = true;
  isClosed = false;
  readonly #database: SqliteDatabase;
  readonly #beats = new Beats();
  #hasTakenOver = false;

  constructor(database: SqliteDatabase, lapseMs: number) {
    this.#database = database;
    this.lapseMs = lapseMs;
  }

  /** On a full disk, the takeover is left to the first beat that finds room. */
  async start(): Promise<void> {
    await this.beat().catch(() => {});
    this.#beats.start(this.lapseMs / BEATS_PER_LAPSE, () => this.beat());
  }

  async lease(): Promise<string> {
    return this.id;
  }

  isCurrent(): boolean {
    return !this.isClosed;
  }

  /** The first one takes over from the processes that had the folder before. */
  async beat(): Promise<void> {
    if (this.#hasTakenOver) return;
    await this.#database.transaction(async (sql) => {
      await putBack(sql, (lease) => `${lease} <> $1`, [this.id]);
      await endDesertedTasks(sql, 'instance <> $1', [this.id]);
    });
    this.#hasTakenOver = true;
  }

  onLeaseLost(): void {}

  afterEachBeat(duty: () => Promise<void>): void {
    this.#beats.afterEach(duty);
  }

  commit(lease: string, batch: Batch): Promise<Unapplied> {
    return this.#database.commit(lease, batch);
  }

  sqlHasLease(): string {
    return 'true';
  }

  sqlIsAlive(column: string): string {
    return `${column} = '${this.id}'`;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.#beats.stop();
  }
}
