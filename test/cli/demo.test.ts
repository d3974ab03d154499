import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { places } from '../background/bridges.ts';
import { cli, serveProcess } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';

test('the demo prints an address that works, and its examples do what they say', async () => {
  const server = await serveProcess(['--demo']);
  const address = await eventually(() => /curl (\S+)/.exec(server.output())[1]);
  expect(await (await fetch(address)).json()).toMatchObject({
    orders: [{ product: 'Watering can' }, {}],
    spent: 84.98,
    points: 1200,
  });
  expect((await fetch(address.replace('/c1/', '/c2/'))).headers.get('bridge-partial')).toBe('loyalty');

  const loan = async (more) =>
    (await server.request('POST', '/loans', { applicationId: 'A', taxId: 'T', amount: 10, ...more })).json();
  const paid = { account: 'account-1', payout: 'payout-1', amount: 10 };
  expect([...(await Promise.all([loan(), loan()])), await loan()]).toEqual([paid, paid, paid]);
  expect(await loan({ amount: 20 })).toMatchObject({ code: 'idempotency_key_mismatch' });
  expect(await loan({ applicationId: 'X', taxId: 'X1' })).toMatchObject({ status: 422, step: 'gate' });
  expect((await loan({ applicationId: 'B', amount: 60_000 })).compensations).toEqual([
    { step: 'account', state: 'completed' },
  ]);

  const event = '{"id": "e1", "type": "payment.succeeded", "orderId": "o1"}';
  const signature = createHmac('sha256', 'demo-webhook-key').update(event).digest('hex');
  const deliver = async (body, headers) => (await server.request('POST', '/webhooks/payments', body, headers)).status;
  expect([
    await deliver(event, { 'x-signature': signature }),
    await deliver(`${event} `, { 'x-signature': signature }),
    await deliver(event),
  ]).toEqual([200, 401, 401]);

  const accepted = await server.request('POST', '/payouts', { reference: 'R', account: 'account-1', amount: 5 });
  expect([accepted.status, await accepted.json()]).toEqual([202, { payout: 'payout-2', state: 'pending' }]);
  const confirmation = '{"payoutId": "payout-2", "state": "settled"}';
  const signed = { 'x-signature': createHmac('sha256', 'demo-webhook-key').update(confirmation).digest('hex') };
  expect((await server.request('POST', '/webhooks/bank', confirmation, signed)).status).toBe(204);
  await eventually(async () => {
    const { reply } = await (await server.request('GET', accepted.headers.get('location'))).json();
    expect(reply.body).toEqual({ payout: 'payout-2', state: 'settled' });
  });
});

/** Ticks, and gives what the warehouse then holds for each tenant, once that reaches the tenant's cursor. */
async function sync(server) {
  const get = async (path) => (await server.request('GET', path)).json();
  const { runs, skipped } = await (await server.request('POST', '/api/schedules/ticket-sync/run')).json();
  // A tenant is skipped if the schedule's own tick has just come.
  expect([...runs, ...skipped].map(({ tenant }) => tenant).sort()).toEqual(['demo-bakery', 'demo-garden']);
  return eventually(async () => {
    expect((await get('/api/runs?workflow=ticket-sync')).runs.filter(({ state }) => state !== 'completed')).toEqual([]);
    const books = {};
    for (const tenant of ['demo-bakery', 'demo-garden']) {
      const tickets = await get(`/tenants/${tenant}/tickets`);
      const cursor = Number((await get(`/api/state/ticket-sync/cursor?tenant=${tenant}`)).value);
      expect(tickets.map(({ number }) => number)).toEqual(tickets.map((_, n) => cursor - tickets.length + 1 + n));
      books[tenant] = { tickets, cursor };
    }
    return books;
  });
}

test("the demo's sync copies each tenant's own tickets once", async () => {
  const server = await serveProcess(['--demo']);
  await sync(server);
  for (const [tenant, { tickets }] of Object.entries(await sync(server))) {
    expect(tickets.length).toBeGreaterThanOrEqual(5);
    expect([...new Set(tickets.map(({ account }) => `demo-${account}`))]).toEqual([tenant]);
  }
});

test.each(places)(
  "on $store, the demo's sync leaves a user's own tenants alone, and goes on from its cursor after a restart",
  async ({ place }) => {
    const own = await mockUpstream({ '*': {} });
    const config = {
      ...(await place()).config,
      connections: { helpdesk: { perTenant: true }, warehouse: { baseUrl: own.url } },
      tenants: { northwind: { connections: { helpdesk: { baseUrl: own.url } } } },
    };
    const cwd = scratchFolder({ 'bridge.yaml': JSON.stringify(config) });
    const first = await serveProcess(['--demo'], { cwd });
    const before = (await sync(first))['demo-garden'];
    expect(before.tickets).not.toEqual([]);
    await first.stop();

    // The sample warehouse begins empty, so it shows only what the second start copied.
    const second = await serveProcess(['--demo'], { cwd });
    const after = (await sync(second))['demo-garden'];
    expect(after.tickets.filter(({ number }) => number <= before.cursor)).toEqual([]);
    expect([(await second.request('GET', '/api/tenants/northwind')).status, own.calls]).toEqual([200, []]);
  },
);

test("the demo's workflow tests pass", async () => {
  const result = await cli(['test', 'workflows'], { cwd: packageFile('examples/demo') });
  expect(result.code, result.stdout + result.stderr).toBe(0);
});
