import { randomUUID } from 'node:crypto';
import type { Log } from '../../base/log.ts';
import type { Batch, Unapplied } from '../runs/batch.ts';
import { putBack } from '../runs/put-back.ts';
import { Beats } from '../sql/beats.ts';
import { BEATS_PER_LAPSE, type Instance } from '../sql/instance.ts';
import { storeClosed } from '../sql/sql.ts';
import { endDesertedTasks } from '../tasks/task-rows.ts';
import type { PostgresDatabase } from './database.ts';

/** Until then, an instance that was only cut off finds the tasks of its unjournalled runs as it left them. */
const FORGOTTEN_AFTER = "interval '10 minutes'";

/**
 * One of the instances that share a database. Its row in `instances` says when it was last heard, and its row in
 * `leases` is its right to change its runs. Silence is judged by the database's clock, so clocks need not agree.
 */
export class PostgresInstance implements Instance {
  readonly id = randomUUID();
  readonly lapseMs: number;
  isClosed = false;
  readonly #database: PostgresDatabase;
  readonly #log: Log;
  readonly #beats = new Beats();
  readonly #lapse: string;
  #lease: string | undefined;
  /** When the latest statement that renewed the lease was sent. The database noted a later time than that. */
  #renewedAt = -Infinity;
  #takingLease: Promise<string> | undefined;
  #beating: Promise<void> | undefined;
  #onLeaseLost: () => void = () => {};

  constructor(database: PostgresDatabase, lapseMs: number, log: Log) {
    this.#database = database;
    this.lapseMs = lapseMs;
    this.#lapse = `interval '${Math.ceil(lapseMs)} ms'`;
    this.#log = log;
    this.#beats.afterEach(() => this.#takeOverFromSilent());
    this.#beats.afterEach(() => this.#forgetLongSilent());
  }

  async start(): Promise<void> {
    await this.beat();
    this.#beats.start(this.lapseMs / BEATS_PER_LAPSE, () => this.beat());
  }

  /** The other half of the lapse is the time that a write has to leave. */
  get holdsLease(): boolean {
    return performance.now() - this.#renewedAt < this.lapseMs / 2;
  }

  async lease(): Promise<string> {
    if (this.isClosed) throw storeClosed();
    if (this.#lease) return this.#lease;
    this.#takingLease ??= this.#takeLease().finally(() => {
      this.#takingLease = undefined;
    });
    return this.#takingLease;
  }

  isCurrent(lease: string): boolean {
    return lease === this.#lease;
  }

  beat(): Promise<void> {
    this.#beating ??= this.#beat().finally(() => {
      this.#beating = undefined;
    });
    return this.#beating;
  }

  onLeaseLost(listener: () => void): void {
    this.#onLeaseLost = listener;
  }

  afterEachBeat(duty: () => Promise<void>): void {
    this.#beats.afterEach(duty);
  }

  async commit(lease: string, { number, changes, bytes }: Batch): Promise<Unapplied | undefined> {
    const sentAt = performance.now();
    const [row] = await this.#database.urgentQuery<{ answer: string | null }>(
      'commit_batch',
      'select api_bridge.commit_batch($1, $2, $3, $4) as answer',
      [lease, number, changes, bytes],
    );
    const answer = row?.answer ?? undefined;
    this.#heardOf(lease, answer !== undefined, sentAt);
    if (answer === undefined) return undefined;
    return answer === '' ? { exists: [], full: [] } : JSON.parse(answer);
  }

  sqlHasLease(parameter: string): string {
    return `exists (select from api_bridge.leases where leases.id = ${parameter} for key share)`;
  }

  sqlIsAlive(column: string): string {
    return `${column} in (select id from api_bridge.instances where beat_at > now() - ${this.#lapse} * 0.3)`;
  }

  /** Hands whatever it still holds to the others. If the database is away, the lapse does the same a little later. */
  async close(): Promise<void> {
    await this.#beats.stop();
    const lease = this.#lease;
    this.isClosed = true;
    this.#lease = undefined;
    this.#renewedAt = -Infinity;
    try {
      if (lease) await this.#endLeases('$1', [lease]);
      await this.#database.query('delete from api_bridge.instances where id = $1', [this.id]);
    } catch {
      // The database logs its own outages.
    }
  }

  /** Each try has an id of its own, so that one that arrives late cannot bring back a lease that has ended. */
  async #takeLease(): Promise<string> {
    const [lease, sentAt] = [randomUUID(), performance.now()];
    await this.#database.urgentQuery('take_lease', 'insert into api_bridge.leases (id) values ($1)', [lease]);
    if (this.isClosed) throw storeClosed();
    this.#lease = lease;
    this.#renewedAt = sentAt;
    return lease;
  }

  async #beat(): Promise<void> {
    const lease = await this.lease();
    const sentAt = performance.now();
    const renewed = await this.#database.urgentQuery(
      'beat',
      `with heard as (
         insert into api_bridge.instances as me (id) values ($1)
         on conflict (id) do update set
           beat_at = now(),
           steady_since = case when me.beat_at > now() - ${this.#lapse} / 2 then me.steady_since else now() end
       )
       update api_bridge.leases set beat_at = clock_timestamp() where id = $2 returning id`,
      [this.id, lease],
    );
    this.#heardOf(lease, renewed.length > 0, sentAt);
  }

  #heardOf(lease: string, exists: boolean, sentAt: number): void {
    if (lease !== this.#lease) return;
    if (exists) {
      this.#renewedAt = Math.max(this.#renewedAt, sentAt);
      return;
    }
    this.#lease = undefined;
    this.#renewedAt = -Infinity;
    this.#log.warn({}, 'This instance was taken for dead; others go on with the runs that it had');
    this.#onLeaseLost();
  }

  /**
   * When this instance last beat, if it had then reached the database for a whole lapse; otherwise null. Only such an
   * instance judges others, whose silence could else be the database's own outage.
   */
  get #steadyBeat(): string {
    return `(select beat_at from api_bridge.instances where id = $1 and steady_since < beat_at - ${this.#lapse})`;
  }

  async #takeOverFromSilent(): Promise<void> {
    const silent = `select id from api_bridge.leases where beat_at < ${this.#steadyBeat} - ${this.#lapse}`;
    if ((await this.#database.query(silent, [this.id])).length === 0) return;
    const ended = await this.#endLeases(`${silent} for update skip locked`, [this.id]);
    if (ended > 0) this.#log.warn({ instances: ended }, 'Queued the runs of silent instances again');
  }

  #endLeases(ids: string, values: unknown[]): Promise<number> {
    return this.#database.transaction(async (sql) => {
      const ended = await sql.query<{ id: string }>(
        `delete from api_bridge.leases where id in (${ids}) returning id`,
        values,
      );
      // A statement of its own, so that it sees the last batch and the last claim that those leases committed.
      if (ended.length > 0) await putBack(sql, (lease) => `${lease} = any($1)`, [ended.map(({ id }) => id)]);
      return ended.length;
    });
  }

  async #forgetLongSilent(): Promise<void> {
    await this.#database.query(
      `delete from api_bridge.instances where beat_at < ${this.#steadyBeat} - ${FORGOTTEN_AFTER}`,
      [this.id],
    );
    await endDesertedTasks(this.#database, 'instance not in (select id from api_bridge.instances)');
  }
}
