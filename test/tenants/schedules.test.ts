import { describe, expect, test } from 'vitest';
import { places } from '../background/bridges.ts';
import { ledgerRoute } from '../runs/support.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { post } from '../support/steps.ts';
import { bridgeFor } from './support.ts';

const HOUR = 3_600_000;
const START = Date.UTC(new Date().getUTCFullYear() + 2, 0, 1);

/** Each hour, sends the parts `a` and `b` for each tenant to a sink that refuses those for which `refuses` holds. */
async function hourly(place, tenants, refuses = () => false) {
  const book = ledgerRoute(({ json }) => refuses(json) && 400);
  const sink = await mockUpstream({ '/in': book });
  let now = Date.now();
  const scheduleClock = {
    now: () => now,
    after(_, callback) {
      const timer = setTimeout(callback, 20);
      return () => clearTimeout(timer);
    },
  };
  const bridge = await bridgeFor({ ...(await place()), scheduleClock });
  for (const id of ['acme', 'birch']) await bridge.add(id);
  const send = (part) =>
    post(part, `${sink.url}/in`, {
      input: { body: { tenant: '${tenant.id}', part, at: '${run.scheduledAt}' } },
      idempotencyKey: true,
    });
  await bridge.put('w', { schedule: { every: '1h', tenants }, steps: [send('a'), send('b')] });
  return {
    ...bridge,
    /** What the sink took from a tenant, as the part and the hour of its tick. */
    took: (id) =>
      book.made.filter(({ tenant }) => tenant === id).map(({ part, at }) => part + (Date.parse(at) - START) / HOUR),
    /** Moves to an hour, and waits until each tenant's runs are in the given states. */
    async tick(hour, states) {
      now = START + hour * HOUR;
      await eventually(async () => {
        now += 100;
        for (const [id, expected] of Object.entries(states))
          expect((await bridge.runs(`tenant=${id}`)).map(({ state }) => state)).toEqual(expected);
      });
    },
  };
}

describe.each(places)('on $store', ({ place }) => {
  test('a schedule with a list runs for those on it, and for a missing one once it is added', async () => {
    const bridge = await hourly(place, ['acme', 'cedar']);
    await bridge.tick(0, { acme: ['completed'] });
    expect(bridge.lines).toContainEqual(expect.objectContaining({ workflow: 'w', tenants: ['cedar'] }));
    expect((await bridge.api('POST', '/api/schedules/w/run?tenant=birch')).status).toBe(404);
    await bridge.add('cedar');
    await bridge.tick(1, { acme: ['completed', 'completed'], cedar: ['completed'] });
    expect(['acme', 'birch', 'cedar'].map(bridge.took)).toEqual([['a0', 'b0', 'a1', 'b1'], [], ['a1', 'b1']]);
  });

  test("a tick reruns only the tenant's run that left writes behind", async () => {
    let isDown = true;
    const bridge = await hourly(place, 'all', ({ tenant, part }) => isDown && tenant === 'acme' && part === 'b');
    await bridge.tick(0, { acme: ['failed'], birch: ['completed'] });
    const failing = async () => (await bridge.api('GET', '/api/schedules')).json.schedules[0].failingTenants;
    const [{ id: runId }] = await bridge.runs('tenant=acme');
    expect(await failing()).toEqual([{ tenant: 'acme', runId, attention: false }]);
    isDown = false;
    await bridge.tick(1, { acme: ['completed', 'completed'], birch: ['completed', 'completed'] });
    expect(['acme', 'birch'].map(bridge.took)).toEqual(Array(2).fill(['a0', 'b0', 'a1', 'b1']));
    expect(await failing()).toEqual([]);
    const attemptOfFirst = async (id) =>
      (await bridge.api('GET', `/api/runs/${(await bridge.runs(`tenant=${id}`)).at(-1).id}`)).json.attempt;
    expect([await attemptOfFirst('acme'), await attemptOfFirst('birch')]).toEqual([2, 1]);
  });
});
