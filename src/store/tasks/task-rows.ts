import { NOW, type Sql } from '../sql/sql.ts';

export const REPORTED_CHANNEL = 'api_bridge_task_reported';

/** The `lease_end` of a task that no worker holds. */
export const NEVER = '9e15';
/** The `lease_end` of a task that was ended because its instance seemed gone. */
export const DESERTED = '0';

export const AS_ENDED = `ended_at = ${NOW}, due_at = null, payload = null, progress = null, outcome = null`;

/** Ends the tasks that belong to no run, and to an instance for which `isGone` holds. */
export async function endDesertedTasks(sql: Sql, isGone: string, values?: unknown[]): Promise<void> {
  await sql.query(
    `update api_bridge.tasks set ${AS_ENDED}, lease_end = ${DESERTED} where ended_at is null and run is null and ${isGone}`,
    values,
  );
}
