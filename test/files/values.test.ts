import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { foreach, get, post, transform } from '../support/steps.ts';
import { formOf, MIB, PDF, sends, sha, typed, upload } from './support.ts';

const scan = new File([PDF], 'März.pdf', { type: 'application/pdf' });
const as = (type) => ({ headers: { 'content-type': type } });

async function setUp(routes = {}, options = {}) {
  const upstream = await mockUpstream({ '/a.pdf': typed('application/pdf', PDF), '*': {}, ...routes });
  const at = (path) => upstream.url + path;
  return { upstream, at, bridge: await startBridge(options), download: get('doc', at('/a.pdf')) };
}

describe('a reply', () => {
  test('is a file if it is not text, is a document, or is an archive without one readable file', async () => {
    const replies = [
      [respond(200, PDF), 'file'],
      [typed('application/pdf', '%PDF-1.7 only ASCII'), 'file'],
      [typed('application/zip', zipSync({ 'a.xml': Buffer.from('<a/>'), 'b.xml': Buffer.from('<b/>') })), 'file'],
      [typed('application/zip', zipSync({ 'a.pdf': PDF })), 'file'],
      [typed('application/gzip', gzipSync(PDF)), 'file'],
      [typed('application/zip', zipSync({ 'a.json': Buffer.from('[]') })), 'list'],
      [typed('application/octet-stream', 'words'), 'string'],
      [typed('application/pdf', '{"error":"not ready"}'), 'map'],
    ];
    const { at, bridge } = await setUp({ '/x': ({ query }) => replies[query.n][0] });
    await bridge.put('w', [get('x', at('/x?n=${context.n}'), { output: { select: '${type(response.body)}' } })]);
    for (const [n, [, kind]] of replies.entries()) expect((await bridge.execute('w', { n })).json, n).toBe(kind);
  });

  test('under format: file keeps its bytes, and has a name, a type and digests', async () => {
    const csv = '\ufeffa;b\r\n';
    const { at, bridge } = await setUp({
      '/x': typed('text/csv', csv, { 'content-disposition': 'inline; filename=q.csv' }),
    });
    const body = ['${f.name}', '${f.contentType}', '${f.size}', '${base64(f)}', '${sha256(f)}', '${hmacSha1("k", f)}'];
    const reply = await bridge.run({ steps: [get('f', at('/x'), { output: { format: 'file' } })], response: { body } });
    const signature = createHmac('sha1', 'k').update(csv).digest('hex');
    expect(reply.json).toEqual(['q.csv', 'text/csv', 8, Buffer.from(csv).toString('base64'), sha(csv), signature]);
  });

  test('of a plain last step keeps the headers that describe it', async () => {
    const headers = { 'content-disposition': 'inline', etag: '"7"', 'last-modified': 'Thu, 01 Jan 2026 00:00:00 GMT' };
    const { at, bridge } = await setUp({ '/x': typed('application/pdf', PDF, headers) });
    for (const output of [undefined, { format: 'file' }])
      expect(await bridge.run([get('x', at('/x'), { output })])).toMatchObject({ bytes: PDF, headers });
  });

  test('that no step reads cannot fail a write, and one that is read still can', async () => {
    const replies = [
      typed('application/json', '{"cut'),
      typed('application/json', 'plain', { 'content-encoding': 'gzip' }),
      typed('application/json', ' '.repeat(2 * MIB)),
    ];
    const { at, bridge } = await setUp(
      { '/x': ({ query }) => replies[query.n] },
      { config: { limits: { responseBody: '1KiB' } } },
    );
    const pay = post('pay', at('/x?n=${n}'), { expect: '${response.status == 200}' });
    const steps = [foreach('each', [0, 1, 2], [pay], { as: 'n' })];
    expect((await bridge.run({ steps, response: { body: 'done' } })).json).toBe('done');
    const failed = await bridge.run({ steps, response: { body: '${each}' } });
    expect([failed.status, failed.json.uncertain]).toEqual([502, ['pay']]);
  });
});

describe('a file', () => {
  test('is a body under its own type, a part, an input of a call, and a reply with its name', async () => {
    const { upstream, at, bridge, download } = await setUp();
    await bridge.put('child', { steps: [], response: { body: '${file(context.doc, "b \\"€\\".pdf")}' } });
    const parts = { docs: ['${doc}', '${file("a,b", "c.csv", "text/csv")}'], meta: { n: 1 }, n: 2 };
    const reply = await bridge.run([
      download,
      post('whole', at('/in'), sends('${doc}')),
      post('parts', at('/in'), sends(parts, { headers: { 'Content-Type': 'multipart/form-data' } })),
      { id: 'renamed', type: 'call', workflow: 'child', input: { doc: '${doc}' } },
    ]);
    expect(upstream.calls[1]).toMatchObject({ bytes: PDF, ...as('application/pdf') });
    const form = await formOf(upstream.calls[2]);
    const docs = form.getAll('docs').map(({ name, type, size }) => [name, type, size]);
    expect([docs, form.get('meta'), form.get('n')]).toEqual([
      [
        ['a.pdf', 'application/pdf', PDF.length],
        ['c.csv', 'text/csv', 3],
      ],
      '{"n":1}',
      '2',
    ]);
    expect(reply.bytes).toEqual(PDF);
    expect(reply.headers['content-disposition']).toBe(
      `attachment; filename="b ___.pdf"; filename*=UTF-8''b%20%22%E2%82%AC%22.pdf`,
    );
  });

  test('in a multipart body is the same bytes on each attempt', async () => {
    const { upstream, at, bridge, download } = await setUp({
      '/in': (_, count) => respond(count === 1 ? 503 : 200, {}),
    });
    const step = {
      ...sends({ doc: '${doc}' }, { format: 'multipart' }),
      idempotencyKey: true,
      retry: { delay: '1ms' },
    };
    await bridge.run([download, post('send', at('/in'), step)]);
    const [, first, second] = upstream.calls;
    expect([second.bytes, second.headers]).toEqual([first.bytes, first.headers]);
  });

  test('cannot stand in JSON, a URL or text, and nothing is sent', async () => {
    const { upstream, at, bridge, download } = await setUp();
    for (const step of [
      post('x', at('/in'), sends({ doc: '${doc}' })),
      post('x', at('/in'), sends('${doc}', { format: 'json' })),
      post('x', at('/in'), sends({ doc: '${doc}' }, { format: 'form' })),
      post('x', at('/in'), sends({ doc: '${doc}' }, { format: 'xml' })),
      post('x', at('/in'), sends([{ doc: '${doc}' }], { format: 'csv' })),
      post('x', at('/in'), sends('{"doc": ${doc}}', { headers: { 'content-type': 'application/json' } })),
      post('x', at('/in/${doc}')),
      post('x', at('/in'), { input: { headers: { 'x-doc': '${doc}' } } }),
      transform('x', 'see ${doc}'),
      transform('x', '${toJson([doc])}'),
      transform('x', ['${doc}']),
      { id: 'x', type: 'script', code: 'data = 1', input: '${doc}' },
      { id: 'x', type: 'task', name: 't', input: { doc: '${doc}' } },
      { id: 'x', type: 'start', workflow: 'w', input: { doc: '${doc}' } },
      { id: 'x', type: 'signal', key: 'k', value: '${doc}' },
      { id: 'x', type: 'cache', action: 'put', key: 'k', value: '${doc}' },
    ]) {
      const { json } = await bridge.run([download, step]);
      expect
        .soft([json.detail, json.uncertain], JSON.stringify(step))
        .toEqual([expect.stringContaining('base64()'), undefined]);
    }
    expect(new Set(upstream.paths())).toEqual(new Set(['/a.pdf']));
  });

  test('is no multipart body by itself, and data is not sent under the type of a file', async () => {
    const { upstream, at, bridge, download } = await setUp();
    const detailOf = async (body, type) =>
      (await bridge.run([download, post('x', at('/in'), sends(body, as(type)))])).json.detail;
    expect(await detailOf('${doc}', 'multipart/form-data')).toContain('give the file a field');
    expect(await detailOf({ error: 'expired' }, 'application/pdf')).toContain('that of a file, and this is an object');
    expect(upstream.paths()).not.toContain('/in');
  });

  test('has no folders in a name that file() is given', async () => {
    const { bridge } = await setUp();
    expect((await bridge.run([transform('x', '${file("a", context.n).name}')], { n: '../b.txt' })).json).toBe('b.txt');
  });

  test('is served from the cache', async () => {
    const { upstream, bridge, download } = await setUp();
    await bridge.put('w', { steps: [{ ...download, cache: { ttl: '1m' } }], response: { body: '${doc}' } });
    const replies = [await bridge.execute('w'), await bridge.execute('w')];
    expect([replies.map(({ bytes }) => bytes), upstream.calls.length]).toEqual([[PDF, PDF], 1]);
  });
});

describe('a caller', () => {
  test('may send CSV, NDJSON or any other type', async () => {
    const bridge = await startBridge();
    await bridge.put('w', [transform('x', '${type(request.body) == "file" ? request.body.size : request.body}')]);
    expect((await bridge.execute('w', 'a\n1\n', as('text/csv'))).json).toEqual([{ a: '1' }]);
    expect((await bridge.execute('w', 'a;b\n1,5;2\n', as('text/csv'))).json).toEqual([{ a: '1,5', b: '2' }]);
    const titled = await bridge.execute('w', 'Report\na,b\n1,2\n', as('text/csv'));
    expect(titled.json.detail).toMatch(/^The request body cannot be read: (?!.*output\.).*line 2/);
    expect((await bridge.execute('w', '1\n2\n', as('application/x-ndjson'))).json).toEqual([1, 2]);
    expect((await bridge.execute('w', PDF, as('application/pdf'))).json).toBe(PDF.length);
  });

  test('has its bytes passed on and signed as they came, while their text is still text', async () => {
    const { upstream, at, bridge } = await setUp();
    const signed = ['${hmacSha256("k", "v0:" + request.raw)}', '${type(request.raw)}'];
    await bridge.put('w', { steps: [post('x', at('/in'), sends('${request.raw}'))], response: { body: signed } });
    for (const [bytes, type, kind] of [
      [Buffer.from('\ufeff{"a": 1}'), 'application/json', 'string'],
      [Buffer.from('K\xf6ln', 'latin1'), 'text/plain; charset=iso-8859-1', 'string'],
      [PDF, 'application/pdf', 'file'],
    ]) {
      const signature = createHmac('sha256', 'k').update('v0:').update(bytes).digest('hex');
      expect((await bridge.execute('w', bytes, as(type))).json).toEqual([signature, kind]);
      expect(upstream.calls.at(-1)).toMatchObject({ bytes, ...as(type) });
    }
  });

  test("has an upload checked by inputSchema, and shown as a form in the API's description", async () => {
    const bridge = await startBridge();
    const properties = {
      pages: { type: 'integer' },
      scans: { type: 'array', items: { type: 'string', format: 'binary' } },
      photo: { properties: { size: { maximum: 5 } } },
    };
    await bridge.put('w', {
      inputSchema: { properties },
      steps: [transform('x', ['${context.pages}', '${context.scans[0].name}'])],
    });
    expect((await bridge.execute('w', ...(await upload({ pages: '2', scans: scan })))).json).toEqual([2, 'März.pdf']);
    const refused = await bridge.execute('w', ...(await upload({ pages: '2', scans: scan, photo: scan })));
    expect(refused.json.detail).toContain('`context.photo.size` must be at most 5');
    expect((await bridge.api('GET', '/openapi.json')).text).toContain('multipart/form-data');
  });

  test('cannot pass off text or JSON as a file, and has its bytes bounded', async () => {
    const bridge = await startBridge();
    const binary = { type: 'string', format: 'binary' };
    const properties = {
      scan: { ...binary, maxLength: PDF.length, properties: { contentType: { enum: [scan.type] } } },
      logo: {
        anyOf: [
          { ...binary, nullable: true },
          { type: 'string', format: 'uri' },
        ],
      },
    };
    await bridge.put('w', { inputSchema: { properties }, steps: [transform('x', 'taken')] });
    const outcome = async (...request) => {
      const { json } = await bridge.execute('w', ...request);
      return json.detail ?? json;
    };
    const sent = async (fields) => outcome(...(await upload(fields)));
    expect(await sent({ scan, logo: scan })).toBe('taken');
    expect(await sent({ logo: 'https://example.com/a.png' })).toBe('taken');
    expect(await outcome({ logo: null })).toBe('taken');
    expect(await sent({ scan: 'text' })).toContain('`context.scan` must be a file');
    expect(await outcome({ scan: { contentType: scan.type, size: 1 } })).toContain('`context.scan` must be a file');
    expect(await sent({ scan: new File([PDF], 'a', { type: 'a/b' }) })).toContain('contentType` must be one of');
    expect(await sent({ scan: new File([PDF, '.'], 'a', scan) })).toContain(`size\` must be at most ${PDF.length}`);
  });

  test('who sends a file in place of text is refused before the first write', async () => {
    const { upstream, at, bridge } = await setUp();
    const meta = { title: '${context.title}', after: '${first}' };
    for (const input of [sends([meta]), sends({ meta }, { format: 'multipart' })]) {
      const steps = [post('first', at('/in'), sends(1)), post('later', at('/in'), input)];
      const { json } = await bridge.run(steps, ...(await upload({ title: scan })));
      expect([json.status, json.detail]).toEqual([400, expect.stringContaining('`context.title` holds a file')]);
    }
    expect(upstream.calls).toEqual([]);
  });

  test('has the boundary of its form kept under a header that names none', async () => {
    const { upstream, at, bridge } = await setUp();
    const relay = post('x', at('/in'), sends('${request.raw}', as('multipart/form-data')));
    await bridge.run([relay], ...(await upload({ a: '1' })));
    expect((await formOf(upstream.calls[0])).get('a')).toBe('1');
  });

  test('gets a 400 for a form that is cut off, before any step', async () => {
    const { upstream, at, bridge } = await setUp();
    const [bytes, options] = await upload({ scan });
    const { json } = await bridge.run(
      [post('x', at('/in'), sends('${context.scan}'))],
      bytes.subarray(0, -20),
      options,
    );
    expect([json.status, json.detail, upstream.calls]).toEqual([400, expect.stringContaining('cut off in part 1'), []]);
  });

  test("cannot reach a header through a file's name", async () => {
    const bridge = await startBridge();
    const headers = { 'Content-Disposition': 'inline; filename="copy of ${context.scan.name}"; size=1' };
    await bridge.put('w', { steps: [], response: { headers, body: '${context.scan}' } });
    const dispositionFor = async (name) =>
      (await bridge.execute('w', ...(await upload({ scan: new File([PDF], name) })))).headers['content-disposition'];
    expect(await dispositionFor('../../a.pdf')).toBe('inline; filename="copy of a.pdf"; size=1');
    expect(await dispositionFor('a"; b="\r\nX: 1')).toBe(
      `inline; filename="copy of a_; b=___X: 1"; filename*=UTF-8''copy%20of%20a%22%3B%20b%3D%22%0D%0AX%3A%201; size=1`,
    );
  });

  test('may repeat an upload under its key with a new boundary, but not with other bytes', async () => {
    const { upstream, at, bridge } = await setUp();
    await bridge.put('w', [post('x', at('/in'), sends('${context.scan}'))]);
    const send = async (file) => {
      const [bytes, { headers }] = await upload({ scan: file });
      return (await bridge.execute('w', bytes, { headers: { ...headers, 'idempotency-key': 'k' } })).status;
    };
    const statuses = [await send(scan), await send(scan), await send(new File(['other'], scan.name, scan))];
    expect([statuses, upstream.calls.length]).toEqual([[200, 200, 422], 1]);
  });
});
