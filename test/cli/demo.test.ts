import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { cli, serveProcess } from '../support/cli.ts';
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

test("the demo's workflow tests pass", async () => {
  const result = await cli(['test', 'workflows'], { cwd: packageFile('examples/demo') });
  expect(result.code, result.stdout + result.stderr).toBe(0);
});
