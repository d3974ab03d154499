import { once } from 'node:events';
import { Agent } from 'node:http';
import { connect } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { makeCertificates } from '../../../test/support/certificates.ts';
import { send } from '../../../test/support/http-client.ts';
import { eventually } from '../../../test/support/server.ts';
import { silentLog } from '../../base/log.ts';
import { MemoryBudget } from '../../base/memory-budget.ts';
import { listenRest } from './server.ts';

const LIMIT = 1024;
const echo = ({ url, headers, body, secure }) => ({
  status: 200,
  headers: {},
  body: JSON.stringify({ url, headers, secure, text: Buffer.from(body).toString() }),
});

async function serve(handler = echo, options = {}) {
  const handle = vi.fn(async (call) => handler(call));
  const endpoint = { host: '127.0.0.1', port: 0, log: silentLog, ...options };
  const readingAll = async (call) => handle({ ...call, body: (await call.readBody?.()) ?? call.body });
  const listener = await listenRest(
    { memory: new MemoryBudget(), bodyLimit: () => LIMIT, handle: readingAll },
    endpoint,
  );
  onTestFinished(() => listener.close());
  return { ...listener, handle };
}

/** A socket that has sent `text`, and all that it has heard since. */
async function rawClient(url, text) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  const client = { socket, heard: '', closed: new Promise((resolve) => socket.on('close', resolve)) };
  socket.on('error', () => {}).on('data', (chunk) => (client.heard += chunk.toString('latin1')));
  await once(socket, 'connect');
  socket.write(text);
  return client;
}

function gate() {
  const result = {};
  result.opened = new Promise((resolve) => (result.open = resolve));
  return result;
}

describe('request bodies', () => {
  test('one at the limit is read, and one byte more is a 413 that names the limit', async () => {
    const { url } = await serve();
    expect((await send(url, 'POST', '/', { body: 'x'.repeat(LIMIT) })).json.text).toHaveLength(LIMIT);
    for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
      const { status, json } = await send(url, 'POST', '/', { body: 'x'.repeat(LIMIT + 1), headers });
      expect([status, json.detail]).toEqual([413, 'The request body passes limits.requestBody (1KiB).']);
    }
  });

  test('a client that is still sending a huge body gets its 413', async () => {
    const { url } = await serve();
    expect((await send(url, 'POST', '/', { body: Buffer.alloc(20_000_000) })).status).toBe(413);
  });

  test('100 Continue is sent only for a body that may come', async () => {
    const { url } = await serve();
    const head = (length) => `POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: ${length}\r\n\r\n`;
    const refused = await rawClient(url, head(LIMIT + 1));
    await eventually(() => expect(refused.heard).toMatch(/^HTTP\/1.1 413/));
    const allowed = await rawClient(url, head(2));
    await eventually(() => expect(allowed.heard).toMatch(/^HTTP\/1.1 100/));
    allowed.socket.write('hi');
    await eventually(() => expect(allowed.heard).toContain('"text":"hi"'));
  });

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('%s is undone, within the limit', async (encoding, pack) => {
    const { url } = await serve();
    const post = (body) => send(url, 'POST', '/', { body, headers: { 'content-encoding': encoding } });
    const { json } = await post(pack('héllo'));
    expect([json.text, json.headers['content-length']]).toEqual(['héllo', '6']);
    expect(json.headers).not.toHaveProperty('content-encoding');
    expect((await post(pack(Buffer.alloc(100_000)))).status).toBe(413);
    expect((await post(pack('héllo').subarray(0, 4))).json.code).toBe('malformed_body');
  });

  test('an unknown encoding is a 415', async () => {
    const { url } = await serve();
    expect((await send(url, 'POST', '/', { body: 'x', headers: { 'content-encoding': 'lzma' } })).status).toBe(415);
  });

  test('a body that is cut off never becomes a call', async () => {
    const server = await serve();
    const client = await rawClient(server.url, 'POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\namount=1');
    client.socket.end();
    await client.closed;
    await server.close();
    expect(server.handle).not.toHaveBeenCalled();
  });
});

describe('replies', () => {
  test('framing is the server’s own, whatever the reply says', async () => {
    const headers = { 'content-length': '1', 'transfer-encoding': 'chunked', 'set-cookie': ['a=1', 'b=2'] };
    const { url } = await serve(() => ({ status: 200, headers, body: 'héllo' }));
    const reply = await send(url, 'GET', '/');
    expect(reply.text).toBe('héllo');
    expect(reply.headers).toMatchObject({ 'content-length': '6', 'set-cookie': ['a=1', 'b=2'] });
  });

  test('HEAD, 204 and 304 have no body', async () => {
    const { url } = await serve((call) => ({ status: Number(call.url.slice(1)), headers: {}, body: 'x'.repeat(1e5) }));
    const heads = ['HEAD /200', 'GET /204', 'GET /304'].map((line) => `${line} HTTP/1.1\r\nHost: a\r\n\r\n`);
    const client = await rawClient(url, heads.join(''));
    await eventually(() => expect(client.heard).toMatch(/304.*\r\n\r\n/s));
    expect(client.heard).not.toContain('xx');
    expect(client.heard.match(/content-length: \d+/g)).toEqual(['content-length: 100000']);
  });

  test.each(['ascii', 'ünïcode', Buffer.from('bytes')])('a header keeps its bytes beside the body %s', async (body) => {
    const { url } = await serve(() => ({ status: 200, headers: { 'x-name': 'Jos\xe9' }, body }));
    expect((await send(url, 'GET', '/')).headers['x-name']).toBe('Jos\xe9');
  });

  test('a reply that cannot be written becomes a 500', async () => {
    const { url } = await serve(() => ({ status: 200, headers: { 'x-note': 'a\r\nb: c' }, body: '' }));
    expect((await send(url, 'GET', '/')).json.code).toBe('internal_error');
  });

  test.each([
    ['NOT HTTP\r\n\r\n', 400],
    [`GET / HTTP/1.1\r\nX: ${'x'.repeat(20_000)}\r\n\r\n`, 431],
  ])('malformed HTTP gets a problem (%#)', async (text, status) => {
    const client = await rawClient((await serve()).url, text);
    await client.closed;
    const [head, body] = client.heard.split('\r\n\r\n');
    expect(head).toContain(`HTTP/1.1 ${status}`);
    expect(JSON.parse(body)).toMatchObject({ status, code: 'bad_request' });
  });

  test('a whole URL counts as its path and query', async () => {
    expect((await send((await serve()).url, 'GET', 'http://bridge.example/a?b=1')).json.url).toBe('/a?b=1');
  });
});

test('the hang-up hook fires only if the client leaves before the reply', async () => {
  const hungUp = [];
  const { url, handle } = await serve(
    (call) =>
      new Promise((resolve) => {
        call.onHangUp(() => hungUp.push(call.url));
        if (call.url === '/quick') resolve(echo(call));
      }),
  );
  await send(url, 'GET', '/quick');
  const client = await rawClient(url, 'GET /slow HTTP/1.1\r\nHost: a\r\n\r\n');
  await eventually(() => expect(handle).toHaveBeenCalledTimes(2));
  client.socket.destroy();
  await eventually(() => expect(hungUp).toEqual(['/slow']));
});

test('pipelined calls hear of a hang-up too, and do not hold up a close', async () => {
  const hungUp = [];
  const server = await serve((call) => new Promise(() => call.onHangUp(() => hungUp.push(call.url))));
  const client = await rawClient(server.url, 'GET /1 HTTP/1.1\r\nHost: a\r\n\r\nGET /2 HTTP/1.1\r\nHost: a\r\n\r\n');
  await eventually(() => expect(server.handle).toHaveBeenCalledTimes(2));
  client.socket.destroy();
  await server.close();
  expect(hungUp.sort()).toEqual(['/1', '/2']);
});

describe('closing', () => {
  test('finishes calls in flight, and drops connections that are idle or never spoke', async () => {
    const held = gate();
    const server = await serve(async (call) => {
      if (call.url === '/slow') await held.opened;
      return echo(call);
    });
    const idle = await rawClient(server.url, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
    await eventually(() => expect(idle.heard).toContain('}'));
    const silent = await rawClient(server.url, '');
    const slow = send(server.url, 'GET', '/slow', { agent: new Agent({ keepAlive: true }) });
    await eventually(() => expect(server.handle).toHaveBeenCalledTimes(2));
    const closed = server.close();
    await idle.closed;
    await expect(send(server.url, 'GET', '/')).rejects.toThrow(/ECONNREFUSED/);
    held.open();
    expect(await slow).toMatchObject({ status: 200, headers: { connection: 'close' } });
    await Promise.all([closed, silent.closed]);
  });

  test('does not cut off a long reply that is still being read', async () => {
    const server = await serve(() => ({ status: 200, headers: {}, body: Buffer.alloc(30_000_000) }));
    const client = await rawClient(server.url, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n');
    await once(client.socket, 'data');
    await Promise.all([server.close(), client.closed]);
    expect(client.heard.length).toBeGreaterThan(30_000_000);
  });
});

test('a port in use is reported plainly', async () => {
  const port = Number(new URL((await serve()).url).port);
  await expect(serve(echo, { port })).rejects.toThrow(`Cannot serve REST on 127.0.0.1:${port}: the port is in use.`);
});

test('with a client authority, only its certificates get in', async () => {
  const [{ ca, server, client }, other] = await Promise.all([makeCertificates(), makeCertificates()]);
  const { url } = await serve(echo, { tls: { ...server, clientCa: ca } });
  expect((await send(url, 'GET', '/', { ca, ...client })).json.secure).toBe(true);
  await expect(send(url, 'GET', '/', { ca })).rejects.toThrow();
  await expect(send(url, 'GET', '/', { ca, ...other.client })).rejects.toThrow();
});
