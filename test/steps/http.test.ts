import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { get, latch, post, transform } from '../support/steps.ts';

const read = (steps) => ({ steps: [...steps, transform('out', `\${${steps.at(-1).id}}`)] });
const redirect = (status, location) => respond(status, '', { location });

describe('values in a request', () => {
  test('arrive as the same text, wherever they land', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const bridge = await startBridge();
    const input = { params: { id: '${context.text}' }, query: { q: '${context.text}' } };
    await bridge.put('w', [get('a', `${upstream.url}/x/{id}/\${context.text}?inline=\${context.text}`, { input })]);
    const texts = fc
      .string({ unit: fc.constantFrom(...'/\\?#&=%+. \'"é\n{}$', '%2F', '😀'), minLength: 1 })
      .filter((text) => !/^\.\.?$/.test(text));
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        await bridge.execute('w', { text });
        const { path, query } = upstream.calls.pop();
        expect([path.split('/').map(decodeURIComponent), query]).toEqual([
          ['', 'x', text, text],
          { inline: text, q: text },
        ]);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  test('a list repeats its query key, and an empty one is missing', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const bridge = await startBridge();
    await bridge.put('w', [
      get('a', `${upstream.url}/a?fixed='x'`, { input: { query: { id: '${context.ids}', tag: '${context.tags?}' } } }),
    ]);
    await bridge.execute('w', { ids: [1, 'b c'], tags: [] });
    expect((await bridge.execute('w', { ids: [] })).json.detail).toMatch(/context\.ids.*empty list/);
    expect(upstream.calls.map(({ url }) => url)).toEqual(["/a?fixed='x'&id=1&id=b%20c"]);
  });

  test.each([
    ['text/xml', '<n>${context.v}</n>', '<n>a&amp;&lt;&quot;</n>'],
    ['application/x-www-form-urlencoded', 'n=${context.v}', 'n=a%26%3C%22'],
    [
      'application/x-www-form-urlencoded',
      { a: [{ b: '${context.v}' }] },
      expect.stringMatching(/^a(\[|%5B)0.*=a%26%3C%22$/),
    ],
  ])('a body follows its Content-Type (%s), and values in it stay text', async (type, body, sent) => {
    const upstream = await mockUpstream({ '*': {} });
    await (await startBridge()).run([post('a', upstream.url, { input: { headers: { 'Content-Type': type }, body } })], {
      v: 'a&<"',
    });
    expect([upstream.calls[0].headers['content-type'], upstream.calls[0].text]).toEqual([type, sent]);
  });

  test('a value in the host must match allowOrigins, and cannot leave the host', async () => {
    const upstream = await mockUpstream({ '/a': { ok: true } });
    const other = await mockUpstream({});
    const bridge = await startBridge();
    await bridge.put('w', [
      { id: 'a', type: 'http', target: { url: 'http://${context.host}/a', allowOrigins: [upstream.url] } },
    ]);
    const [allowed, refused] = [upstream, other].map(({ url }) => new URL(url).host);
    expect((await bridge.execute('w', { host: allowed })).json).toEqual({ ok: true });
    expect((await bridge.execute('w', { host: refused })).json.code).toBe('link_refused');
    expect((await bridge.execute('w', { host: `${allowed}@${refused}` })).status).toBe(400);
    expect(other.calls).toEqual([]);
  });

  test('traceparent is passed on, and no other header of the caller’s', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    await (await startBridge()).run([get('a', upstream.url)], {}, { headers: { traceparent, 'x-other': '1' } });
    expect([upstream.calls[0].headers.traceparent, upstream.calls[0].headers['x-other']]).toEqual([
      traceparent,
      undefined,
    ]);
  });
});

describe('redirects', () => {
  test('keep their bytes, and take neither credentials nor headers to another origin', async () => {
    const files = await mockUpstream({ '/f': [1] });
    const upstream = await mockUpstream({
      '/v1/a': redirect(302, 'b?x=1'),
      '/v1/b': redirect(307, `${files.url}/f?sig=a'b%2Bc#part`),
    });
    const bridge = await startBridge({
      config: { connections: { c: { baseUrl: `${upstream.url}/v1/`, auth: { type: 'bearer', token: 't' } } } },
    });
    const step = (allowOrigins) => ({
      id: 'a',
      type: 'http',
      target: { connection: 'c', url: '/a', allowOrigins },
      input: { headers: { 'x-key': 'k' } },
    });
    expect((await bridge.run([step([files.url])])).json).toEqual([1]);
    const seen = [...upstream.calls, ...files.calls].map(({ url, headers }) => [
      url,
      headers.authorization,
      headers['x-key'],
    ]);
    expect(seen).toEqual([
      ['/v1/a', 'Bearer t', 'k'],
      ['/v1/b?x=1', 'Bearer t', 'k'],
      ["/f?sig=a'b%2Bc", undefined, undefined],
    ]);
    expect((await bridge.run([step(undefined)])).json.detail).toMatch(/allowOrigins/);
    expect(files.calls).toHaveLength(1);
  });

  test('never turn a write into a GET that looks like success', async () => {
    const upstream = await mockUpstream({
      '/pay': ({ query }) => redirect(Number(query.status), '/there'),
      '/there': ({ method, text }) => [method, text],
    });
    const bridge = await startBridge();
    await bridge.put('w', read([post('pay', `${upstream.url}/pay?status=\${context.status}`, { input: { body: 5 } })]));
    const outcome = async (status) => (await bridge.execute('w', { status })).json;
    expect([await outcome(303), await outcome(308)]).toEqual([
      ['GET', ''],
      ['POST', '5'],
    ]);
    expect(await outcome(302)).toMatchObject({ code: 'link_refused', uncertain: ['pay'] });
    expect(await outcome(301)).not.toHaveProperty('uncertain');
  });

  test('end after ten, or are left alone', async () => {
    const upstream = await mockUpstream({ '*': redirect(302, '/again') });
    const bridge = await startBridge();
    expect((await bridge.run([get('a', upstream.url)])).json.detail).toMatch(/10 times/);
    const manual = await bridge.run([{ id: 'a', type: 'http', target: { url: upstream.url, redirects: 'manual' } }]);
    expect([manual.status, manual.headers.location]).toEqual([302, '/again']);
  });
});

describe('retry', () => {
  test('cuts a slow attempt off, and leaves other statuses alone', async () => {
    const upstream = await mockUpstream({ '/slow': (_, n) => (n === 1 ? hang() : { n }), '/broken': respond(500) });
    const bridge = await startBridge();
    const retry = { attempts: 9, delay: '1ms', timeout: '500ms' };
    expect((await bridge.run([get('a', `${upstream.url}/slow`, { retry })])).json.n).toBeGreaterThan(1);
    expect(upstream.calls[0].aborted).toBe(true);
    await bridge.run([get('a', `${upstream.url}/broken`, { retry: { attempts: 9 } })]);
    expect(upstream.paths().filter((path) => path === '/broken')).toHaveLength(1);
  });

  test('on a condition, an error inside a 200 never passes for a result', async () => {
    const upstream = await mockUpstream({ '*': { error: 'busy', wait: 1 } });
    const retry = { attempts: 2, on: "${response.body.error == 'busy'}", delay: '${response.body.wait}ms' };
    expect((await (await startBridge()).run([get('a', upstream.url, { retry })])).status).toBe(502);
    expect(upstream.calls).toHaveLength(2);
  });

  test.each(['-1', 'soon', 'Wed, 21 Oct 2015 07:28:00 GMT'])('ignores Retry-After: %s', async (text) => {
    const upstream = await mockUpstream({ '*': (_, n) => (n === 1 ? respond(429, '', { 'retry-after': text }) : {}) });
    expect((await (await startBridge()).run([get('a', upstream.url, { retry: { delay: '1ms' } })])).status).toBe(200);
  });
});

describe('the response', () => {
  test('is checked by acceptStatus and expect, and picked by select', async () => {
    const upstream = await mockUpstream({
      '*': ({ query }) => respond(Number(query.status), { ok: query.ok === 'yes' }, { 'X-Total': '7' }),
    });
    const bridge = await startBridge();
    const select = ['${response.status}', '${response.headers.x-TOTAL}'];
    await bridge.put('w', [
      get('a', upstream.url, {
        input: { query: '${request.body}' },
        acceptStatus: [404],
        expect: '${response.body.ok}',
        output: { select },
      }),
    ]);
    expect((await bridge.execute('w', { status: 404, ok: 'yes' })).json).toEqual([404, '7']);
    expect((await bridge.execute('w', { status: 200, ok: 'no' })).json.code).toBe('expectation_failed');
    expect((await bridge.execute('w', { status: 409, ok: 'yes' })).json).toMatchObject({
      code: 'upstream_status',
      upstreamStatus: 409,
    });
  });

  test('counts against limits.runData', async () => {
    const upstream = await mockUpstream({ '*': ['x'.repeat(600)] });
    const bridge = await startBridge({ config: { limits: { runData: '1KiB' } } });
    expect((await bridge.run([get('a', upstream.url), get('b', upstream.url)])).json.detail).toMatch(
      /runData \(1KiB\)/,
    );
  });
});

describe('the read-through cache', () => {
  test('serves the old value while it refreshes, and keeps no failure', async () => {
    const refresh = latch();
    const upstream = await mockUpstream({
      '*': (_, n) => [respond(500), { n }][n - 1] ?? refresh.opened.then(() => ({ n })),
    });
    const bridge = await startBridge();
    await bridge.put('w', [get('a', upstream.url, { cache: { ttl: '1ms', staleFor: '1h' } })]);
    expect((await bridge.execute('w')).status).toBe(500);
    await eventually(async () =>
      expect([(await bridge.execute('w')).json, upstream.calls.length]).toEqual([{ n: 2 }, 3]),
    );
    refresh.open();
    await eventually(async () => expect((await bridge.execute('w')).json.n).toBeGreaterThan(2));
  });

  test.each([
    [{}, { select: { n: '${response.body.n}' } }],
    [respond(200, '{"n":', { 'content-type': 'application/json' }), undefined],
  ])('keeps no 200 that the step could not use: %#', async (first, output) => {
    const upstream = await mockUpstream({ '*': (_, n) => (n === 1 ? first : { n }) });
    const bridge = await startBridge();
    await bridge.put('w', [get('a', upstream.url, { cache: { ttl: '1m' }, output })]);
    expect([(await bridge.execute('w')).status, (await bridge.execute('w')).json]).toEqual([502, { n: 2 }]);
  });

  test('goes on for the others when the first caller hangs up, and stops when all have', async () => {
    const answer = latch();
    const upstream = await mockUpstream({ '/shared': () => answer.opened.then(() => [1]), '/alone': hang });
    const bridge = await startBridge();
    await bridge.put('w', [get('a', `${upstream.url}/\${context.path}`, { cache: { ttl: '1m' } })]);
    const running = (count) => eventually(() => expect([...bridge.service.launcher.inFlight()]).toHaveLength(count));
    const leaver = new AbortController();
    for (const path of ['shared', 'alone']) bridge.execute('w', { path }, { signal: leaver.signal }).catch(() => {});
    await eventually(() => expect(upstream.calls).toHaveLength(2));
    const stayer = bridge.execute('w', { path: 'shared' });
    await running(3);
    leaver.abort();
    await running(1);
    answer.open();
    expect((await stayer).json).toEqual([1]);
    await eventually(() =>
      expect(upstream.calls.map(({ path, aborted }) => `${path} ${aborted}`).sort()).toEqual([
        '/alone true',
        '/shared false',
      ]),
    );
  });
});
