import { expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';

async function start() {
  const price = respond(200, '{"price":10.50}', { 'content-type': 'application/json' });
  const upstream = await mockUpstream({ '/price': price, '/sink': {} });
  const read = { id: 'read', type: 'http', target: { url: `${upstream.url}/price` } };
  const send = (id, input) => ({ id, type: 'http', target: { url: `${upstream.url}/sink`, method: 'POST' }, input });
  const sent = () => upstream.calls.filter(({ method }) => method === 'POST');
  return { bridge: await startBridge(), read, send, sent };
}

test("an upstream's 10.50 reaches XML that a called workflow writes", async () => {
  const { bridge, read, send, sent } = await start();
  await bridge.put('writer', [send('send', { format: 'xml', body: { price: '${context.price}' } })]);
  await bridge.run([read, { id: 'write', type: 'call', workflow: 'writer', input: '${read}' }]);
  expect(sent()[0].text).toContain('<price>10.50</price>');
});

test.each([
  [{ headers: { 'Content-Type': '${context.type}' }, body: '${read}' }, '<price>10.50</price>'],
  [{ format: 'xml', body: '${fromJson(toJson(read))}' }, '<price>10.50</price>'],
  [{ format: 'csv', body: ['${read}'] }, 'price\n10.50\n'],
])('and the body of %j', async (input, expected) => {
  const { bridge, read, send, sent } = await start();
  await bridge.run([read, send('send', input)], { type: 'text/xml' });
  expect(sent()[0].text).toContain(expected);
});

test('a list is sent and answered as CSV or NDJSON', async () => {
  const { bridge, send, sent } = await start();
  const body = '${context.rows}';
  const steps = [send('csv', { format: 'csv', body }), send('lines', { format: 'ndjson', body })];
  const response = { headers: { 'Content-Type': 'text/csv' }, body };
  expect((await bridge.run({ steps, response }, { rows: [{ a: '=1' }] })).text).toBe("a\n'=1\n");
  expect(sent().map(({ headers, text }) => [headers['content-type'], text])).toEqual([
    ['text/csv; charset=utf-8', 'a\n=1\n'],
    ['application/x-ndjson', '{"a":"=1"}\n'],
  ]);
});

test('input that cannot stand in a later body is refused before the first write', async () => {
  const { bridge, send, sent } = await start();
  const later = { headers: { 'Content-Type': 'application/json' }, body: '[${toJson(first)}, ${context.n}]' };
  const { json } = await bridge.run([send('first', { body: {} }), send('later', later)], { n: '1, 2' });
  expect([json.code, sent()]).toEqual(['invalid_input', []]);
});
