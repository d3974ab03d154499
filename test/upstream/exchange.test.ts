import { randomBytes } from 'node:crypto';
import dns from 'node:dns';
import zlib from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Dialer } from '../../src/upstream/dialer.ts';
import { Exchange } from '../../src/upstream/exchange.ts';
import { WireRequest } from '../../src/upstream/http1/wire-request.ts';
import { Pools } from '../../src/upstream/pools.ts';
import { Proxies } from '../../src/upstream/proxies.ts';
import { hang, mockUpstream, reset, respond } from '../support/mock-upstream.ts';
import { cancellable, client, closedUrl, eventually, rawServer } from './client.ts';

test('a request goes byte for byte, with a User-Agent, and its socket is used again', async () => {
  const up = await mockUpstream({ '*': respond(201, 'made', { 'Set-Cookie': ['a=1', 'b=2'] }) });
  const { send } = client();
  const cancellation = cancellable();
  const headers = { 'x-many': ['1', '2'], 'x-none': undefined };
  const response = await send(`${up.url}/a/../b?q='x'&y=%2f`, { method: 'POST', headers, body: 'é', cancellation });
  expect([response.status, String(response.body), response.headers['set-cookie']]).toEqual([
    201,
    'made',
    ['a=1', 'b=2'],
  ]);
  expect(up.calls[0]).toMatchObject({
    url: "/a/../b?q='x'&y=%2f",
    text: 'é',
    headers: { 'user-agent': 'api-bridge', 'x-many': '1, 2' },
  });
  expect(cancellation.listeners.size).toBe(0);
  await send(up.url, { headers: { 'user-agent': 'mine' } });
  expect(up.calls[1].headers['user-agent']).toBe('mine');
  expect(up.calls[1].socket).toBe(up.calls[0].socket);
});

test('calls that hang at one upstream hold up neither another upstream nor its own other paths', async () => {
  const slow = await mockUpstream({ '/slow': hang, '/quick': {} });
  const other = await mockUpstream({ '*': {} });
  const { send, failure } = client();
  const cancellation = cancellable();
  const stuck = Array.from({ length: 200 }, () => failure(`${slow.url}/slow`, { cancellation }));
  await eventually(() => expect(slow.calls).toHaveLength(200));
  expect([(await send(other.url)).status, (await send(`${slow.url}/quick`)).status]).toEqual([200, 200]);
  cancellation.cancel();
  await Promise.all(stuck);
});

test('the pool of an origin goes with its last socket', async () => {
  const up = await mockUpstream({ '*': {} });
  const pools = new Pools(new Dialer(new Proxies({})));
  const call = (origin) => new Exchange({}, new WireRequest('GET', '/'), pools.to(origin), 100, cancellable()).response;
  await call(up.url);
  await expect(call(await closedUrl())).rejects.toThrow('refused');
  expect(pools.size).toBe(1);
  up.server.closeAllConnections();
  await eventually(() => expect(pools.size).toBe(0));
});

describe('a failure is harmless only if nothing was sent', () => {
  test('a refused connection', async () => {
    const failure = await client().failure(await closedUrl(), { method: 'POST' });
    expect(failure).toMatchObject({ code: 'upstream_unreachable', facts: { harmless: true } });
    expect(failure.message).toBe('The upstream cannot be reached: the connection was refused.');
  });

  test('an unknown host, looked up once for all the calls that wait for it', async () => {
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((host, _options, answer) => {
      setImmediate(answer, Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' }));
    });
    onTestFinished(() => lookup.mockRestore());
    const { failure } = client();
    for (const each of await Promise.all([1, 2, 3].map(() => failure('http://crm.invalid/')))) {
      expect(each.message).toBe('The upstream cannot be reached: DNS does not know its host name.');
      expect(each.facts.harmless).toBe(true);
    }
    expect(lookup).toHaveBeenCalledOnce();
  });

  test('a header that cannot be sent', async () => {
    const up = await mockUpstream({ '*': {} });
    const failure = await client().failure(up.url, { headers: { 'x-note': 'hush\r\nx-more: 1' } });
    expect(failure).toMatchObject({ code: 'unusable_value', facts: { harmless: true } });
    expect(failure.message).toBe('The request cannot be sent: invalid x-note header.');
    expect(up.calls).toEqual([]);
  });

  test('a cancellation that came first', async () => {
    const up = await mockUpstream({ '*': {} });
    const cancellation = cancellable();
    cancellation.cancel();
    expect((await client().failure(up.url, { cancellation })).facts.harmless).toBe(true);
  });

  test('a cancellation while an idle socket is being checked, after which the write never leaves', async () => {
    const up = await mockUpstream({ '*': {} });
    const { send, failure } = client();
    await send(`${up.url}/before`);
    const cancellation = cancellable();
    const failed = failure(`${up.url}/pay`, { method: 'POST', cancellation });
    cancellation.cancel();
    expect((await failed).facts.harmless).toBe(true);
    await send(`${up.url}/after`);
    expect(up.paths()).toEqual(['/before', '/after']);
  });

  test('a timeout while connecting, which closes the socket', async () => {
    const mute = await rawServer(() => {}, 'https');
    const cancellation = cancellable();
    const failed = client().failure(mute.url, { method: 'POST', cancellation });
    await eventually(() => expect(mute.sockets.size).toBe(1));
    cancellation.cancel('timeout');
    expect(await failed).toMatchObject({ code: 'timeout', facts: { harmless: true } });
    await vi.waitFor(() => expect(mute.sockets.size).toBe(0), { timeout: 5000 });
  });

  test('but not a cancellation after sending, even if its reason is harmless', async () => {
    const up = await mockUpstream({ '*': hang });
    const cancellation = cancellable();
    const failed = client().failure(up.url, { method: 'POST', cancellation });
    await eventually(() => expect(up.calls).toHaveLength(1));
    cancellation.cancel('cancelled', { harmless: true });
    expect((await failed).facts.harmless).toBe(false);
    await eventually(() => expect(up.calls[0].aborted).toBe(true));
  });
});

describe('a kept-alive socket that closes under a request', () => {
  async function afterOneCall(route) {
    const up = await mockUpstream({ '/warm': {}, '/x': route });
    const caller = client();
    await caller.send(`${up.url}/warm`);
    return { up, ...caller };
  }

  test('has a read sent again', async () => {
    const { up, send } = await afterOneCall((call, count) => (count === 1 ? reset(call) : { count }));
    expect(String((await send(`${up.url}/x`)).body)).toBe('{"count":2}');
  });

  test('has it sent again only once', async () => {
    const { up, failure } = await afterOneCall(reset);
    expect((await failure(`${up.url}/x`)).code).toBe('upstream_connection_lost');
    expect(up.paths()).toEqual(['/warm', '/x', '/x']);
  });

  test.each(['POST', 'PUT', 'DELETE'])('never has a %s sent again', async (method) => {
    const { up, failure } = await afterOneCall(reset);
    const { code, facts } = await failure(`${up.url}/x`, { method });
    expect([code, facts.harmless]).toEqual(['upstream_connection_lost', undefined]);
    expect(up.paths()).toEqual(['/warm', '/x']);
  });

  test('costs a write nothing if it was reset before the write left', async () => {
    const { up, send } = await afterOneCall({});
    // From here the event loop polls its sockets once more before the write is due.
    await new Promise(setImmediate);
    up.calls[0].socket.resetAndDestroy();
    expect((await send(`${up.url}/x`, { method: 'POST' })).status).toBe(200);
    expect(up.paths()).toEqual(['/warm', '/x']);
  });
});

describe('a reply', () => {
  test.each([
    ['shorter than its length', 'HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n12345'],
    [
      'shorter than its length, on a closing socket',
      'HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 9\r\n\r\n1',
    ],
    ['with no last chunk', 'HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n'],
    ['that is not HTTP', 'SSH-2.0-OpenSSH\r\n'],
  ])('%s is an error', async (_, bytes) => {
    const { url } = await rawServer((socket) => socket.end(bytes));
    expect((await client().failure(url)).code).toBe('upstream_connection_lost');
  });

  test('with no length ends with its socket, but not with a reset', async () => {
    const head = 'HTTP/1.0 200 OK\r\n\r\na,b\n';
    const ended = await rawServer((socket) => socket.end(head));
    expect(String((await client().send(ended.url)).body)).toBe('a,b\n');
    const cut = await rawServer((socket) => socket.write(head, () => setTimeout(() => socket.resetAndDestroy(), 100)));
    expect((await client().failure(cut.url)).message).toContain('the connection was reset');
  });

  test('may follow early hints, and a 304 may declare a length', async () => {
    const bytes =
      'HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\nHTTP/1.1 304 Not Modified\r\ncontent-length: 500\r\n\r\n';
    const { url } = await rawServer((socket) => socket.write(bytes));
    const { status, headers, body } = await client(undefined, { responseBody: 100 }).send(url);
    expect([status, headers, body.length]).toEqual([304, { 'content-length': '500' }, 0]);
  });

  test.each([
    ['declared', 'content-length: 2000\r\n\r\n'],
    ['streamed', `transfer-encoding: chunked\r\n\r\n7d0\r\n${'x'.repeat(2000)}\r\n`],
  ])('past the limit (%s) is refused before it ends', async (_, rest) => {
    const server = await rawServer((socket) => socket.write(`HTTP/1.1 200 OK\r\n${rest}`));
    const failure = await client(undefined, { responseBody: 1024 }).failure(server.url);
    expect([failure.code, failure.message]).toEqual([
      'upstream_too_large',
      expect.stringContaining('responseBody (1KiB)'),
    ]);
    await eventually(() => expect(server.sockets.size).toBe(0));
  });
});

describe.each([
  ['gzip', zlib.gzipSync],
  ['deflate', zlib.deflateSync],
  ['Deflate', zlib.deflateRawSync],
  ['br', (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } })],
  ['deflate, gzip', (bytes) => zlib.gzipSync(zlib.deflateSync(bytes))],
])('Content-Encoding: %s', (coding, encode) => {
  const serving = async (bytes) =>
    (await mockUpstream({ '*': respond(200, bytes, { 'content-encoding': coding }) })).url;

  test.each([
    ['small', Buffer.from('hello')],
    ['small until decoded', Buffer.alloc(1_000_000, 'a')],
    ['large', randomBytes(300_000)],
  ])('a body that is %s is decoded, and is an error if cut off', async (_, plain) => {
    const { send, failure } = client();
    const { body, headers } = await send(await serving(encode(plain)));
    expect([body.equals(plain), headers['content-encoding']]).toEqual([true, undefined]);
    expect((await failure(await serving(encode(plain).subarray(0, -2)))).code).toBe('upstream_bad_body');
  });

  test('the limit holds after decoding', async () => {
    const url = await serving(encode(Buffer.alloc(500_001)));
    expect((await client(undefined, { responseBody: 500_000 }).failure(url)).code).toBe('upstream_too_large');
  });
});

test('an unknown Content-Encoding is an error, and an empty body needs no decoding', async () => {
  const up = await mockUpstream({
    '/zstd': respond(200, 'abc', { 'content-encoding': 'zstd' }),
    '/empty': respond(200, '', { 'content-encoding': 'gzip' }),
  });
  expect((await client().failure(`${up.url}/zstd`)).code).toBe('upstream_bad_body');
  expect((await client().send(`${up.url}/empty`)).body).toHaveLength(0);
});
