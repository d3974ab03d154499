import { createHash, randomBytes } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { TempSpace } from '../../src/base/temp-file.ts';
import { cancellable, client, eventually, listening, rawServer } from './client.ts';

const reply = (text, headers = '') => `HTTP/1.1 200 OK\r\n${headers}content-length: ${text.length}\r\n\r\n${text}`;

/** A server that gives `first` to the first request and "second" to any other, and says which socket each came on. */
async function answering(first) {
  const arrivals = [];
  const server = await rawServer((socket) => socket.write(arrivals.push(socket) === 1 ? first : reply('second')));
  return { ...server, arrivals, send: client().send };
}

describe('a socket is used again', () => {
  test.each([
    [
      'a chunked reply with trailers',
      'HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nx-sum: 1\r\n\r\n',
    ],
    ['a 100 Continue that nobody asked for', `HTTP/1.1 100 Continue\r\n\r\n${reply('ok')}`],
    ['HTTP/1.0 with keep-alive', 'HTTP/1.0 200 OK\r\nconnection: keep-alive\r\ncontent-length: 2\r\n\r\nok'],
  ])('after %s', async (_, bytes) => {
    const { url, arrivals, send } = await answering(bytes);
    const first = await send(url, { method: 'POST' });
    expect([first.status, String(first.body), first.headers['x-sum']]).toEqual([200, 'ok', undefined]);
    expect(String((await send(url)).body)).toBe('second');
    expect(arrivals[1]).toBe(arrivals[0]);
  });
});

describe("no call gets another's answer", () => {
  test.each([
    ['a second reply', reply('first') + reply('stray'), {}],
    ['the start of a second reply', `${reply('first')}HTTP/1.1 2`, {}],
    ['a body that is longer than it declared', `${reply('first')}more`, {}],
    ['a 204 that declares a body', 'HTTP/1.1 204 No Content\r\ncontent-length: 5\r\n\r\n', {}],
    ['a HEAD, which may yet be given a body', 'HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n', { method: 'HEAD' }],
    ['a body that the server may not have expected', reply('first'), { body: 'GET / HTTP/1.1\r\n\r\n' }],
    ['Connection: close from the server', reply('first', 'connection: close\r\n'), {}],
    ['Connection: close from the step', reply('first'), { headers: { connection: 'Close' } }],
    ['a Keep-Alive timeout that leaves no margin', reply('first', 'keep-alive: timeout=1\r\n'), {}],
  ])('after %s', async (_, bytes, options) => {
    const { url, arrivals, send } = await answering(bytes);
    await send(url, options);
    expect(String((await send(url)).body)).toBe('second');
    expect(arrivals[1]).not.toBe(arrivals[0]);
  });

  test.each(['GET', 'POST'])('when a reply reaches an idle socket just before a %s', async (method) => {
    const { url, arrivals, send } = await answering(reply('first'));
    await send(url);
    await new Promise(setImmediate);
    arrivals[0].write(reply('stray'));
    expect(String((await send(url, { method })).body)).toBe('second');
    expect(arrivals).toHaveLength(2);
  });

  test.each([
    ['two lengths', 'content-length: 2\r\ncontent-length: 4\r\n\r\nokok'],
    ['a length and chunks', 'content-length: 2\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n'],
    ['a space in a name', 'content-length : 2\r\n\r\nok'],
    ['a header with no name', ': 1\r\ncontent-length: 2\r\n\r\nok'],
    ['a head of over 64 KiB', `x-long: ${'a'.repeat(70_000)}\r\ncontent-length: 0\r\n\r\n`],
  ])('a reply with %s is an error, and its socket is closed', async (_, rest) => {
    const { url, sockets } = await rawServer((socket) => socket.write(`HTTP/1.1 200 OK\r\n${rest}`));
    const { code, facts } = await client().failure(url, { method: 'POST' });
    expect([code, facts.harmless]).toEqual(['upstream_connection_lost', undefined]);
    await eventually(() => expect(sockets.size).toBe(0));
  });

  test.each([
    [
      'a change of protocol',
      'HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n',
      'not valid',
    ],
    ['interim replies without end', 'HTTP/1.1 102 Processing\r\n\r\n'.repeat(5000), 'too large'],
  ])('%s is an error', async (_, bytes, cause) => {
    const { url } = await rawServer((socket) => socket.write(bytes));
    expect((await client().failure(url)).message).toContain(cause);
  });
});

test.each([
  [{ headers: { 'transfer-encoding': 'chunked' } }, 'invalid transfer-encoding header'],
  [{ headers: { 'content-length': '1' }, body: 'abc' }, 'its content-length is not that of its body'],
  [{ headers: { host: ['a', 'b'] } }, 'invalid host header'],
  [{ headers: { 'a b': '1' } }, 'invalid header key'],
  [{ path: '/a HTTP/1.1\r\nx: y' }, 'invalid request path'],
])('a request that would break its own frame is not sent: %j', async (options, cause) => {
  const { url, sockets } = await rawServer(() => {});
  const { message, facts } = await client().failure(url, { method: 'POST', ...options });
  expect([message, facts.harmless, sockets.size]).toEqual([`The request cannot be sent: ${cause}.`, true, 0]);
});

test('a header in Latin-1 and a body in UTF-8 each keep their bytes', async () => {
  let received = '';
  const { url } = await rawServer((socket, chunk) => {
    received += chunk.toString('latin1');
    if (received.endsWith('\xa9')) socket.write(reply('ok'));
  });
  await client().send(url, { method: 'PUT', headers: { 'x-name': 'é' }, body: 'é' });
  expect(received).toMatch(/x-name: \xe9\r\n.*content-length: 2\r\n\r\n\xc3\xa9$/s);
});

describe('back-pressure', () => {
  const piece = randomBytes(1 << 20);
  const PIECES = 64;

  function streamed(size = PIECES * piece.length) {
    const body = {
      size,
      given: 0,
      async *openBorrowed() {
        for (body.given = 0; body.given < PIECES; body.given++) yield piece;
      },
    };
    return body;
  }

  test('a streamed body is read only as fast as the upstream takes it', async () => {
    let request: IncomingMessage;
    const hash = createHash('sha1');
    const { url } = await listening(
      createServer((incoming, response) => {
        request = incoming.on('end', () => response.end(hash.digest('hex')));
      }),
    );
    const body = streamed();
    const answered = client().send(url, { method: 'POST', body });
    await eventually(() => expect(request).toBeDefined());
    await sleep(100);
    expect(body.given).toBeLessThan(PIECES / 2);
    request.on('data', (chunk) => hash.update(chunk));
    const expected = createHash('sha1');
    for (let count = 0; count < PIECES; count++) expected.update(piece);
    expect(String((await answered).body)).toBe(expected.digest('hex'));
  });

  test('an answer that comes before the body has left is given, and the socket is closed', async () => {
    const { url, sockets } = await rawServer((socket) => {
      if (!socket.bytesWritten) socket.pause().write('HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n');
    });
    expect((await client().send(url, { method: 'POST', body: streamed() })).status).toBe(413);
    for (const socket of sockets) socket.resume();
    await eventually(() => expect(sockets.size).toBe(0));
  });

  test('a body that outgrows its declared size is cut off before the surplus', async () => {
    const { url } = await rawServer(() => {});
    const { message } = await client().failure(url, { method: 'POST', body: streamed(10) });
    expect(message).toContain('changed its size');
  });

  test('a file that waits for memory each time, and is cut off each time, is read again only once', async () => {
    let requests = 0;
    const { url } = await rawServer((socket) => {
      requests++;
      socket.write('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n400000\r\n');
      socket.end(Buffer.alloc(2 ** 21));
    });
    const space = new TempSpace({ fileSize: 2 ** 30, tempSpace: 2 ** 30 });
    const memory = { take: async () => {}, give() {}, createFile: () => space.createFile() };
    const { code } = await client().failure(url, { memory, large: 'file' });
    expect([code, requests, space.used]).toEqual(['upstream_connection_lost', 2, 0]);
  });

  test('a reply is not read while it waits for memory', async () => {
    const whole = Buffer.concat(Array(15).fill(piece));
    let sending: Socket;
    const { url } = await rawServer((socket) => {
      sending = socket;
      socket.write(`HTTP/1.1 200 OK\r\ncontent-length: ${whole.length}\r\n\r\n`);
      socket.write(whole);
    });
    let grant: () => void;
    const memory = { take: () => new Promise((resolve) => (grant = resolve)), give() {} };
    const answered = client().send(url, { memory });
    await eventually(() => expect(grant).toBeDefined());
    await sleep(100);
    expect(sending.writableLength).toBeGreaterThan(0);
    memory.take = () => undefined;
    grant();
    expect((await answered).body.equals(whole)).toBe(true);
  });
});

test('a write that is cancelled before the writing stage never leaves its idle socket', async () => {
  const methods = [];
  const server = await rawServer((socket, chunk) => {
    methods.push(String(chunk).split(' ')[0]);
    socket.write('HTTP/1.1 204 No Content\r\n\r\n');
  });
  const { send, failure } = client();
  await send(server.url);
  const cancellation = cancellable();
  const failed = failure(server.url, { method: 'POST', cancellation });
  cancellation.cancel();
  expect((await failed).facts.harmless).toBe(true);
  await send(server.url);
  expect(methods).toEqual(['GET', 'GET']);
});
