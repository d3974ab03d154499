import type { Sql } from '../sql/sql.ts';
import { ANNOUNCE_QUEUED, AS_PUT_BACK, IS_RUNNING } from './run-rows.ts';

/**
 * Queues again the runs, and opens the deliveries, that nobody is looking after. `isDeserted` makes the condition from
 * the columns that name the lease under which one was taken, and the ticket of the statement that took it.
 */
export async function putBack(
  sql: Sql,
  isDeserted: (lease: string, ticket: string) => string,
  values: unknown[],
): Promise<void> {
  await sql.query(
    `update api_bridge.runs set delivery = 'open', delivery_lease = null
     where delivery = 'held' and ${isDeserted('delivery_lease', 'delivery_ticket')}`,
    values,
  );
  await sql.query(
    `update api_bridge.runs set ${AS_PUT_BACK} where ${IS_RUNNING} and ${isDeserted('lease', 'ticket')}
     returning ${ANNOUNCE_QUEUED}`,
    values,
  );
}
