import { expect, test } from 'vitest';
import { ContextView } from './context-view.ts';
import { RequestView } from './request-view.ts';

function contextOf(body, { params = {}, query = '', headers = {} } = {}) {
  const request = new RequestView({ method: 'POST', path: '/', params, query, headers, body: new Uint8Array() });
  request.body = body;
  return new ContextView(request, true).toJson();
}

test('a body that the rest of the request adds nothing to is not copied', () => {
  const body = { Tenant: 'north' };
  expect(contextOf(body, { headers: { host: 'a', authorization: 'Basic x', tenant: 'north' } })).toBe(body);
});

test('the places are merged in order, and must agree', () => {
  const rest = { params: { id: '7' }, query: 'n=1&q=x', headers: { q: 'x', trace: 't' } };
  expect(JSON.stringify(contextOf({ n: 1, id: 8 }, rest))).toBe('{"id":"7","n":1,"q":"x","trace":"t"}');
  expect(() => contextOf({ n: 2 }, rest)).toThrow('the body and the query');
  expect(() => contextOf({ Trace: 'u' }, { headers: rest.headers })).toThrow('the body and a header');
});
