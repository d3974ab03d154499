import type { Instance } from '../sql/instance.ts';
import { type Database, fromColumn, isUuid, NOW, toColumn } from '../sql/sql.ts';
import { Claims } from './claims.ts';
import { expireRuns } from './expire-runs.ts';
import { readJournal } from './journal-rows.ts';
import { listRuns } from './list-runs.ts';
import { reviseRun } from './revise-run.ts';
import {
  CANCEL_CHANNEL,
  QUEUE_LENGTH,
  QUEUE_SPAN,
  QUEUED_CHANNEL,
  RUN_COLUMNS,
  type RunRow,
  toRun,
} from './run-rows.ts';
import type {
  Claim,
  JournalRow,
  NewRun,
  RunFilter,
  RunOutcome,
  RunRevision,
  RunStore,
  StoredRun,
} from './run-store.ts';
import { SharedCommits } from './shared-commits.ts';
import { UnclaimedChanges } from './unclaimed-changes.ts';
import { Waking, wakeRuns } from './waking.ts';

type FoundRun = { run: StoredRun; result: string | undefined } | undefined;

const SETTLED_DELIVERIES_SHOWN = 16;

/** Runs and their journals, in SQLite or PostgreSQL. */
export class SqlRuns implements RunStore {
  readonly #database: Database;
  readonly #instance: Instance;
  readonly #commits: SharedCommits;
  readonly #claims: Claims;
  readonly #unclaimed: UnclaimedChanges;
  #onQueued: (lane?: string) => void = () => {};

  private constructor(database: Database, instance: Instance, waking: Waking) {
    this.#database = database;
    this.#instance = instance;
    this.#commits = new SharedCommits(instance);
    this.#claims = new Claims(database, instance, this.#commits, () => waking.look());
    this.#unclaimed = new UnclaimedChanges(this.#commits);
  }

  static async open(database: Database, instance: Instance): Promise<SqlRuns> {
    const runs = new SqlRuns(database, instance, await Waking.open(database, instance));
    await database.listen(QUEUED_CHANNEL, (lane) => runs.#onQueued(lane && fromColumn(lane)));
    await database.listen(CANCEL_CHANNEL, (id) => runs.#claims.hearCancel(id));
    instance.afterEachBeat(() => runs.#announceBacklog());
    return runs;
  }

  begin(run: NewRun, input: string, holdsDelivery = false): Claim {
    return this.#claims.begin(run, input, holdsDelivery);
  }

  add(run: NewRun, input: string, mostQueued: number): Promise<'added' | 'exists' | 'full'> {
    return this.#unclaimed.add(run, input, mostQueued);
  }

  keep(run: NewRun & { startedAt: number }, outcome: RunOutcome): Promise<void> {
    return this.#unclaimed.keep(run, outcome);
  }

  claim(count: number, exceptLanes: readonly string[]): Promise<Claim[]> {
    return this.#claims.claim(count, exceptLanes);
  }

  onQueued(listener: (lane?: string) => void): void {
    this.#onQueued = listener;
  }

  async get(id: string): Promise<FoundRun> {
    return isUuid(id) ? this.#find('id', id) : undefined;
  }

  getByKey(key: string): Promise<FoundRun> {
    return this.#find('key', toColumn(key));
  }

  async read(id: string): Promise<{ input: string; journal: JournalRow[] } | undefined> {
    if (!isUuid(id)) return undefined;
    const journal = await readJournal(this.#database, id);
    // Read second, so that a run that is erased in between gives nothing, instead of an input with an empty journal.
    const [row] = await this.#database.query<{ input: string }>(
      'select input from api_bridge.runs where id = $1 and input is not null',
      [id],
    );
    return row && { input: row.input, journal };
  }

  list(filter: RunFilter): Promise<StoredRun[]> {
    return listRuns(this.#database, filter);
  }

  async countAttention(): Promise<number> {
    const [row] = await this.#database.query<{ count: number }>(
      'select cast(count(*) as integer) as count from api_bridge.runs where attention',
    );
    return row?.count ?? 0;
  }

  async cancel(id: string): Promise<boolean> {
    if (!isUuid(id)) return false;
    const ended = await this.#database.query(
      `update api_bridge.runs set state = 'cancelled', ended_at = ${NOW}, revision = 1, input = null
       where id = $1 and state = 'queued' and not has_begun and revision = 0 returning id`,
      [id],
    );
    if (ended.length > 0) return true;
    const asked = await this.#database.query(
      `update api_bridge.runs set cancel_asked = true, due_at = case when due_at is not null then 1 end where id = $1 and ended_at is null
       returning api_bridge.notify('${CANCEL_CHANNEL}', cast(id as text))`,
      [id],
    );
    // It has compensations to run. If this is lost, it is due all the same.
    if (asked.length > 0) await this.#database.query(wakeRuns('$1'), [id]).catch(() => {});
    return asked.length > 0;
  }

  async revise(id: string, revision: number, change: RunRevision): Promise<boolean> {
    return this.#revise(id, revision, change, 'ended');
  }

  async requeue(
    id: string,
    revision: number,
    change: RunRevision,
    mostQueued: number,
  ): Promise<'queued' | 'stale' | 'full'> {
    const [queue] = await this.#database.query<{ is_full: boolean }>(
      `select case when ${QUEUE_SPAN} < $1 then false else ${QUEUE_LENGTH} >= $1 end as is_full`,
      [mostQueued],
    );
    if (queue?.is_full) return 'full';
    return (await this.#revise(id, revision, change, 'queued')) ? 'queued' : 'stale';
  }

  async retake(id: string, revision: number, change: RunRevision): Promise<Claim | undefined> {
    return isUuid(id) ? this.#claims.retake(id, revision, change) : undefined;
  }

  async deliveries(request: string): Promise<StoredRun[]> {
    const ofRequest = `select ${RUN_COLUMNS} from api_bridge.runs where request = $1 and delivery is not null`;
    const rows = await this.#database.query<RunRow>(
      `${ofRequest} and delivery in ('held', 'open')
       union all
       select * from (${ofRequest} and delivery = 'settled' order by started_at desc limit ${SETTLED_DELIVERIES_SHOWN}) as settled
       order by started_at desc, id desc`,
      [toColumn(request)],
    );
    return rows.map(toRun);
  }

  async holdDelivery(id: string): Promise<boolean> {
    return isUuid(id) && this.#claims.holdDelivery(id);
  }

  endDelivery(id: string, state: 'open' | 'settled'): Promise<void> {
    return this.#unclaimed.endDelivery(id, state);
  }

  expire(keepFor: number, keepFailed: number): Promise<void> {
    return expireRuns(this.#database, keepFor, keepFailed);
  }

  async close(): Promise<void> {
    await this.#commits.close(this.#instance.lapseMs / 2);
    this.#claims.close();
  }

  async #find(column: 'id' | 'key', value: string): Promise<FoundRun> {
    const [row] = await this.#database.query<RunRow & { result: string | null }>(
      `select ${RUN_COLUMNS}, result from api_bridge.runs where ${column} = $1`,
      [value],
    );
    return row && { run: toRun(row), result: row.result ?? undefined };
  }

  async #revise(id: string, revision: number, change: RunRevision, state: 'ended' | 'queued'): Promise<boolean> {
    const { dialect } = this.#database;
    return (
      isUuid(id) && this.#database.transaction((sql) => reviseRun(sql, dialect, { id, revision }, change, { state }))
    );
  }

  /** Makes up for notices that were missed. */
  async #announceBacklog(): Promise<void> {
    const queued = await this.#database.query(
      "select 1 from api_bridge.runs where state = 'queued' order by position limit 1",
    );
    if (queued.length > 0) this.#onQueued();
  }
}
