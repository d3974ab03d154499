import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { EchoFilter } from '../../src/upstream/echo-filter.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { client } from './client.ts';

const KEY = 'sk/live+0123456789abcdef==';
const inQuery = (value = KEY) => ({ auth: { type: 'apiKey', query: 'key', value } });
const via = (url, target, more) => ({ id: 'a', type: 'http', target: { connection: 'api', url, ...target }, ...more });
const bridgeTo = (up, settings) => startBridge({ config: { connections: { api: { baseUrl: up.url, ...settings } } } });

/** What a run is given when the upstream answers with `reply`. */
async function received(settings, reply) {
  const up = await mockUpstream({ '*': reply });
  const { headers, body } = await client({ baseUrl: up.url, ...settings }).send(`${up.url}/x`);
  return { headers, body, text: body.toString() };
}

describe('a key in the query', () => {
  test.each([KEY, 'k3y'])('%s does not follow a redirect to another origin', async (key) => {
    const other = await mockUpstream({ '*': {} });
    const up = await mockUpstream({ '*': ({ url }) => respond(302, '', { location: other.url + url }) });
    const { run } = await bridgeTo(up, inQuery(key));
    await run([via('/file?page=2', { allowOrigins: [other.url] })]);
    expect(other.calls.map(({ url }) => url)).toEqual(['/file?page=2']);
  });

  test('is sent with a next link that repeats it only if that leads home', async () => {
    const other = await mockUpstream({ '*': { items: [3], next: null } });
    const pair = `key=${encodeURIComponent(KEY)}`;
    const up = await mockUpstream({
      '/1': { items: [1], next: `/2?${pair}&n=2` },
      '/2': { items: [2], next: `${other.url}/3?n=3&${pair}&m=4` },
    });
    const paginate = { type: 'link', items: '${response.body.items}', next: '${response.body.next}' };
    const { run } = await bridgeTo(up, inQuery());
    expect((await run([via('/1', { allowOrigins: [other.url] }, { paginate })])).json).toEqual([1, 2, 3]);
    expect([up.calls[1].url, other.calls[0].url]).toEqual([`/2?n=2&${pair}`, '/3?n=3&m=4']);
  });

  test('is taken off a link to another origin, wherever the link came from', async () => {
    const [up, other] = [await mockUpstream({}), await mockUpstream({})];
    await client({ baseUrl: up.url, ...inQuery() }).send(`${other.url}/?token=${encodeURIComponent(KEY)}&key=theirs`);
    expect(other.calls[0].url).toBe('/?key=theirs');
  });

  test('reaches the caller neither in an error nor in a redirect that is passed on', async () => {
    const up = await mockUpstream({
      '/x': ({ url }) => respond(404, `Cannot GET ${url}`),
      '/moved': ({ url }) => respond(302, '', { location: `/login?back=${encodeURIComponent(url)}` }),
    });
    const { run } = await bridgeTo(up, inQuery());
    expect(await run([via('/x')])).toMatchObject({ status: 404, text: 'Cannot GET /x' });
    const { headers } = await run([via('/moved', { redirects: 'manual' })]);
    expect(headers.location).toBe('/login?back=%2Fmoved%3Fkey%3D[masked]');
  });

  test.each([
    ['<a href="/x?a=1&amp;key=k3y&amp;b=2">', '<a href="/x?a=1&amp;b=2">'],
    ['{"next":"/x?key\\u003dk3y\\u0026b=2"}', '{"next":"/x?b=2"}'],
    ['&quot;/x?key=k3y&quot;', '&quot;/x&quot;'],
    ['See /x?key=k3y.', 'See /x.'],
    ['/x?key=k3y&key=k3y', '/x?key=[masked]'],
    ['back=%2Fx%3Fkey%3Dk3y', 'back=%2Fx%3Fkey%3D[masked]'],
    ['k3y /x?monkey=k3y&key=k3y2&key=k3y.b', 'k3y /x?monkey=k3y&key=k3y2&key=k3y.b'],
  ])('that is short is known by its name: %s', async (echo, left) => {
    expect((await received(inQuery('k3y'), respond(200, echo))).text).toBe(left);
  });
});

describe('a secret in a header', () => {
  const echo = ({ headers }) => {
    const seen = headers.authorization ?? headers['x-api-key'];
    return respond(200, gzipSync(JSON.stringify({ seen })), { 'content-encoding': 'gzip', 'x-seen': [seen, 'b'] });
  };

  test.each([
    [{ auth: { type: 'bearer', token: KEY } }, 'Bearer [masked]'],
    [{ auth: { type: 'bearer', token: 't1' } }, 'Bearer [masked]'],
    [{ auth: { type: 'basic', username: 'ann', password: 'hush' } }, 'Basic [masked]'],
    [{ auth: { type: 'apiKey', header: 'X-Api-Key', value: KEY } }, '[masked]'],
    [{ headers: { Authorization: `Token ${KEY}` } }, 'Token [masked]'],
  ])('is masked in the body and headers of a reply: %j', async (settings, seen) => {
    const { text, headers } = await received(settings, echo);
    expect([JSON.parse(text), headers['x-seen']]).toEqual([{ seen }, [seen, 'b']]);
  });

  test('that is an OAuth token is masked, however long, and so is the next one', async () => {
    const up = await mockUpstream({
      '/token': (_, count) => ({ access_token: `${'eyJhbGciOi-J9_x.'.repeat(900)}${count}` }),
      '/x': ({ headers }) => respond(401, `${headers.authorization.slice(7)} has expired`),
    });
    const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', clientSecret: 'hush' };
    const { body } = await client({ baseUrl: up.url, auth }).send(`${up.url}/x`);
    expect([body.toString(), up.paths()]).toEqual(['[masked] has expired', ['/token', '/x', '/token', '/x']]);
  });
});

test('a secret is found however it is escaped', () => {
  const eachMark = (change) => (text) => text.replace(/[^a-z\d]/giu, change);
  const inJson = (text) => JSON.stringify(text).slice(1, -1);
  const encoders = [
    (text) => text,
    inJson,
    (text) => inJson(inJson(text).replaceAll('/', '\\/')),
    encodeURIComponent,
    (text) => encodeURIComponent(encodeURIComponent(text)),
    (text) => encodeURIComponent(text).replace(/%../g, (pair) => pair.toLowerCase()),
    (text) => new URLSearchParams({ _: text }).toString().slice(2),
    (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;'),
    (text) => text.replaceAll('"', '""'),
    eachMark((mark) => `&#${mark.codePointAt(0)};`),
    eachMark((mark) => `&#x${mark.codePointAt(0).toString(16)};`),
    (text) => text.replace(/[^a-z\d]/gi, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  ];
  const middles = fc.string({ unit: fc.constantFrom(...'a1 "\\/&<%+=-.$[é€😀'), minLength: 8 });
  const isMasked = (middle, encode) => {
    const value = `pass${middle}word`;
    const reply = { status: 200, headers: {}, body: Buffer.from(`é ${encode(value)} é`) };
    expect(new EchoFilter([{ value }]).clean(reply).body.toString()).toBe('é [masked] é');
  };
  fc.assert(fc.property(middles, fc.constantFrom(...encoders), isMasked), { seed: 1, numRuns: 1000 });
});

describe('ordinary data', () => {
  test.each([
    [{ auth: { type: 'basic', username: 'ann', password: 'administrator' } }, 'administrator'],
    [{ headers: { 'X-Project-Key': 'northern-warehouses' } }, 'northern-warehouses'],
  ])('may hold what is masked only in an error: %j', async (settings, word) => {
    expect((await received(settings, respond(200, word))).text).toBe(word);
    expect((await received(settings, respond(403, word))).text).toBe('[masked]');
  });

  test('keeps its bytes around a secret, in any charset', async () => {
    const latin1 = (text) => Buffer.from(text, 'latin1');
    const headers = { 'content-type': 'text/plain; charset=iso-8859-1', 'content-length': KEY.length + 2 };
    const reply = await received(inQuery(), respond(200, latin1(`é${KEY}ü`), headers));
    expect([reply.body, reply.headers['content-length']]).toEqual([latin1('é[masked]ü'), '10']);
  });

  test('in a binary file is never changed', async () => {
    const archive = Buffer.from(zipSync({ 'backup.txt': Buffer.from(KEY) }, { level: 0, mtime: '2020-01-01' }));
    expect(archive.includes(KEY)).toBe(true);
    expect((await received(inQuery(), respond(200, archive))).body).toEqual(archive);
  });
});
