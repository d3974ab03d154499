import { Turns } from '../../base/turns.ts';
import { reviseRun } from '../runs/revise-run.ts';
import { ANNOUNCE_QUEUED, newRunColumns } from '../runs/run-rows.ts';
import { type Database, NOW, type Statement, toColumn } from '../sql/sql.ts';
import type { FailingTenant, ScheduleRecord, ScheduleStore, TickAction } from './schedule-store.ts';

interface ScheduleRow {
  revision: number;
  timing: string;
  done_until: number;
  paused: boolean;
  run: string | null;
  reruns: number;
  owed_tick: number | null;
  skipped: number;
}

type Start = Extract<TickAction, { start: unknown }>;

interface Advance {
  record: ScheduleRecord;
  action: Start | undefined;
  resolve(isMade: boolean): void;
  reject(error: unknown): void;
}

const COLUMNS = 'revision, timing, done_until, paused, run, reruns, owed_tick, skipped';
const ADVANCE = `insert into api_bridge.schedules (workflow, ${COLUMNS}, tenant)
  values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
  on conflict (tenant, workflow) do update set (${COLUMNS}) = (${COLUMNS.replace(/\w+/g, 'excluded.$&')})
  where schedules.revision = excluded.revision - 1 returning 1`;

export class SqlSchedules implements ScheduleStore {
  readonly #database: Database;
  readonly #commits = new Turns();
  readonly #waiting: Advance[] = [];

  constructor(database: Database) {
    this.#database = database;
  }

  async get(workflow: string, tenant?: string): Promise<ScheduleRecord> {
    const [row] = await this.#database.query<ScheduleRow>(
      `select ${COLUMNS} from api_bridge.schedules where tenant = $2 and workflow = $1`,
      [toColumn(workflow), tenant ?? ''],
    );
    return {
      workflow,
      tenant,
      revision: row?.revision ?? 0,
      timing: row?.timing ?? '',
      doneUntil: row?.done_until ?? 0,
      paused: Boolean(row?.paused),
      run: row?.run ?? undefined,
      reruns: row?.reruns ?? 0,
      owedTick: row?.owed_tick ?? undefined,
      skipped: row?.skipped ?? 0,
    };
  }

  async tenantsOwedTick(workflow: string): Promise<string[]> {
    const rows = await this.#database.query<{ tenant: string }>(
      "select tenant from api_bridge.schedules where workflow = $1 and tenant <> '' and owed_tick is not null",
      [toColumn(workflow)],
    );
    return rows.map(({ tenant }) => tenant);
  }

  async failingTenants(workflow: string, limit: number): Promise<FailingTenant[]> {
    const rows = await this.#database.query<{ tenant: string; run: string; attention: boolean }>(
      `select schedules.tenant, run, attention from api_bridge.schedules join api_bridge.runs on runs.id = run
       where schedules.workflow = $1 and schedules.tenant <> '' and (attention or state = 'failed')
       order by attention desc, schedules.tenant limit $2`,
      [toColumn(workflow), limit],
    );
    return rows.map(({ tenant, run, attention }) => ({ tenant, runId: run, attention: Boolean(attention) }));
  }

  async countSkipped(workflow: string): Promise<number> {
    const [row] = await this.#database.query<{ count: number | null }>(
      'select cast(sum(skipped) as float8) as count from api_bridge.schedules where workflow = $1',
      [toColumn(workflow)],
    );
    return row?.count ?? 0;
  }

  advance(record: ScheduleRecord, action?: TickAction): Promise<boolean> {
    if (action && 'rerun' in action) return this.#advanceWithRerun(record, action);
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ record, action, resolve, reject }) === 1)
        void this.#commits.take('', () => this.#commit());
    });
  }

  async retireAllBut(workflows: readonly string[]): Promise<void> {
    await this.#database.query(
      `update api_bridge.schedules set timing = '', owed_tick = null, revision = revision + 1
       where timing <> '' and not ${this.#database.dialect.isAmong('workflow', '$1')}`,
      [workflows.map(toColumn)],
    );
  }

  /** The ticks of many tenants share a commit, since each commit waits for the disk. */
  async #commit(): Promise<void> {
    // In one order on all instances, so that two commits do not wait for each other.
    const order = ({ record }: Advance): string => `${record.workflow} ${record.tenant ?? ''}`;
    const advances = this.#waiting.splice(0).sort((a, b) => (order(a) < order(b) ? -1 : 1));
    try {
      const made = await this.#database.commitGuarded(
        advances.map(({ record, action }) => (action ? [storing(record), queueing(action)] : [storing(record)])),
      );
      for (const [at, { resolve }] of advances.entries()) resolve(made[at] === true);
    } catch (error) {
      for (const { reject } of advances) reject(error);
    }
  }

  async #advanceWithRerun(record: ScheduleRecord, { rerun, change }: Exclude<TickAction, Start>): Promise<boolean> {
    let hasRunChanged = false;
    try {
      return await this.#database.transaction(async (sql) => {
        if ((await sql.query(...storing(record))).length === 0) return false;
        hasRunChanged = !(await reviseRun(sql, this.#database.dialect, rerun, change, { state: 'queued' }));
        if (hasRunChanged) throw new Error('The run has changed, so the tick is rolled back.');
        return true;
      });
    } catch (error) {
      if (hasRunChanged) return false;
      throw error;
    }
  }
}

/** It gives no row if the record has changed since it was read. */
function storing(record: ScheduleRecord): Statement {
  const { workflow, revision, timing, doneUntil, paused, run = null, reruns, owedTick = null, skipped } = record;
  const values = [toColumn(workflow), revision + 1, timing, doneUntil, paused, run, reruns, owedTick, skipped];
  return [ADVANCE, [...values, record.tenant ?? '']];
}

function queueing({ start, input }: Start): Statement {
  const columns = Object.assign(newRunColumns(start), { input });
  const names = Object.keys(columns);
  return [
    `insert into api_bridge.runs (${names}, state, position, has_begun, started_at)
     values (${names.map((_, at) => `$${at + 1}`)}, 'queued', api_bridge.next_position(), false, ${NOW})
     returning ${ANNOUNCE_QUEUED}`,
    Object.values(columns),
  ];
}
