import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { LAPSE_MS } from '../../src/store/sql/instance.ts';
import { runSql } from '../support/postgres.ts';

const UNDEFINED_TABLE = '42P01';

export async function leasesIn(store) {
  const rows = await runSql(store, 'select id from api_bridge.leases').catch((error) => {
    if (error.code === UNDEFINED_TABLE) return [];
    throw error;
  });
  return rows.map(({ id }) => id);
}

/**
 * Makes it look as if a lapse had passed since a dead instance last renewed `lease`, and as if the others had been up for
 * that long, until one of them has ended it. Only for the dead: a frozen instance trusts its lease by its own clock.
 */
export function hurryLapse(store, lease) {
  const longAgo = `now() - interval '${3 * LAPSE_MS} ms'`;
  const age = `
    with steady as (update api_bridge.instances set steady_since = ${longAgo} where steady_since > ${longAgo})
    select from api_bridge.leases where id = $1`;
  let isOver = false;
  const hurrying = (async () => {
    await runSql(store, `update api_bridge.leases set beat_at = ${longAgo} where id = $1`, [lease]);
    while (!isOver && (await runSql(store, age, [lease])).length > 0) await sleep(500);
  })();
  onTestFinished(() => {
    isOver = true;
    return hurrying;
  });
}
