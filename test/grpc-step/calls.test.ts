import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { Metadata, ServerCredentials, status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { makeCertificates } from '../support/certificates.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { bridgeTo, callStep, failing, grpcBank, proto } from './support.ts';

const replying = (steps, body = '${get}') => ({ steps, response: { body } });

test('a call carries its message, credentials, headers, trace and deadline', async () => {
  const bank = await grpcBank({
    Get(call) {
      call.sendMetadata(Metadata.fromHttp2Headers({ 'x-region': 'north' }));
      return { id: 7, note: `seen ${call.headers.authorization}` };
    },
  });
  const auth = { type: 'bearer', token: 'secret-token-0123456789' };
  const bridge = await bridgeTo(bank, { auth, headers: { 'X-Fixed': 'a' }, forwardHeaders: ['x-user'] });
  const get = callStep('Get', { timeout: '20s' });
  get.input.headers = { 'X-Own': '${context.name}', 'x-raw-bin': 'AP8=' };
  const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
  const reply = await bridge.run(
    replying([get], ['${get}', '${steps.get.headers["x-region"]}']),
    '{"name":"ada","amount":9007199254740993}',
    { headers: { 'x-user': 'u1', traceparent } },
  );
  expect(reply.json).toEqual([{ id: 7, note: expect.not.stringContaining(auth.token) }, 'north']);
  const [call] = bank.calls;
  expect(call.request).toEqual({ name: 'ada', amount: '9007199254740993' });
  expect(call.headers).toMatchObject({
    authorization: `Bearer ${auth.token}`,
    'x-fixed': 'a',
    'x-own': 'ada',
    'x-user': 'u1',
    'x-raw-bin': Buffer.from([0, 255]),
    traceparent,
  });
  expect(call.getDeadline() - Date.now()).toSatisfy((left) => left > 0 && left <= 20_000);
  const { steps } = (await bridge.api('GET', `/api/runs/${reply.headers['bridge-run-id']}`)).json;
  expect(steps[0]).toMatchObject({
    type: 'grpc',
    method: 'gRPC',
    url: 'shop.v1.Bank/Get',
    connection: 'bank',
    status: 200,
  });
  expect((await bridge.api('GET', '/metrics')).text).toContain('connection="bank"');
  expect((await bridge.execute('w', { name: 'Zoë' })).json.detail).toMatch('"x-own" must be printable ASCII');
});

test("a caller's ill-typed field is a 400 before any write, and an upstream's is not the caller's fault", async () => {
  const bank = await grpcBank({ Debit: () => ({ id: 1 }), Credit: () => ({}) });
  const bridge = await bridgeTo(bank);
  const credit = callStep('Credit', { input: { message: { name: '${debit.note}', amount: '${context.fee}' } } });
  const refused = await bridge.run([callStep('Debit'), credit], { fee: 1.5 });
  expect(refused.json).toMatchObject({
    status: 400,
    detail: expect.stringMatching(/context\.fee.*message\.amount must be a whole/),
  });
  expect(bank.calls).toEqual([]);
  const whole = await bridge.run([callStep('Debit', { input: { message: '${request.body}' } })], { amont: 1 });
  expect(whole.json.detail).toMatch('message.amont is no field of shop.v1.Entry. The nearest is "amount"');
  expect(bank.calls).toEqual([]);
});

test('error codes fail the step, or are accepted, caught and retried by name', async () => {
  const details = new Metadata();
  const any = [0x0a, 14, ...Buffer.from('x/shop.v1.Part'), 0x12, 3, 0x0a, 1, 0x61];
  details.set('grpc-status-details-bin', Buffer.from([0x08, 5, 0x1a, any.length, ...any]));
  const bank = await grpcBank({ Get: ({ request }) => failing(status[request.name], 'No.', details)() });
  const bridge = await bridgeTo(bank);
  expect((await bridge.run(replying([callStep('Get')]), { name: 'NOT_FOUND' })).json).toMatchObject({
    code: 'upstream_status',
    upstreamStatus: 404,
    detail: 'The upstream answered NOT_FOUND.',
  });

  await bridge.put('w', replying([callStep('Get', { acceptStatus: ['ALREADY_EXISTS'] })]));
  expect((await bridge.execute('w', { name: 'ALREADY_EXISTS' })).json).toEqual({
    code: 'ALREADY_EXISTS',
    message: 'No.',
    details: [{ '@type': 'x/shop.v1.Part', partName: 'a' }],
  });
  expect((await bridge.execute('w', { name: 'ABORTED' })).json.code).toBe('upstream_status');

  const caught = [
    { when: "${error.body.code == 'ABORTED'}", children: [{ id: 'c', type: 'transform', value: 'caught' }] },
  ];
  await bridge.put('w', replying([callStep('Get', { retry: { delay: '1ms', on: ['ABORTED'] }, catch: caught })]));
  bank.calls.length = 0;
  expect((await bridge.execute('w', { name: 'ABORTED' })).json).toBe('caught');
  await bridge.execute('w', { name: 'ALREADY_EXISTS' });
  expect(bank.calls).toHaveLength(4);
});

test('pages are read, and reads are cached', async () => {
  const pages = { '': { receipts: [{ id: 1 }], nextPageToken: 'b' }, b: { receipts: [{ id: 2 }] } };
  const bank = await grpcBank({ List: ({ request }) => pages[request.pageToken ?? ''], Get: (_, id) => ({ id }) });
  const bridge = await bridgeTo(bank);
  const paginate = {
    type: 'cursor',
    param: 'pageToken',
    items: '${response.body.receipts}',
    next: '${response.body.nextPageToken}',
  };
  expect((await bridge.run([callStep('List', { input: undefined, readOnly: true, paginate })])).json).toEqual([
    { id: 1, note: '' },
    { id: 2, note: '' },
  ]);
  await bridge.put('w', [callStep('Get', { cache: { ttl: '1m' } })]);
  const ids = [];
  for (const name of ['a', 'b', 'a']) ids.push((await bridge.execute('w', { name })).json.id);
  expect(ids).toEqual([1, 2, 1]);
});

test('a timeout cancels the call, and failures open the breaker', async () => {
  const bank = await grpcBank({ Get: (_, count) => (count === 1 ? hang() : failing(status.UNAVAILABLE)()) });
  const bridge = await bridgeTo(bank, { breaker: { failures: 2 } });
  expect((await bridge.run(replying([callStep('Get', { timeout: '1s' })]))).json.code).toBe('timeout');
  await eventually(() => expect(bank.calls[0].cancelled).toBe(true));
  expect((await bridge.execute('w')).json.upstreamStatus).toBe(503);
  expect((await bridge.execute('w')).json.code).toBe('circuit_open');
});

test('an OAuth token is renewed on UNAUTHENTICATED, and each tenant has its own server', async () => {
  const login = await mockUpstream({
    '*': (_, count) => ({ access_token: `token-number-${count}`, expires_in: 3600 }),
  });
  const first = await grpcBank({
    Get: ({ headers }) => (headers.authorization.endsWith('2') ? { id: 1 } : failing(status.UNAUTHENTICATED)()),
  });
  const second = await grpcBank({ Get: () => ({ id: 2 }) });
  const auth = { type: 'oauth2', tokenUrl: login.url, clientId: 'a', clientSecret: 'b' };
  const tenants = {
    one: { connections: { bank: { baseUrl: first.baseUrl, auth } } },
    two: { connections: { bank: { baseUrl: second.baseUrl } } },
  };
  const bridge = await bridgeTo({}, { perTenant: true }, { tenants });
  await bridge.put('w', { tenant: '${context.org}', steps: [callStep('Get')] });
  expect([
    (await bridge.execute('w', { org: 'one' })).json.id,
    (await bridge.execute('w', { org: 'two' })).json.id,
  ]).toEqual([1, 2]);
  const added = await bridge.api('PUT', '/api/tenants/three', {
    body: { connections: { bank: { baseUrl: login.url } } },
  });
  expect(added.text).toMatch('must begin with grpc://');
});

test('TLS, client certificates and a proxy work, and a wrong port is named', async () => {
  const { ca, server, client } = await makeCertificates();
  const pair = { cert_chain: Buffer.from(server.cert), private_key: Buffer.from(server.key) };
  const handlers = { Get: () => ({ id: 1 }) };
  const secure = await grpcBank(handlers, { credentials: ServerCredentials.createSsl(Buffer.from(ca), [pair], true) });
  const [plain, web] = [await grpcBank(handlers), await mockUpstream({})];
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    const onward = connect(Number(url.split(':')[1]), '127.0.0.1').on('error', () => {});
    tunnels.push(socket.on('error', () => {}));
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const grpcs = `grpcs://127.0.0.1:${secure.port}`;
  const connections = {
    mutual: { baseUrl: grpcs, proto, tls: { ca, ...client } },
    plain: { baseUrl: plain.baseUrl, proto },
    untrusting: { baseUrl: grpcs, proto },
    nameless: { baseUrl: grpcs, proto, tls: { ca } },
    noTls: { baseUrl: secure.baseUrl, proto },
    web: { baseUrl: web.url.replace('http', 'grpc'), proto },
  };
  const through = async (bridge, connection) =>
    (await bridge.run([callStep('Get', { target: { connection, method: 'shop.v1.Bank/Get' } })])).json;
  const direct = await startBridge({ config: { connections } });
  expect((await through(direct, 'mutual')).id).toBe(1);
  expect((await through(direct, 'untrusting')).detail).toMatch('not signed by a trusted authority');
  for (const name of ['nameless', 'noTls', 'web'])
    expect((await through(direct, name)).code).toBe('upstream_unreachable');
  expect((await through(direct, 'web')).detail).toMatch('does not speak gRPC');

  const address = `127.0.0.1:${proxy.address().port}`;
  const proxied = await startBridge({ config: { connections }, env: { HTTP_PROXY: address, HTTPS_PROXY: address } });
  expect([(await through(proxied, 'mutual')).id, (await through(proxied, 'plain')).id, tunnels.length]).toEqual([
    1, 1, 2,
  ]);
});

test("calls past a server's limit open more connections, and large messages meet ours", async () => {
  const waiting = [];
  const Get = ({ request }) =>
    request.name
      ? { note: request.name.repeat(Number(request.amount)) }
      : new Promise((resolve) => waiting.push(resolve) === 5 && waiting.map((each) => each({ id: 1 })));
  const bank = await grpcBank({ Get }, { options: { 'grpc.max_concurrent_streams': 2 } });
  const bridge = await bridgeTo(bank, {}, { limits: { responseBody: '3MiB' } });
  await bridge.put('w', [callStep('Get')]);
  expect((await Promise.all(Array.from({ length: 5 }, () => bridge.execute('w')))).map(({ json }) => json.id)).toEqual([
    1, 1, 1, 1, 1,
  ]);
  expect((await bridge.execute('w', { name: 'x'.repeat(1e6), amount: 3 })).json.note).toHaveLength(3e6);
  expect((await bridge.execute('w', { name: 'x', amount: 4e6 })).json.code).toBe('upstream_too_large');
  expect((await bridge.execute('w', { name: 'x'.repeat(6e6) })).json.code).toBe('RESOURCE_EXHAUSTED');
});

test('replies that together pass the memory budget all arrive, and the memory comes back', async () => {
  const bank = await grpcBank({ Get: () => ({ note: 'x'.repeat(1e6) }) });
  const bridge = await bridgeTo(bank, {}, { limits: { memory: '8MiB' } });
  await bridge.put('w', replying([callStep('Get')], '${size(get.note)}'));
  const replies = await Promise.all(Array.from({ length: 6 }, () => bridge.execute('w')));
  expect(replies.map(({ json }) => json)).toEqual(Array(6).fill(1e6));
  await eventually(() => expect(bridge.service.memory.used).toBe(0));
});

test('a call waits its turn under a rate limit', async () => {
  const bank = await grpcBank({ Get: () => ({}) });
  const bridge = await bridgeTo(bank, { rateLimit: '1/h' });
  expect((await bridge.run([callStep('Get')])).status).toBe(200);
  expect((await bridge.run([callStep('Get', { timeout: '100ms' })])).json.detail).toMatch('rateLimit');
  expect(bank.calls).toHaveLength(1);
});

test.each([
  [{ baseUrl: 'grpc://host:1' }, 'needs a "proto"'],
  [{ baseUrl: 'grpc://host', proto }, 'grpc://HOST:PORT'],
  [{ baseUrl: 'https://host', proto }, 'must begin with grpc://'],
  [{ baseUrl: 'grpc://host:1', proto, tls: {} }, 'use grpcs://'],
  [{ baseUrl: 'grpcs://host', proto, auth: { type: 'apiKey', query: 'k', value: 'v' } }, 'cannot use a query'],
  [{ baseUrl: 'grpcs://host', proto, headers: { 'Content-Type': 'a' } }, 'set by gRPC itself'],
])('the connection %j is refused', (bank, message) =>
  expect(() => parseConfig({ connections: { bank } })).toThrow(message),
);
