import { reviseRun } from '../runs/revise-run.ts';
import { ANNOUNCE_QUEUED, newRunColumns } from '../runs/run-rows.ts';
import type { NewRun } from '../runs/run-store.ts';
import { type Database, NOW, type Sql, toColumn } from '../sql/sql.ts';
import type { ScheduleRecord, ScheduleStore, TickAction } from './schedule-store.ts';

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

const COLUMNS = 'revision, timing, done_until, paused, run, reruns, owed_tick, skipped';
const ADVANCE = `insert into api_bridge.schedules (workflow, ${COLUMNS}) values ($1, $2, $3, $4, $5, $6, $7, $8, $9)
  on conflict (tenant, workflow) do update set (${COLUMNS}) = (${COLUMNS.replace(/\w+/g, 'excluded.$&')})
  where schedules.revision = excluded.revision - 1 returning 1`;

export class SqlSchedules implements ScheduleStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async get(workflow: string): Promise<ScheduleRecord> {
    const [row] = await this.#database.query<ScheduleRow>(
      `select ${COLUMNS} from api_bridge.schedules where tenant = '' and workflow = $1`,
      [toColumn(workflow)],
    );
    return {
      workflow,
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

  async advance(record: ScheduleRecord, action?: TickAction): Promise<boolean> {
    const { workflow, revision, timing, doneUntil, paused, run = null, reruns, owedTick = null, skipped } = record;
    const values = [toColumn(workflow), revision + 1, timing, doneUntil, paused, run, reruns, owedTick, skipped];
    const { dialect } = this.#database;
    let hasRunChanged = false;
    try {
      return await this.#database.transaction(async (sql) => {
        if ((await sql.query(ADVANCE, values)).length === 0) return false;
        if (action && 'start' in action) await queue(sql, action.start, action.input);
        else if (action)
          hasRunChanged = !(await reviseRun(sql, dialect, action.rerun, action.change, { state: 'queued' }));
        if (hasRunChanged) throw new Error('The run has changed, so the tick is rolled back.');
        return true;
      });
    } catch (error) {
      if (hasRunChanged) return false;
      throw error;
    }
  }

  async retireAllBut(workflows: readonly string[]): Promise<void> {
    await this.#database.query(
      `update api_bridge.schedules set timing = '', owed_tick = null, revision = revision + 1
       where timing <> '' and not ${this.#database.dialect.isAmong('workflow', '$1')}`,
      [workflows.map(toColumn)],
    );
  }
}

async function queue(sql: Sql, run: NewRun, input: string): Promise<void> {
  const columns = { ...newRunColumns(run), input };
  const names = Object.keys(columns);
  await sql.query(
    `insert into api_bridge.runs (${names}, state, position, has_begun, started_at)
     values (${names.map((_, at) => `$${at + 1}`)}, 'queued', api_bridge.next_position(), false, ${NOW})
     returning ${ANNOUNCE_QUEUED}`,
    Object.values(columns),
  );
}
