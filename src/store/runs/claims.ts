import { systemClock } from '../../base/clock.ts';
import { extended } from '../../base/extended.ts';
import { Roster } from '../../base/roster.ts';
import { Failure } from '../../failure/failure.ts';
import type { Instance } from '../sql/instance.ts';
import { type Database, NOW, storeClosed, toColumn } from '../sql/sql.ts';
import { readJournal } from './journal-rows.ts';
import { putBack } from './put-back.ts';
import { reviseRun } from './revise-run.ts';
import { IS_RUNNING, newRunColumns, RUN_COLUMNS, type RunRow, toRun } from './run-rows.ts';
import type { Claim, JournalRow, NewRun, RunRevision, StoredRun } from './run-store.ts';
import type { SharedCommits } from './shared-commits.ts';
import { type ClaimParts, SqlClaim } from './sql-claim.ts';

const CLAIMED_COLUMNS = `${RUN_COLUMNS}, cancel_asked, input`;

interface ClaimedRow extends RunRow {
  cancel_asked: boolean;
  input: string | null;
  journal?: JournalRow[];
}

/** The runs that this instance holds, and the ways in which it comes to hold one. */
export class Claims {
  readonly #database: Database;
  readonly #instance: Instance;
  readonly #parts: ClaimParts;
  /** Each statement that takes something marks it with a ticket, a number of its own. */
  #tickets = 0;
  /**
   * The tickets of statements whose answer was lost. Each beat puts back what they took, for as long as the lease
   * lasts: such a statement can reach the database long after it was given up.
   */
  #lostTickets: number[] = [];
  /** For each statement in flight, the runs that were cancelled meanwhile. It may be bringing one of them. */
  readonly #cancelledMeanwhile = new Set<Set<string>>();
  #mayHaveMissedCancel = false;

  constructor(database: Database, instance: Instance, commits: SharedCommits, onPutAway: () => void) {
    this.#database = database;
    this.#instance = instance;
    this.#parts = { instance, commits, held: new Roster(), onPutAway };
    instance.onLeaseLost(() => {
      this.#lostTickets = [];
      for (const claim of this.#parts.held.members()) claim.lose();
    });
    instance.afterEachBeat(() => this.#putBackUnanswered());
    instance.afterEachBeat(() => this.#catchUpOnCancels());
  }

  begin(run: NewRun, input: string, holdsDelivery: boolean): Claim {
    const startedAt = systemClock.now();
    const begun: StoredRun = extended(run, {
      state: 'running',
      attempt: 1,
      revision: 0,
      startedAt,
      attention: false,
    } as const);
    if (holdsDelivery) begun.delivery = 'held';
    const row = Object.assign(newRunColumns(run), { started_at: startedAt, holds_delivery: holdsDelivery, input });
    return new SqlClaim(this.#parts, begun, input, [], row);
  }

  claim(count: number, exceptLanes: readonly string[]): Promise<Claim[]> {
    const { isAmong, skipLocked } = this.#database.dialect;
    return this.#take(async (lease, ticket) => {
      const rows = await this.#database.query<ClaimedRow & { place: number; has_journal: boolean }>(
        `with next as materialized (
           select id from api_bridge.runs where state = 'queued' and not ${isAmong('lane', '$4')}
           order by position limit $3 ${skipLocked}
         )
         update api_bridge.runs set
           state = 'running', lease = $1, ticket = $2,
           started_at = case when has_begun then started_at else ${NOW} end, has_begun = true
         where id in (select id from next) and ${this.#instance.sqlHasLease('$1')}
         returning ${CLAIMED_COLUMNS}, cast(position as double precision) as place,
           exists (select 1 from api_bridge.journal where run = id) as has_journal`,
        [lease, ticket, count, exceptLanes.map(toColumn)],
      );
      for (const row of rows.filter(({ has_journal }) => has_journal)) {
        row.journal = await readJournal(this.#database, row.id).catch((error) => {
          throw Failure.from(error).with({ harmless: false });
        });
      }
      return rows.sort((a, b) => a.place - b.place);
    });
  }

  async retake(id: string, revision: number, change: RunRevision): Promise<Claim | undefined> {
    const hasLease = (parameter: string): string => this.#instance.sqlHasLease(parameter);
    // With a lease that turns out to be lost, the run would seem to have been revised by someone else.
    if (!this.#instance.holdsLease) await this.#instance.beat();
    const [claim] = await this.#take((lease, ticket) =>
      this.#database.transaction(async (sql) => {
        const destination = { state: 'running', lease, ticket, hasLease } as const;
        if (!(await reviseRun(sql, this.#database.dialect, { id, revision }, change, destination))) return [];
        const rows = await sql.query<ClaimedRow>(`select ${CLAIMED_COLUMNS} from api_bridge.runs where id = $1`, [id]);
        for (const row of rows) row.journal = await readJournal(sql, id);
        return rows;
      }),
    );
    return claim;
  }

  async holdDelivery(id: string): Promise<boolean> {
    if (!this.#instance.holdsLease) await this.#instance.beat();
    const lease = await this.#instance.lease();
    const rows = await this.#withTicket((ticket) =>
      this.#database.query(
        `update api_bridge.runs set delivery = 'held', delivery_lease = $1, delivery_ticket = $2
         where id = $3 and delivery = 'open' and ${this.#instance.sqlHasLease('$1')} returning id`,
        [lease, ticket, id],
      ),
    );
    return rows.length > 0;
  }

  /** With no `id`, a request to cancel may have been missed. */
  hearCancel(id: string | undefined): void {
    if (id === undefined) {
      this.#mayHaveMissedCancel = true;
      return;
    }
    for (const cancelled of this.#cancelledMeanwhile) cancelled.add(id);
    for (const claim of this.#parts.held.members()) if (claim.run.id === id) claim.cancel();
  }

  close(): void {
    for (const claim of this.#parts.held.members()) claim.lose(storeClosed());
  }

  async #take(statement: (lease: string, ticket: number) => Promise<ClaimedRow[]>): Promise<Claim[]> {
    const lease = await this.#instance.lease();
    const cancelled = new Set<string>();
    this.#cancelledMeanwhile.add(cancelled);
    try {
      const rows = await this.#withTicket((ticket) => statement(lease, ticket));
      // Whoever ended the lease has queued these runs again.
      if (rows.length > 0 && !this.#instance.isCurrent(lease)) {
        throw new Failure('unavailable', 'This instance lost the run as it took it, and another may go on with it.');
      }
      return rows.map((row) => {
        const claim = new SqlClaim(this.#parts, toRun(row), row.input ?? '', row.journal ?? []);
        if (row.cancel_asked || cancelled.has(row.id)) claim.cancel();
        return claim;
      });
    } finally {
      this.#cancelledMeanwhile.delete(cancelled);
    }
  }

  async #withTicket<T>(statement: (ticket: number) => Promise<T>): Promise<T> {
    const ticket = ++this.#tickets;
    try {
      return await statement(ticket);
    } catch (error) {
      if (!Failure.from(error).facts.harmless) this.#lostTickets.push(ticket);
      throw error;
    }
  }

  async #putBackUnanswered(): Promise<void> {
    if (this.#lostTickets.length === 0) return;
    const { isAmong } = this.#database.dialect;
    const values = [await this.#instance.lease(), [...this.#lostTickets]];
    await putBack(this.#database, (lease, ticket) => `${lease} = $1 and ${isAmong(ticket, '$2')}`, values);
  }

  async #catchUpOnCancels(): Promise<void> {
    if (!this.#mayHaveMissedCancel) return;
    this.#mayHaveMissedCancel = false;
    try {
      const rows = await this.#database.query<{ id: string }>(
        `select id from api_bridge.runs where ${IS_RUNNING} and lease = $1 and cancel_asked`,
        [await this.#instance.lease()],
      );
      for (const { id } of rows) this.hearCancel(id);
    } catch {
      this.#mayHaveMissedCancel = true;
    }
  }
}
