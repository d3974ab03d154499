import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { gzipSync as gzipNamed } from 'fflate';
import { describe, expect, it } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { get, post, transform } from '../support/steps.ts';

const typed = (type, body, headers = {}) => respond(200, body, { 'content-type': type, ...headers });
const latin1 = (text) => Buffer.from(text, 'latin1');
const TSV = 'text/tab-separated-values';
const BYTES = 'application/octet-stream';
const MTOM = 'multipart/related; type="application/xop+xml"; boundary="b"; start="<root>"';
const mtom = latin1(
  '--b\r\nContent-ID: <scan@a>\r\n\r\n\xff\x00\r\n--b\r\nContent-Type: application/xop+xml; charset=UTF-8\r\nContent-ID: <root>\r\n\r\n' +
    '<r><f><xop:Include xmlns:xop="http://www.w3.org/2004/08/xop/include" href="cid:scan%40a"/></f></r>\r\n--b--',
);

async function read(served, output = {}, path = '/x') {
  const upstream = await mockUpstream({ '*': served });
  const step = get('a', upstream.url + path, { output: { select: ['${response.body}'], ...output } });
  const { status, json } = await (await startBridge()).run([step]);
  return status === 200 ? json[0] : `${status} ${json.detail}`;
}

async function send(input, body?) {
  const upstream = await mockUpstream({ '*': {} });
  const reply = await (await startBridge()).run([post('a', upstream.url, { input })], body);
  return upstream.calls[0] ?? reply.json.detail;
}

describe('a reply', () => {
  it.each([
    [
      'TSV with quotes',
      typed(TSV, 'a\tb\n"Big\t27"\n"x ""y"""\t"p" or "q"\n"1\t2"\t"open\n3\tshut"\n'),
      {},
      [
        { a: '"Big', b: '27"' },
        { a: 'x "y"', b: '"p" or "q"' },
        { a: '1\t2', b: '"open' },
        { a: '3', b: 'shut"' },
      ],
    ],
    ['TSV quoted as CSV is', typed(TSV, 'a\tb\n1\t"x\ny"'), { csv: { quote: '"' } }, [{ a: '1', b: 'x\ny' }]],
    ['CSV with no quoting', typed('text/csv', 'a,b\n"1,2"'), { csv: { quote: false } }, [{ a: '"1', b: '2"' }]],
    ['CSV in single quotes', typed('text/csv', `a,b\n'1,''',2"`), { csv: { quote: "'" } }, [{ a: "1,'", b: '2"' }]],
    [
      'a Latin-1 report with a title, that claims to be UTF-8',
      typed('text/csv; charset=utf-8', latin1('5" disks;x\r\n\r\na,b\r\nZo\xeb,1')),
      { charset: 'iso-8859-1', csv: { headerRow: 3 } },
      [{ a: 'Zoë', b: '1' }],
    ],
    ['an export with no rows', typed(BYTES, 'First name, Last name\n'), { format: 'csv' }, []],
    ['gzipped JSON', typed(BYTES, gzipSync('[1]')), {}, [1]],
    ['gzip that names its file', typed(BYTES, gzipNamed(latin1('a\n1'), { filename: 'x.csv' })), {}, [{ a: '1' }]],
    ['XML after a blank line', typed('text/xml', '\ufeff\r\n <?xml version="1.0"?><a>1</a>'), {}, { a: '1' }],
    ['MTOM', typed(MTOM, mtom), {}, { r: { f: '/wA=' } }],
    ['a Content-Encoding that is none', typed(BYTES, gzipSync('[1]'), { 'content-encoding': 'UTF-8, gzip' }), {}, [1]],
  ])('is read: %s', async (_, served, output, value) => {
    expect(await read(served, output)).toEqual(value);
  });

  it('in gzip takes its format from the URL', async () => {
    expect(await read(typed('application/gzip', gzipSync('a\n1')), {}, '/x.csv.gz?sig=1')).toEqual([{ a: '1' }]);
  });

  it.each([
    [typed('text/plain', 'Report is not ready yet'), { format: 'csv' }, /a message, not a table/],
    [typed('text/plain', 'Not ready, try again later\n'), { format: 'csv' }, /a message, not a table/],
    [typed(TSV, '{\n"state": "pending"\n}'), {}, /JSON, not CSV/],
    [typed(TSV, 'a\tb\tc\n1\t"x\ny"\t3'), {}, /line 2 .*output\.csv\.quote/],
    [typed('text/csv', 'Sales\na,b\n1,2'), {}, /line 2 .*output\.csv\.headerRow/],
    [typed('text/csv', 'Sales\n'), { csv: { headerRow: 2 } }, /no header on line 2/],
    [typed('text/csv', 'Sales\na,b\n1'), { csv: { headerRow: 2 } }, /on line 3/],
    [typed('text/csv', latin1('a\nZo\xeb')), {}, /line 2 .*output\.charset/],
    [typed('text/csv', gzipSync('a\n1').subarray(0, -3)), {}, /gzip file is cut off/],
    [typed(MTOM, mtom.subarray(0, -9)), {}, /cut off/],
    [typed('application/json', '{\n"a": None}'), {}, /line 2, column 6/],
  ])('is refused with its cause: %#', async (served, output, cause) => {
    expect(await read(served, output)).toMatch(new RegExp(`^502 .*${cause.source}`));
  });
});

describe('a redirect', () => {
  it('sends its cookies to later hops on its origin, and lists them all', async () => {
    const other = await mockUpstream({
      '/sso': () => respond(302, '', { location: `${home.url}/app/home`, 'set-cookie': 'theirs=1' }),
    });
    const first = ['sid=a%20b; HttpOnly', 'lang=fr', 'old=1', 'admin=1; Path=/ap'];
    const home = await mockUpstream({
      '/enter': respond(302, '', { location: '/out', 'set-cookie': first }),
      '/out': respond(302, '', { location: `${other.url}/sso`, 'set-cookie': 'old=; Max-Age=0' }),
      '/app/home': respond(200, {}, { 'set-cookie': 'last=1' }),
    });
    const { json } = await (await startBridge()).run([
      get('a', '', {
        target: { url: `${home.url}/enter`, allowOrigins: [other.url] },
        input: { headers: { Cookie: 'lang=en; mine=1' } },
        output: { select: '${response.headers.set-cookie}' },
      }),
    ]);
    expect(json).toEqual([...first, 'old=; Max-Age=0', 'theirs=1', 'last=1']);
    expect(other.calls[0].headers.cookie).toBeUndefined();
    expect(home.calls[2].headers.cookie).toBe('mine=1; sid=a%20b; lang=fr');
  });

  it.each([{ headers: { Cookie: 'key=k1' } }, { auth: { type: 'apiKey', header: 'Cookie', value: 'key=k1' } }])(
    "keeps the connection's own cookies: %j",
    async (settings) => {
      const upstream = await mockUpstream({
        '/enter': respond(302, '', { location: '/home', 'set-cookie': 'sid=1' }),
        '/home': {},
      });
      const bridge = await startBridge({ config: { connections: { api: { baseUrl: upstream.url, ...settings } } } });
      await bridge.run([get('a', '', { target: { connection: 'api', url: '/enter' } })]);
      expect(upstream.calls.map(({ headers }) => headers.cookie)).toEqual(['key=k1', 'sid=1; key=k1']);
    },
  );

  it('or other link in raw UTF-8 is escaped once', async () => {
    const raw = (text) => Buffer.from(text).toString('latin1');
    const upstream = await mockUpstream({
      '/go': respond(302, Buffer.alloc(0), { location: raw('/menü?q=€') }),
      '/list': respond(200, Buffer.from('[1]'), { link: raw('</süd>; rel="next"') }),
      '*': [],
    });
    const bridge = await startBridge();
    await bridge.run([
      get('a', `${upstream.url}/go`),
      get('b', `${upstream.url}/list`, { paginate: { type: 'link' } }),
    ]);
    expect(upstream.calls.map(({ url }) => url)).toEqual(['/go', '/men%C3%BC?q=%E2%82%AC', '/list', '/s%C3%BCd']);
  });
});

describe('a request', () => {
  it('repeats the keys of a form', async () => {
    const body = { 'tags[]': ['x', 'y'], a: { 'ids[]': [1] }, Event: ['a', 'b'], rows: [{ n: 1 }] };
    expect((await send({ format: 'form', body })).text).toBe(
      'tags[]=x&tags[]=y&a[ids][]=1&Event[0]=a&Event[1]=b&rows[0][n]=1',
    );
    expect((await send({ format: 'form', form: { lists: 'repeated' }, body })).text).toBe(
      'tags[]=x&tags[]=y&a[ids][]=1&Event=a&Event=b&rows[0][n]=1',
    );
  });

  it('has its headers in the letter case that they were written in', async () => {
    const upstream = await mockUpstream({ '/old': respond(307, '', { location: '/new' }), '/new': {} });
    const names = [];
    upstream.server.on('request', ({ rawHeaders }) => names.push(rawHeaders.filter((_, at) => at % 2 === 0)));
    const api = {
      baseUrl: upstream.url,
      headers: { 'X-ORG': '1' },
      auth: { type: 'apiKey', header: 'APIKey', value: 'k1' },
    };
    const call = (id, headers) => get(id, '', { target: { connection: 'api', url: '/old' }, input: { headers } });
    const bridge = await startBridge({ config: { connections: { api } } });
    await bridge.run([call('a', { SOAPAction: 'x' }), call('b', '${context.headers}')], {
      headers: { SOAPAction: 'y' },
    });
    expect(names).toEqual(Array(4).fill(expect.arrayContaining(['SOAPAction', 'X-ORG', 'APIKey'])));
  });

  it('has XML in the encoding that it declares', async () => {
    const xml = (encoding, root) => `<?xml version="1.0" encoding="${encoding}"?>${root}`;
    const sendXml = (...parts) =>
      send({ headers: { 'Content-Type': 'text/xml; charset=utf-8' }, body: xml(...parts) }, { x: 'ö€' });
    const { bytes, headers } = await sendXml(
      'ISO-8859-1',
      '<ä b="${context.x}">${context.x}<![CDATA[${context.x}]]></ä>',
    );
    expect(bytes).toEqual(latin1(xml('ISO-8859-1', '<ä b="ö&#8364;">ö&#8364;<![CDATA[ö]]>&#8364;<![CDATA[]]></ä>')));
    expect(headers['content-type']).toBe('text/xml; charset=ISO-8859-1');
    expect((await sendXml('utf-16', '<a>€</a>')).bytes.toString('utf16le')).toBe(`\ufeff${xml('utf-16', '<a>€</a>')}`);
    expect(await sendXml('US-ASCII', '<ä/>')).toMatch(/declared encoding/);
  });
});

it('verifies signatures made with a binary key', async () => {
  const key = Buffer.from([0xff, 0, 0xc3, 7]);
  const step = transform('a', [
    `\${hmacSha1(fromBase64('${key.toString('base64')}'), request.raw)}`,
    `\${hmacSha512(fromHex('${key.toString('hex')}'), request.raw, 'base64')}`,
  ]);
  const { json } = await (await startBridge()).run([step], { a: 1 });
  const signed = (hash) => createHmac(hash, key).update('{"a":1}');
  expect(json).toEqual([signed('sha1').digest('hex'), signed('sha512').digest('base64')]);
});

it.each([
  [{ output: { charset: 'nonesuch' } }, /charset is not known/],
  [{ output: { csv: { quote: ',' } } }, /must differ/],
  [{ input: { body: {}, form: { lists: 'repeated' } } }, /format: form/],
])('refuses %j when it is saved', async (fields, cause) => {
  const body = { steps: [post('a', 'http://127.0.0.1/', fields)] };
  expect((await (await startBridge()).api('PUT', '/api/workflows/w', { body })).text).toMatch(cause);
});
