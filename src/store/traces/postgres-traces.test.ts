import { expect, test } from 'vitest';
import { PostgresTraces } from './postgres-traces.ts';

test("an erased tenant's traces do not come back from memory while the database is away", async () => {
  let isAway = false;
  const traces = new PostgresTraces({ query: async () => (isAway ? Promise.reject(new Error('away')) : []) }, 10);
  for (const tenant of ['acme', 'birch'])
    traces.record({ id: tenant, workflow: 'w', state: 'completed', caller: null, tenant, startedAt: 1, steps: [] });
  await traces.forget('acme');
  isAway = true;
  await expect(traces.get('acme')).rejects.toThrow('away');
  expect(await traces.get('birch')).toMatchObject({ tenant: 'birch' });
  await traces.close();
});
