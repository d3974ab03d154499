import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { inProcess, serve } from '../background/bridges.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { get, post } from '../support/steps.ts';

const MEBIBYTE = 2 ** 20;
const typed = (type, body) => respond(200, body, { 'content-type': type });
const ids = (count) => Array.from({ length: count }, (_, id) => id);
const NOTE = `é, "x"\n${'😀'.repeat(100)}`;
const rows = ids(3000).map((id) => ({ id: String(id), note: NOTE }));
const csv = `id,note\r\n${rows.map(({ id }) => `${id},"${NOTE.replaceAll('"', '""')}"\r\n`).join('')}`;
const ndjson = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const zip = (name, text, level = 6) => zipSync({ [name]: Buffer.from(text) }, { level });
/** Too large for the journal to store, and for the whole of it to be parsed in advance. */
const long = ids(340).map((id) => JSON.stringify({ id, note: 'x'.repeat(50_000) }));

function copying(upstream, fields = {}, body = '${batch}') {
  const save = post('save', `${upstream.url}/sink`, { input: { body }, idempotencyKey: true });
  return get('rows', `${upstream.url}/export`, { perBatch: [save], ...fields });
}

const savesIn = (upstream) => upstream.calls.filter(({ path }) => path === '/sink');

async function copy(served, fields = {}, limits = {}) {
  const upstream = await mockUpstream({ '/export': served, '/sink': {} });
  const bridge = await startBridge({ config: { limits: { responseBody: '256KiB', ...limits } } });
  const { json } = await bridge.run({ timeout: '2m', steps: [copying(upstream, fields)] });
  expect(bridge.service.memory.used).toBe(0);
  return { json, saves: savesIn(upstream) };
}

describe('perBatch on one reply', () => {
  it.each([
    ['CSV', typed('text/csv', csv), {}],
    ['CSV in UTF-16', typed('text/plain', Buffer.from(`\ufeff${csv}`, 'utf16le')), { format: 'csv' }],
    ['NDJSON in gzip', typed('application/gzip', gzipSync(ndjson, { level: 0 })), { format: 'ndjson' }],
    ['a JSON list', typed('application/octet-stream', JSON.stringify(rows, null, 1)), {}],
    ['a small ZIP', typed('application/zip', zip('a.csv', csv)), {}],
    ['a large ZIP', typed('application/zip', zip('a.jsonl', ndjson, 0)), {}],
  ])('reads %s', async (_, served, output) => {
    const { json, saves } = await copy(served, { output, batchSize: 1400 });
    expect(json).toEqual({ batches: 3, items: 3000 });
    expect(saves.map((call) => call.json)).toEqual([rows.slice(0, 1400), rows.slice(1400, 2800), rows.slice(2800)]);
  });

  it('keeps every digit', async () => {
    const list = '[9007199254740993,{"a":0.12345678901234567890}]';
    expect((await copy(typed('application/json', list))).saves.map(({ text }) => text)).toEqual([list]);
  });

  it.each([
    [typed('text/csv', 'id\n'), {}],
    [respond(204), {}],
    [respond(404, { error: 'none' }), { acceptStatus: [404] }],
  ])('hands nothing on where there are no rows: %#', async (served, fields) => {
    expect(await copy(served, fields)).toEqual({ json: { batches: 0, items: 0 }, saves: [] });
  });

  it.each([
    [typed('text/csv', `${csv}1,2,3`), /line 6002 .* is 3/],
    [typed('text/csv', Buffer.concat([Buffer.from(csv), Buffer.from([0xe9])])), /line 6002 .*output\.charset/],
    [typed('text/csv', `id,note\n1,5" disk\n${'2,x\n'.repeat(100_000)}`), /line 2 .* stray quote/],
    [typed('text/csv', gzipSync(csv).subarray(0, -20)), /gzip file is cut off/],
    [typed('application/zip', Buffer.from(zip('a.csv', `id\n${'1'.repeat(200)}`, 0)).fill('7', 100, 101)), /checksum/],
    [typed('application/json', '{"rows":[]}'), /not a JSON list/],
    [typed('application/json', `[${long}`), /ends before it is complete/],
    [typed('application/x-ndjson', long.join('\n').slice(0, -49_000)), /last line .* cut off/],
    [typed('application/x-ndjson', `"${'x'.repeat(MEBIBYTE)}"`), /one item passes limits\.responseBody/],
    [typed('application/x-ndjson', gzipSync(Buffer.alloc(30 * MEBIBYTE, `${' '.repeat(99)}\n`))), /limits\.fileSize/],
    [respond(202, ''), /status 202/],
  ])('hands nothing on from a faulty one: %#', async (served, cause) => {
    const { json, saves } = await copy(served, { batchSize: 10 }, { fileSize: '20MiB' });
    expect([json.status, json.detail, saves.length]).toEqual([502, expect.stringMatching(cause), 0]);
  });

  it('repeats no row when the download is cut off and tried again', async () => {
    const served = (call, count) => {
      if (count > 1) return typed('text/csv', csv);
      call.socket.end(`HTTP/1.1 200 OK\r\ncontent-type: text/csv\r\ncontent-length: 9999999\r\n\r\n${csv}`);
      return hang();
    };
    const { saves } = await copy(served, { retry: { attempts: 2, delay: '1ms' } });
    expect(saves.flatMap((call) => call.json)).toEqual(rows);
  });

  it('holds one batch within the memory budget, and refuses one that could not be', async () => {
    const served = typed('application/x-ndjson', long.join('\n'));
    expect((await copy(served, { batchSize: 20 }, { memory: '8MiB' })).json).toEqual({ batches: 17, items: 340 });
    expect((await copy(served, {}, { memory: '8MiB' })).json.detail).toMatch(/limits\.memory.*batchSize/);
    expect((await copy(served, {}, { runData: '2MiB' })).json.detail).toMatch(/limits\.runData.*batchSize/);
  });
});

describe('after a crash', () => {
  const ID_LIST = '${batch.map(row, row.id)}';
  const file = long.join('\n');

  /** Kills a bridge while `/sink` or `/last` has its call number `at`, and starts another. */
  async function crash(exported, path, at) {
    const hangs = (call, count) => (call.path === path && count === at ? hang() : {});
    const upstream = await mockUpstream({ '/export': exported, '/sink': hangs, '/last': hangs });
    const data = scratchFolder();
    const first = await serve({ data });
    const last = post('last', `${upstream.url}/last`, { input: { body: '${rows}' }, idempotencyKey: true });
    await first.put('w', { timeout: '5m', steps: [copying(upstream, { batchSize: 50 }, ID_LIST), last] });
    const id = await first.accept('w');
    await eventually(() => expect(upstream.paths().filter((each) => each === path)).toHaveLength(at));
    await first.stop('SIGKILL');
    const second = await inProcess({ data });
    const booked = () => [
      ...new Map(savesIn(upstream).map((call) => [call.headers['idempotency-key'], call.json])).values(),
    ];
    return { upstream, booked, becomes: (state) => second.becomes(id, state) };
  }

  it('a run goes on at its batch', async () => {
    const { upstream, booked, becomes } = await crash(typed('application/x-ndjson', file), '/sink', 3);
    await becomes('completed');
    expect(booked().flat()).toEqual(ids(340));
    expect(savesIn(upstream)).toHaveLength(8);
    expect(upstream.calls.at(-1).json).toEqual({ batches: 7, items: 340 });
  });

  it('a run never goes on with other bytes', async () => {
    const exported = (_, count) =>
      typed('application/x-ndjson', count === 1 ? file : file.replace('{"id":0', '{"id":9'));
    const { upstream, becomes } = await crash(exported, '/sink', 3);
    expect(JSON.stringify(await becomes('interrupted'))).toContain('other bytes');
    expect(savesIn(upstream)).toHaveLength(3);
  });

  it('a file whose rows are all handed on is not read again', async () => {
    const { upstream, becomes } = await crash(typed('application/x-ndjson', file), '/last', 1);
    await becomes('completed');
    expect(upstream.paths()).toEqual(['/export', ...Array(7).fill('/sink'), '/last', '/last']);
  });
});

it.each([
  [{ perBatch: undefined, batchSize: 5 }, /batchSize/],
  [{ output: { format: 'xml' } }, /csv, ndjson or json/],
  [{ poll: { until: true } }, /poll first/],
])('refuses %j when it is saved', async (fields, cause) => {
  const body = { steps: [copying({ url: 'http://127.0.0.1' }, fields)] };
  expect((await (await startBridge()).api('PUT', '/api/workflows/w', { body })).text).toMatch(cause);
});
