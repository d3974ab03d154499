import { expect, test } from 'vitest';
import { gives, json, list, number, object, openApi, review, shop, text } from './shop.ts';

const query = (name, schema = text) => ({ name, in: 'query', schema });
const fields = { name: text, line1: text, amount: number, tags: list(text), owner: object({ id: text }), token: text };
const form = { content: { 'application/x-www-form-urlencoded': { schema: object(fields, ['token']) } } };
const document = openApi({
  '/json': { post: gives(text, { requestBody: json(object(fields, [])) }) },
  '/form': { post: gives(text, { requestBody: form }) },
  '/rows': { post: gives(text, { requestBody: json(list(object(fields, []))) }) },
  '/revoke': { post: gives(text, { requestBody: json(object({ token: text })) }) },
  '/either': {
    post: gives(text, { requestBody: json({ oneOf: [object({ a: text }), object({ options: text }, [])] }) }),
  },
  '/search': { get: gives(list(text), { parameters: [query('page'), query('range', object({ since: text }, []))] }) },
  '/search?beta=true': { get: gives(text, { operationId: 'beta', parameters: [query('page')] }) },
  '/open': { get: gives(text, { parameters: [query('limit'), query('filter', { type: 'object' })] }) },
  '/teams/{id}': { get: gives(text) },
  '/teams/public': { get: gives(text) },
  '/team/{id}': { get: gives(text) },
  '/teams/{id}/members': { get: gives(text) },
  '/teams/{id}/{switch}': {
    post: gives(text, { parameters: [{ name: 'switch', in: 'path', schema: { enum: ['enable', 'disable'] } }] }),
  },
});
const post = (url, body, format) => shop('a', url, { input: { body, format } }, { method: 'POST' });

function remarks(step) {
  const { findings, warnings } = review([step], { document, connection: { auth: { type: 'bearer', token: 't' } } });
  return [...findings.map(({ code }) => code), ...warnings.map(({ code }) => `warning ${code}`)].join();
}

test.each([
  [post('/json', { amount: 'many' }), 'wrong_type'],
  [post('/form', { amount: 'many' }, 'form'), 'wrong_type'],
  [post('/json', { name: { first: 'a' } }), 'wrong_type'],
  [post('/form', { name: { first: 'a' } }, 'form'), 'wrong_type'],
  [post('/json', { owner: 7 }), 'wrong_type'],
  [post('/json', { amount: '7' }), 'warning wrong_type'],
  [post('/json', ['a']), 'warning wrong_type'],
  [post('/json', { tags: ['one', { two: 2 }] }), 'wrong_type'],
  [post('/json', { tags: 'one' }), 'warning wrong_type'],
  [post('/json', { amount: '${context.amount}', owner: null }), ''],
  [post('/form', { amount: '7', name: 7, tags: 'one', owner: '{"id": "a"}' }, 'form'), ''],
  [post('/form', { amount: '', tags: { 0: 'one' } }, 'form'), ''],
])("a body's value is refused only if no upstream could convert it: %#", (step, wanted) => {
  expect(remarks(step)).toBe(wanted);
});

test.each([
  [post('/json', { nmae: 'a' }), 'unknown_field'],
  [post('/json', { liine1: 'a' }), 'unknown_field'],
  [post('/json', { line2: 'a' }), 'warning unknown_field'],
  [post('/json', { tag: 'a' }), 'warning unknown_field'],
  [post('/either', { a: 'a', optiosn: 'a' }), 'unknown_field'],
  [post('/form', { 'owner[id]': 'a' }, 'form'), ''],
  [post('/rows', [{ name: 'a' }, { nmae: 'b' }]), 'unknown_field'],
  [shop('a', '/search', { paginate: { type: 'page', param: 'paeg' } }), 'unknown_field'],
  [post('/revoke', {}), 'missing_argument'],
  [shop('a', '/search?paeg=1'), 'unknown_field'],
  [shop('a', '/search?since=1'), ''],
  [shop('a', undefined, {}, { operation: 'beta' }), ''],
  [shop('a', '/open?limti=1'), 'warning unknown_field'],
  [shop('a', '/open?colour=red'), ''],
])('a name is refused only if it is a slip for a listed one, or missing: %#', (step, wanted) => {
  expect(remarks(step)).toBe(wanted);
});

test('a body in another format than the operation takes is a warning', () => {
  const { warnings } = review([post('/form', { token: 't' })], { document });
  expect(warnings).toMatchObject([{ message: expect.stringMatching('Set input.format to form') }]);
});

test.each([
  [post('/teams/1/members'), 'unknown_operation'],
  [post('/teams/1/members/2'), 'unknown_operation'],
  [post('/teams/1/enable'), ''],
  [post('/teams/1/pause'), ''],
  [shop('a', '/teams/pubilc'), 'warning unknown_operation'],
  [shop('a', '/team/1'), ''],
])("a path's parameter does not hide a slip: %#", (step, wanted) => {
  expect(remarks(step)).toBe(wanted);
});
