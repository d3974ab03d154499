import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { get, post } from '../support/steps.ts';

const rows = [...Array(7).keys()];
const cursor = { type: 'cursor', items: '${response.body.items}', next: '${response.body.next}', param: 'after' };
const script = (code, more) => ({ id: 'script', type: 'script', code, ...more });

describe('paging', () => {
  test('puts a cursor in a nested body field with its type, and stops on `while`', async () => {
    const upstream = await mockUpstream({
      '*': ({ json }) => ({ items: [json.variables], next: 5, more: !json.variables.after }),
    });
    const paginate = { ...cursor, in: 'body', param: 'variables.after', while: '${response.body.more}' };
    const step = post('a', upstream.url, { readOnly: true, input: { body: { variables: { first: 1 } } }, paginate });
    expect((await (await startBridge()).run([step])).json).toEqual([{ first: 1 }, { first: 1, after: 5 }]);
  });

  test('goes past an empty page where `while` says so, by a fixed step', async () => {
    const upstream = await mockUpstream({
      '*': ({ headers }) =>
        respond(200, headers.offset === '20' ? [] : [headers.offset], { last: String(headers.offset === '30') }),
    });
    const paginate = {
      type: 'offset',
      in: 'header',
      param: 'Offset',
      start: 10,
      step: 10,
      while: "${response.headers.last != 'true'}",
    };
    expect((await (await startBridge()).run([get('a', upstream.url, { paginate })])).json).toEqual(['10', '30']);
  });

  test('ends on purpose at `limit`, and retries only the page that failed', async () => {
    const upstream = await mockUpstream({
      '*': ({ query }, n) => (n === 2 ? respond(503) : rows.slice((query.p - 1) * 2, query.p * 2)),
    });
    const step = get('a', `${upstream.url}?p=9&q=a,b`, {
      paginate: { type: 'page', param: 'p', limit: '${context.limit}' },
      retry: { delay: '1ms' },
    });
    expect((await (await startBridge()).run([step], { limit: 3 })).json).toEqual([0, 1, 2]);
    expect(upstream.calls.map(({ url }) => url)).toEqual(['/?q=a,b&p=1', '/?q=a,b&p=2', '/?q=a,b&p=2']);
  });

  test.each([
    ['items that are no list', { items: null, next: '' }, cursor, /not a list/],
    ['a true `while` with no next', { items: [1], next: null }, { ...cursor, while: true }, /while/],
    ['a cursor that is an object', { items: [1], next: {} }, cursor, /response\.body\.next/],
    ['a link back to the first page', respond(200, [1], { link: '</>; rel="next"' }), { type: 'link' }, /circle/],
    [
      'a link to another origin',
      respond(200, [1], { link: '<http://other.test/>; rel=next' }),
      { type: 'link' },
      /allowOrigins/,
    ],
    ['an empty body', respond(204), { type: 'page', param: 'p' }, /not a list/],
  ])('fails on %s', async (_, page, paginate, detail) => {
    const upstream = await mockUpstream({ '*': page });
    const { status, json } = await (await startBridge()).run([get('a', upstream.url, { paginate })]);
    expect([status, json.detail, upstream.calls.length]).toEqual([502, expect.stringMatching(detail), 1]);
  });

  test('with perBatch holds one page at a time, and gives each batch its own key', async () => {
    const upstream = await mockUpstream({
      '/list': ({ query }) => (query.p > 5 ? [] : [query.p.repeat(400)]),
      '/sink': ['y'.repeat(400)],
    });
    const bridge = await startBridge({ config: { limits: { runData: '1KiB' } } });
    const list = get('a', `${upstream.url}/list`, { paginate: { type: 'page', param: 'p' } });
    const perBatch = [post('save', `${upstream.url}/sink?n=\${index}`, { idempotencyKey: true })];
    expect((await bridge.run([{ ...list, perBatch }])).json).toEqual({ batches: 5, items: 5 });
    const saves = upstream.calls.filter(({ path }) => path === '/sink');
    expect([
      saves.map(({ query }) => query.n).join(''),
      new Set(saves.map(({ headers }) => headers['idempotency-key'])).size,
    ]).toEqual(['01234', 5]);
    expect((await bridge.run([list])).json.detail).toMatch(/runData/);
  });
});

test('polling ends at failWhen, or at its timeout', async () => {
  const upstream = await mockUpstream({
    '/fails': (_, n) => ({ state: n < 3 ? 'running' : 'failed' }),
    '/never': { state: 'running' },
  });
  const bridge = await startBridge();
  const poll = {
    until: "${response.body.state == 'done'}",
    failWhen: "${response.body.state == 'failed'}",
    every: '5ms',
  };
  expect((await bridge.run([get('a', `${upstream.url}/fails`, { poll })])).json.code).toBe('poll_failed');
  expect(upstream.calls).toHaveLength(3);
  expect((await bridge.run([get('a', `${upstream.url}/never`, { poll, timeout: '100ms' })])).status).toBe(504);
});

describe('a script with nextLinks', () => {
  test('fills placeholders, keeps state, and queues links in order', async () => {
    const tree = { root: ['a', 'b/c'], a: ['d'] };
    const upstream = await mockUpstream({ '*': ({ path }) => tree[decodeURIComponent(path.slice(1))] ?? [] });
    const code =
      'state.n = (state.n ?? 0) + 1; data = `${state.n} ${link?.id}`; nextLinks = response.body.map((id) => ({ id }));';
    const reply = await (await startBridge()).run([
      get('a', `${upstream.url}/{id}`, { input: { params: { id: 'root' } } }),
      script(code),
    ]);
    expect([reply.json, upstream.paths()]).toEqual([
      ['1 undefined', '2 a', '3 b/c', '4 d'],
      ['/root', '/a', '/b%2Fc', '/d'],
    ]);
  });

  test('follows a link after a write with a GET, but never sends the write again', async () => {
    const upstream = await mockUpstream({ '/jobs': { at: 'jobs/1' }, '/jobs/1': { rows: [1] } });
    const bridge = await startBridge();
    const run = (code) => bridge.run([post('a', `${upstream.url}/jobs`, { input: { body: {} } }), script(code)]);
    expect((await run('data = response.body.rows; if (!link) nextLinks = [{ url: response.body.at }];')).json).toEqual([
      1,
    ]);
    expect((await run('nextLinks = [{ page: 2 }]')).json.detail).toMatch(/write again/);
    expect(upstream.calls.map(({ method }) => method)).toEqual(['POST', 'GET', 'POST']);
  });

  test('fails past maxRounds, and on a link that fails', async () => {
    const upstream = await mockUpstream({ '/a': {} });
    const bridge = await startBridge();
    const run = (code) => bridge.run([get('a', `${upstream.url}/a`), script(code, { maxRounds: 3 })]);
    expect((await run('nextLinks = [{ n: (link?.n ?? 0) + 1 }]')).json.detail).toMatch(/maxRounds \(3\)/);
    expect(upstream.calls).toHaveLength(3);
    expect((await run('data = 1; if (!link) nextLinks = [{ url: "/gone" }]')).json).toMatchObject({
      status: 502,
      step: 'script',
      upstreamStatus: 404,
    });
  });
});
