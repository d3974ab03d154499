import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TempSpace } from '../../src/base/temp-file.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { ADMIN_KEY, eventually, startBridge } from '../support/server.ts';
import { foreach, get, post } from '../support/steps.ts';
import { transports } from '../transports/transports.ts';
import { formOf, MIB, noise, sends, sha, typed, upload } from './support.ts';

const BIG = noise(2 * MIB + 1);
const BINARY = 'application/octet-stream';

async function setUp(routes = {}, config = {}, folder = scratchFolder()) {
  vi.stubEnv('TMPDIR', folder);
  const created = vi.spyOn(TempSpace.prototype, 'createFile');
  onTestFinished(() => created.mockRestore());
  const upstream = await mockUpstream({ '/big': typed(BINARY, BIG), '*': {}, ...routes });
  const at = (path) => upstream.url + path;
  const limits = { responseBody: '1MiB', ...config.limits };
  const bridge = await startBridge({ config: { ...config.with?.(upstream.url), limits } });
  vi.unstubAllEnvs();
  const allFreed = () =>
    eventually(() => expect(new Set(created.mock.contexts.map(({ used }) => used))).toEqual(new Set([0])));
  return { upstream, at, bridge, folder, allFreed, download: get('doc', at('/big')) };
}

test.each(Object.keys(transports))('a large file goes in and out over %s, and is then freed', async (name) => {
  const { upstream, at, bridge, download, allFreed } = await setUp();
  await bridge.put('w', {
    steps: [post('x', at('/in'), sends('${context.scan}')), download],
    response: { body: '${doc}' },
  });
  const [body, { headers }] = await upload({ scan: new File([BIG], 'a.bin') });
  const client = await transports[name](bridge);
  const reply = await client.execute('w', { body, contentType: headers['content-type'] });
  expect([reply.status, sha(reply.bytes), sha(upstream.calls[0].bytes)]).toEqual([200, sha(BIG), sha(BIG)]);
  await allFreed();
});

test('it is sent again on a retry, whole or as a part, and has no name on the disk meanwhile', async () => {
  const seen = [];
  const { upstream, at, bridge, folder, download, allFreed } = await setUp({
    '/in': (_, count) => seen.push(...readdirSync(folder)) + 1 && respond(count % 2 ? 503 : 200, {}),
  });
  const again = { idempotencyKey: true, retry: { delay: '1ms' } };
  const reply = await bridge.run([
    download,
    post('whole', at('/in'), { ...sends('${doc}', { headers: { digest: '${sha256(doc)}' } }), ...again }),
    post('part', at('/in'), { ...sends({ doc: '${doc}' }, { format: 'multipart' }), ...again }),
  ]);
  const [, first, second, third, fourth] = upstream.calls;
  const part = Buffer.from(await (await formOf(fourth)).get('doc').arrayBuffer());
  expect([reply.status, seen, sha(third.bytes)]).toEqual([200, [], sha(fourth.bytes)]);
  expect([sha(first.bytes), sha(second.bytes), second.headers.digest, sha(part)]).toEqual(Array(4).fill(sha(BIG)));
  await allFreed();
});

test('it may come with a Content-Encoding, with no length, with no type, or as an archive of several', async () => {
  const archive = zipSync({ 'a.csv': BIG, 'b.csv': BIG }, { level: 0 });
  const zeros = Buffer.alloc(3 * MIB);
  const replies = [
    [typed(BINARY, gzipSync(BIG), { 'content-encoding': 'gzip' }), BIG],
    [typed('image/png', gzipSync(zeros), { 'content-encoding': 'gzip' }), zeros],
    [respond(200, BIG, { 'content-length': BIG.length }), BIG],
    [respond(200, BIG, { 'transfer-encoding': 'chunked' }), BIG],
    [typed('application/zip', archive), archive],
  ];
  const { at, bridge, allFreed } = await setUp({ '/x': ({ query }) => replies[query.n][0] });
  await bridge.put('w', { steps: [get('doc', at('/x?n=${context.n}'))], response: { body: '${doc}' } });
  for (const [n, [, bytes]] of replies.entries())
    expect(sha((await bridge.execute('w', { n })).bytes), n).toBe(sha(bytes));
  await allFreed();
});

test('large data under a type that names no format is still read, and still bounded', async () => {
  const list = (size) => Buffer.from(JSON.stringify(['x'.repeat(size)]));
  const replies = [list(1.5 * MIB), zipSync({ 'a.json': list(1.5 * MIB) }, { level: 0 })];
  replies.push(list(3 * MIB), zipSync({ 'a.json': list(3 * MIB) }, { level: 0 }));
  const { at, bridge } = await setUp(
    { '/x': ({ query }) => typed(BINARY, replies[query.n]) },
    { limits: { responseBody: '2MiB' } },
  );
  await bridge.put('w', [get('x', at('/x?n=${context.n}'), { output: { select: '${size(response.body[0])}' } })]);
  for (const n of [0, 1]) expect((await bridge.execute('w', { n })).json).toBe(1.5 * MIB);
  for (const n of [2, 3]) expect((await bridge.execute('w', { n })).json.detail).toContain('limits.responseBody');
});

test.each([
  [{ fileSize: '2MiB' }, 502, 'limits.fileSize'],
  [{ tempSpace: '3MiB' }, 503, 'limits.tempSpace'],
])('past %o the step fails by that name, and leaves nothing', async (limits, status, name) => {
  const { at, bridge, download, allFreed } = await setUp({}, { limits });
  const { json } = await bridge.run([download, get('second', at('/big'))]);
  expect([json.status, json.detail]).toEqual([status, expect.stringContaining(name)]);
  await allFreed();
});

test('a folder that cannot be used fails the step by name', async () => {
  const { bridge, download, allFreed } = await setUp({}, {}, join(scratchFolder(), 'absent'));
  const { json } = await bridge.run([download]);
  expect(json).toMatchObject({ code: 'no_temp_space', step: 'doc', detail: expect.stringContaining('TMPDIR') });
  await allFreed();
});

test('a download that is cut off is an error, and is not fetched again and again', async () => {
  const cut = ({ socket }) => {
    socket.write(`HTTP/1.1 200 OK\r\ncontent-type: ${BINARY}\r\ncontent-length: ${BIG.length + 1}\r\n\r\n`);
    socket.end(BIG);
    return hang();
  };
  const { upstream, bridge, download, allFreed } = await setUp({ '/big': cut });
  expect([(await bridge.run([download])).json.code, upstream.calls.length]).toEqual(['upstream_connection_lost', 1]);
  await allFreed();
});

test("a pass's file goes with the pass, unless its output or a compensation needs it", async () => {
  const { upstream, at, bridge, download, allFreed } = await setUp({}, { limits: { tempSpace: '5MiB' } });
  const send = (id, body, more) => post(id, at('/in'), { ...sends(body), ...more });
  const each = (items, children) => foreach('each', items, children, { concurrency: 1 });
  const loop = { id: 'last', type: 'loop', children: [download], while: '${index < 3}' };
  const undone = send('x', 1, { compensate: send('undo', '${doc}') });
  expect((await bridge.run([each([1, 2, 3, 4], [download, send('x', '${doc}')])])).status).toBe(200);
  expect((await bridge.run([each([1, 2], [download]), send('x', '${each[0]}')])).status).toBe(200);
  await bridge.run([each([1], [download, undone]), { id: 'no', type: 'status', status: 'failed' }]);
  expect(sha(upstream.calls.at(-1).bytes)).toBe(sha(BIG));
  expect(sha((await bridge.run([loop])).bytes)).toBe(sha(BIG));
  await allFreed();
});

test('a caller who hangs up in the middle of a file leaves nothing', async () => {
  const { bridge, download, allFreed } = await setUp({ '/big': typed(BINARY, noise(16 * MIB)) });
  await bridge.put('w', [download]);
  await new Promise((resolve) => {
    const options = { method: 'POST', headers: { 'bridge-key': ADMIN_KEY } };
    request(`${bridge.url}/execute/w`, options, (response) => resolve(response.destroy())).end();
  });
  await allFreed();
});

test("a connection's credential is taken out of a large text file too", async () => {
  const token = 'token-0123456789abcdef';
  const text = (secret) => `${'x'.repeat(MIB - 5)}${secret}${'y'.repeat(MIB)}\n${secret}\n`;
  const { bridge, allFreed } = await setUp(
    { '/big': typed('text/plain', text(token)) },
    { with: (baseUrl) => ({ connections: { api: { baseUrl, auth: { type: 'bearer', token } } } }) },
  );
  const step = { id: 'x', type: 'http', target: { connection: 'api', url: '/big' }, output: { format: 'file' } };
  expect(sha((await bridge.run([step])).bytes)).toBe(sha(text('[masked]')));
  await allFreed();
});
