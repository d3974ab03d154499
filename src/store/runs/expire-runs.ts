import { type Database, NOW } from '../sql/sql.ts';

/** Few enough that the commits of running runs get their turns in between. */
const DELETED_AT_ONCE = 500;
/** Word for word the condition of an index. */
const IS_DROPPABLE = "state in ('failed', 'cancelled') and not wrote and not attention";
/** A schedule's next tick reruns this run, so it is kept however far off that tick is. */
const IS_SCHEDULES_LAST = `state = 'failed' and wrote
  and id in (select run from api_bridge.schedules where run is not null and timing <> '')`;

/** A trigger in the database deletes each run's journal with it. */
export async function expireRuns(database: Database, keepFor: number, keepFailed: number): Promise<void> {
  // A run starts before it ends, so the index of starts finds these, and ends need none.
  await deleteAll(
    database,
    `started_at <= ${NOW} - $1 and ended_at <= ${NOW} - $1 and not attention and not (${IS_SCHEDULES_LAST})`,
    [keepFor],
  );
  const [newestDropped] = await database.query<{ started_at: number; id: string }>(
    `select started_at, id from api_bridge.runs where ${IS_DROPPABLE} order by started_at desc, id desc limit 1 offset $1`,
    [keepFailed],
  );
  if (!newestDropped) return;
  const { started_at, id } = newestDropped;
  await deleteAll(database, `${IS_DROPPABLE} and started_at <= $1 and (started_at < $1 or id <= $2)`, [started_at, id]);
}

async function deleteAll(database: Database, condition: string, values: unknown[]): Promise<void> {
  let deleted: unknown[];
  do {
    deleted = await database.query(
      `with old as materialized (
         select id from api_bridge.runs where ${condition} limit ${DELETED_AT_ONCE} ${database.dialect.skipLocked}
       )
       delete from api_bridge.runs where id in (select id from old) returning id`,
      values,
    );
  } while (deleted.length >= DELETED_AT_ONCE);
}
