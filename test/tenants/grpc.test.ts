import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { keyOf } from '../background/bridges.ts';
import { grpcClient } from '../transports/grpc-client.ts';
import { bridgeFor, byCustomer, onCrm, sharedHost, via } from './support.ts';

test("over gRPC, a run has its tenant's credentials, and a key only its own tenants", async () => {
  const host = await sharedHost();
  const portal = { ...keyOf('portal', 'caller'), tenants: ['acme'] };
  const bridge = await bridgeFor({ config: { auth: { keys: [portal] } } });
  for (const id of ['acme', 'birch']) await bridge.add(id, onCrm(host, `${id}-token`));
  await bridge.put('w', byCustomer([via('me', '/me')]));
  const { call } = grpcClient(bridge.grpcUrl);
  const ask = (customer, options) =>
    call('Execute', { name: 'w', body: Buffer.from(JSON.stringify({ customer })) }, options).then(
      (reply) => (reply.status === 200 ? JSON.parse(reply.body).name : reply.status),
      ({ code }) => status[code],
    );
  expect([await ask('acme', portal), await ask('birch')]).toEqual(['acme', 'birch']);
  expect([await ask('birch', portal), await ask('nobody', portal)]).toEqual(Array(2).fill('PERMISSION_DENIED'));
  expect(host.calls).toHaveLength(2);
  expect((await bridge.runs('workflow=w')).map(({ tenant }) => tenant)).toEqual(['birch', 'acme']);
});
