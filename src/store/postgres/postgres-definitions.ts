import { Turns } from '../../base/turns.ts';
import { Failure } from '../../failure/failure.ts';
import type { DefinitionStore, Head, HeadListener, StoredVersion, VersionStamp } from '../definition-store.ts';
import type { Database, Sql } from '../sql/sql.ts';
import {
  DEFINITIONS_CHANNEL,
  insertVersion,
  lockDefinitions,
  moveHead,
  type StampRow,
  stampOf,
  type VersionRow,
  versionOf,
} from './definition-rows.ts';

/** Makes up for a look that failed, and for a change whose notice was not passed on. */
const LOOK_EVERY = 5000;
/** Behind a slow database, changes would otherwise pile up, and be made long after their callers had given up. */
const LONGEST_WAIT = 10_000;

/** Each change gives its head the next revision, so an instance catches up by reading those above the last it saw. */
export class PostgresDefinitions implements DefinitionStore {
  readonly #database: Database;
  readonly #turns = new Turns();
  #listener: HeadListener = () => {};
  #seen = 0;
  /** After a reconnect this may be another server, which has given the same revisions to other changes. */
  #needsAll = true;
  #isLookQueued = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  async follow(listener: HeadListener): Promise<void> {
    this.#listener = listener;
    await this.#database.listen(DEFINITIONS_CHANNEL, (payload) => {
      if (payload === undefined) this.#needsAll = true;
      this.#look();
    });
    await this.#inTurn(() => this.#catchUp(this.#database));
    this.#timer = setInterval(() => this.#look(), LOOK_EVERY).unref();
  }

  change(decide: () => Head | undefined): Promise<void> {
    const askedAt = performance.now();
    return this.#inTurn(async () => {
      if (performance.now() - askedAt > LONGEST_WAIT) {
        const detail = 'The store is too busy with earlier changes, so this one was not made.';
        throw new Failure('unavailable', detail, { harmless: true, retryAfter: 1 });
      }
      const moved = await this.#database.transaction(async (sql) => {
        await lockDefinitions(sql);
        await this.#catchUp(sql);
        const head = decide();
        if (!head) return undefined;
        if (head.state !== 'deleted') await insertVersion(sql, head);
        return { head, revision: await moveHead(sql, head) };
      });
      if (!moved) return;
      this.#seen = moved.revision;
      this.#listener([moved.head], false);
    });
  }

  async read(name: string, version: number): Promise<StoredVersion | undefined> {
    const [row] = await this.#database.query<VersionRow>(
      'select * from api_bridge.versions where name = $1 and version = $2::bigint',
      [name, version],
    );
    return row && versionOf(row);
  }

  async versions(name: string): Promise<VersionStamp[]> {
    const rows = await this.#database.query<StampRow>(
      'select version, author, saved_at from api_bridge.versions where name = $1 order by version desc',
      [name],
    );
    return rows.map(stampOf);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    return this.#turns.take('heads', work);
  }

  #look(): void {
    if (this.#isLookQueued) return;
    this.#isLookQueued = true;
    // The database logs an outage, and the next look tries again.
    this.#inTurn(() => {
      this.#isLookQueued = false;
      return this.#catchUp(this.#database);
    }).catch(() => {});
  }

  async #catchUp(sql: Sql): Promise<void> {
    const [latest] = await sql.query<{ revision: string | null }>(
      'select max(revision) as revision from api_bridge.heads',
    );
    const revision = Number(latest?.revision);
    const isComplete = this.#needsAll || revision < this.#seen;
    if (!isComplete && revision === this.#seen) return;
    const after = isComplete ? 0 : this.#seen;
    const rows = await sql.query<VersionRow & { state: Head['state']; revision: string }>(
      'select * from api_bridge.heads join api_bridge.versions using (name, version) where revision > $1 order by revision',
      [after],
    );
    if (isComplete) this.#needsAll = false;
    this.#seen = Number(rows.at(-1)?.revision ?? after);
    this.#listener(
      rows.map((row) => ({ ...versionOf(row), state: row.state })),
      isComplete,
    );
  }
}
