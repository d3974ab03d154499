import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TIME_PER_PIECE_MS } from '../../src/transports/rest/paced-transfer.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { ADMIN_KEY, eventually, startBridge } from '../support/server.ts';
import { get, transform } from '../support/steps.ts';
import { startAdapter, transports } from './transports.ts';

const MEBIBYTE = 2 ** 20;
const JSON_TYPE = { contentType: 'application/json' };
const measuring = [transform('size', '${size(context.text)}')];
const bodyOf = (bytes) => JSON.stringify({ text: 'x'.repeat(bytes) });

async function smallBridge(memory = '8MiB', more = {}) {
  const bridge = await startBridge({ config: { limits: { memory }, ...more } });
  await bridge.put('open', { access: 'anonymous', steps: measuring });
  await bridge.put('closed', measuring);
  await bridge.put('nobody', { allow: "${caller.name == 'nobody'}", steps: measuring });
  return { ...bridge, memory: bridge.service.memory };
}

function rawSocket(url, head, body = '') {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(`${head}\r\nhost: bridge\r\n\r\n`);
  socket.write(body);
  return socket;
}

function rawGrpc(url) {
  const session = connectHttp2(url.replace('grpc', 'http'), { maxSessionMemory: 1000 }).on('error', () => {});
  onTestFinished(() => session.destroy());
  return (method, bytes, { length = bytes.length, isCompressed = false, headers } = {}) => {
    const path = `/apibridge.v1.BridgeService/${method}`;
    const stream = session.request({
      ':method': 'POST',
      ':path': path,
      'content-type': 'application/grpc',
      ...headers,
    });
    const prefix = Buffer.from([Number(isCompressed), 0, 0, 0, 0]);
    prefix.writeUInt32BE(length, 1);
    stream.on('error', () => {}).write(Buffer.concat([prefix, bytes]));
    return stream;
  };
}

/** Lets a test pass the time for which a client may stall. */
function fakeTimeouts() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

describe.each(Object.entries(transports))('over %s', (_, connectTo) => {
  test('a large body gets through, with or without a key, unless memory is short or it can never fit', async () => {
    const bridge = await smallBridge('16MiB');
    const { execute } = await connectTo(bridge);
    const large = { ...JSON_TYPE, body: bodyOf(MEBIBYTE) };
    expect((await execute('closed', large)).json).toBe(MEBIBYTE);
    expect((await execute('open', { ...large, key: null })).json).toBe(MEBIBYTE);
    expect((await execute('closed', { ...large, key: null })).refused).toBe('unauthenticated');
    const costly = await execute('closed', { ...JSON_TYPE, body: `{"text":[${'{},'.repeat(400_000)}{}]}` });
    expect(costly.json).toMatchObject({ status: 413, detail: expect.stringContaining('limits.memory (16MiB)') });
    await eventually(() => expect(bridge.memory.used).toBe(0));
    bridge.memory.open().add(16 * MEBIBYTE);
    expect((await execute('closed', large)).refused).toBe('overloaded');
    expect((await execute('closed', { ...JSON_TYPE, body: bodyOf(5) })).json).toBe(5);
  });
});

describe.each([
  ['the bridge', (bridge) => bridge],
  ['the adapter', (bridge) => startAdapter(bridge.grpcUrl)],
])('%s', (_, frontOf) => {
  test.each([
    [404, '/nothing', ''],
    [401, '/execute/closed', ''],
    [401, '/transform', ''],
    [403, '/execute/nobody', `\r\nbridge-key: ${ADMIN_KEY}`],
  ])('answers %i to POST %s before any of its body has come', async (status, path, key) => {
    const { url } = await frontOf(await smallBridge());
    const [answer] = await once(rawSocket(url, `POST ${path} HTTP/1.1\r\ncontent-length: ${MEBIBYTE}${key}`), 'data');
    expect(String(answer)).toMatch(`HTTP/1.1 ${status} `);
  });

  test('unpacks a large body, and counts its call once against a rate limit', async () => {
    const key = 'limited-key-0123456789abcdef0123456789';
    const auth = { keys: [{ name: 'k', key, role: 'caller', rateLimit: '2/h' }] };
    const { execute } = await frontOf(await smallBridge('8MiB', { auth }));
    const send = () => execute('closed', gzipSync(bodyOf(MEBIBYTE)), { key, headers: { 'content-encoding': 'gzip' } });
    expect([(await send()).json, (await send()).json, (await send()).status]).toEqual([MEBIBYTE, MEBIBYTE, 429]);
  });
});

test("strangers' unfinished uploads leave room for callers with a key, and end when they stall", async () => {
  const { url, execute, memory } = await smallBridge('16MiB');
  fakeTimeouts();
  const head = `POST /execute/open HTTP/1.1\r\ncontent-length: ${MEBIBYTE + 1}`;
  const answers = [];
  for (let n = 0; n < 20; n++)
    rawSocket(url, head, Buffer.alloc(MEBIBYTE)).once('data', (data) => answers.push(String(data)));
  await eventually(() => expect(answers.length).toBeGreaterThanOrEqual(16));
  expect(answers[0]).toMatch('HTTP/1.1 503 ');
  expect((await execute('closed', bodyOf(MEBIBYTE))).json).toBe(MEBIBYTE);
  vi.advanceTimersByTime(TIME_PER_PIECE_MS);
  await eventually(() => expect([answers.length, memory.used]).toEqual([20, 0]));
});

test('gRPC refuses a large message by its metadata, and drops the oldest of many that never end', async () => {
  const call = rawGrpc((await smallBridge()).grpcUrl);
  const codeOf = async (stream) => (await once(stream, 'response'))[0]['bridge-code'];
  const unsent = { length: MEBIBYTE };
  expect(await codeOf(call('Transform', Buffer.alloc(0), unsent))).toBe('unauthenticated');
  expect(await codeOf(call('Execute', Buffer.alloc(0), { ...unsent, headers: { 'bridge-key': 'wrong' } }))).toBe(
    'unauthenticated',
  );
  const packed = call('Execute', gzipSync(Buffer.alloc(10 * MEBIBYTE)), { isCompressed: true });
  expect(await codeOf(packed.end())).toBe('body_too_large');
  const unfinished = [];
  while (unfinished.length < 700) {
    const stream = call('Execute', Buffer.alloc(30_000), { length: 30_001 });
    unfinished.push(codeOf(stream));
    // Node's HTTP/2 client can crash if it is destroyed with this many writes pending.
    await new Promise((written) => stream.write('', written));
  }
  expect(await Promise.any(unfinished)).toBe('overloaded');
});

test.each([
  ['REST', ({ url }) => rawSocket(url, `GET /execute/w HTTP/1.1\r\nbridge-key: ${ADMIN_KEY}`)],
  [
    'gRPC',
    ({ grpcUrl }) =>
      rawGrpc(grpcUrl)('Execute', Buffer.from('\n\x01w'), { headers: { 'bridge-key': ADMIN_KEY } }).end(),
  ],
])('a reply that its %s client never reads is counted, and then dropped', async (_, ask) => {
  const up = await mockUpstream({ '*': respond(200, Buffer.alloc(30 * MEBIBYTE), { 'content-type': 'text/plain' }) });
  const bridge = await smallBridge('64MiB');
  await bridge.put('w', [get('a', up.url)]);
  fakeTimeouts();
  ask(bridge);
  await eventually(() => expect(bridge.memory.heldByReplies).toBeGreaterThan(29 * MEBIBYTE));
  await eventually(() => {
    vi.advanceTimersByTime(TIME_PER_PIECE_MS);
    expect(bridge.memory.used).toBe(0);
  });
});
