import { expect, it } from 'vitest';
import { parseCurl } from '../workflows/curl-command.ts';
import { buildRequest, curlCommand, requestFields, WHOLE_BODY } from './request.ts';
import { runAs } from './run-as.ts';

const reads = (...names) => names.map((name) => ({ source: 'context', name, required: true }));

function requestFor(definition, inputs, typed, rest = {}) {
  const values = Object.fromEntries(Object.entries(typed).map(([name, text]) => [`context ${name}`, text]));
  const form = { values, headers: '', body: '', ...rest };
  return buildRequest(definition, requestFields(definition, inputs, form), form);
}

it('puts the inputs of a GET route in its path and query, and leaves out blank ones', () => {
  expect(requestFor({ route: 'GET /a/{id}' }, reads('id', 'q', 'blank'), { id: '7', q: '1', blank: '' })).toEqual({
    method: 'GET',
    params: { id: '7' },
    query: { q: '1' },
    headers: {},
  });
});

it('sends JSON as typed, unless the schema asks for a string', () => {
  const definition = { inputSchema: { properties: { pin: { type: 'string' } } } };
  const typed = { pin: '1234', sum: '10.50', tags: '["a"]', zip: '00501' };
  expect(requestFor(definition, reads('sum', 'tags', 'zip'), typed).body).toBe(
    '{"pin":"1234","sum":10.50,"tags":["a"],"zip":"00501"}',
  );
});

it('moves the inputs to the query when a raw body is given', () => {
  expect(requestFor({}, reads('q'), { q: '1' }, { body: '<a/>', headers: 'X-A: b: c\n' })).toMatchObject({
    query: { q: '1' },
    headers: { 'X-A': 'b: c', 'content-type': 'application/xml' },
    body: '<a/>',
  });
});

it('sends a file as a part or as the whole body', () => {
  const file = { name: 'a;b.png', contentType: 'image/png', base64: 'AA==' };
  const form = requestFor({}, reads('scan', 'note'), { note: '@me' }, { files: { 'context scan': file } });
  expect(form).toMatchObject({ headers: { 'content-type': 'multipart/form-data' }, body: { scan: file, note: '@me' } });
  expect(curlCommand('http://b.test', 'a', {}, form)).toMatch(
    /--form-string '?note=@me.*-F 'scan=@"a;b.png";type=image/s,
  );
  expect(requestFor({}, reads('q'), { q: '1' }, { files: { [WHOLE_BODY]: file } })).toMatchObject({
    query: { q: '1' },
    headers: { 'content-type': 'image/png' },
    base64: 'AA==',
  });
});

it('asks for the tenant that a schedule would give, and for claims that can be read', () => {
  expect(() => runAs({ schedule: { tenants: 'all' } }, {})).toThrow('Give the id');
  expect(() => runAs({ allow: '${caller.claims.ok}' }, { claims: 'ok' })).toThrow('JSON object');
  expect(runAs({ tenant: '${context.id}' }, { tenant: 'north', claims: 'ok' })).toEqual({});
});

it('names a header line that cannot be read', () => {
  expect(() => requestFor({}, [], {}, { headers: 'A: b\nnonsense' })).toThrow('Header 2');
});

it('quotes a curl command so that values stay values', () => {
  const definition = { route: 'POST /a/{id}', access: 'anonymous' };
  const request = requestFor(definition, reads('note'), { id: "x/'y", note: "it's $(here)" });
  expect(parseCurl(curlCommand('http://b.test', 'a', definition, request))).toMatchObject({
    url: "http://b.test/a/x%2F'y",
    body: `{"note":"it's $(here)"}`,
  });
});
