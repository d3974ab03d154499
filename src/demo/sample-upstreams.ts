import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Call, SampleRoute } from './sample-route.ts';
import { syncRoutes } from './sync-routes.ts';

const customers = [
  { id: 'c1', name: 'Acme Garden Supply', tier: 'gold' },
  { id: 'c2', name: 'Example Bakery', tier: 'basic' },
];
const products = [
  { id: 'p1', name: 'Watering can', price: 19.99 },
  { id: 'p2', name: 'Seed tray', price: 4.5 },
  { id: 'p3', name: 'Flour, 25 kg', price: 31.2 },
];
const orders = [
  { id: 'o1', customerId: 'c1', productId: 'p1', quantity: 2, total: 39.98 },
  { id: 'o2', customerId: 'c1', productId: 'p2', quantity: 10, total: 45 },
  { id: 'o3', customerId: 'c2', productId: 'p3', quantity: 4, total: 124.8 },
];
const LARGEST_PAYOUT = 50_000;

/** A shop and a bank that fail in the ways that the examples handle. */
function sampleRoutes(): SampleRoute[] {
  const payouts = new Map<string, unknown>();
  const accounts = new Map<string, unknown>();
  const found = (item: unknown): Answer => (item ? [200, item] : [404, { error: 'not found' }]);
  const payOut = ({ body, key }: Call): Answer => {
    if (Number(body.amount) > LARGEST_PAYOUT) return [422, { error: 'above the daily limit' }];
    if (payouts.has(key)) return [201, payouts.get(key)];
    // The money leaves, but the first answer is an error: only the key makes the retry safe.
    payouts.set(key, { id: `payout-${payouts.size + 1}`, amount: body.amount });
    return [502, { error: 'gateway lost the answer' }];
  };
  const openAccount = ({ key }: Call): Answer => {
    if (!accounts.has(key)) accounts.set(key, { id: `account-${accounts.size + 1}` });
    return [201, accounts.get(key)];
  };
  return [
    [/^GET \/shop\/customers\/([^/]+)$/, ({ id }) => found(customers.find((customer) => customer.id === id))],
    [
      /^GET \/shop\/orders$/,
      ({ query }) => [200, orders.filter((order) => order.customerId === query.get('customerId'))],
    ],
    [/^GET \/shop\/products$/, () => [200, products]],
    [/^GET \/shop\/loyalty\/([^/]+)$/, ({ id }) => (id === 'c1' ? [200, { points: 1200 }] : [503, { error: 'down' }])],
    [
      /^POST \/shop\/orders\/([^/]+)\/payments$/,
      ({ id }) => found(orders.some((order) => order.id === id) && { id, paid: true }),
    ],
    [
      /^POST \/bank\/identity-checks$/,
      ({ body }) => [200, { match: !String(body.taxId).startsWith('X'), reference: 'check-1' }],
    ],
    [/^POST \/bank\/accounts$/, openAccount],
    [/^DELETE \/bank\/accounts\/([^/]+)$/, ({ id }) => [200, { id, closed: true }]],
    [/^POST \/bank\/payouts$/, payOut],
  ];
}

export async function startSampleUpstreams(): Promise<{ url: string; close(): Promise<void> }> {
  const routes = [...sampleRoutes(), ...syncRoutes()];
  const answer = async (request: IncomingMessage): Promise<Answer> => {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://localhost');
    const body = request.method === 'POST' ? ((await json(request)) as Call['body']) : {};
    // Enough delay for a trace's waterfall to show what ran together.
    await sleep(15 + Math.random() * 30);
    for (const [pattern, handle] of routes) {
      const match = pattern.exec(`${request.method} ${pathname}`);
      if (match)
        return handle({
          id: match[1] ?? '',
          query: searchParams,
          body,
          key: String(request.headers['idempotency-key'] ?? randomUUID()),
          authorization: request.headers.authorization ?? '',
        });
    }
    return [404, { error: 'not found' }];
  };
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch((): Answer => [400, { error: 'bad request' }]);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
