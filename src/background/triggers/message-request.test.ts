import { expect, test } from 'vitest';
import { requestFor } from './message-request.ts';

test('a message becomes a request, and is JSON unless it says otherwise', () => {
  const headers = [
    ['Tag', 'a'],
    ['tag', 'b'],
    ['constructor', 'c'],
  ];
  expect(requestFor({ id: 'm1', key: 'k', headers }).headers).toEqual({
    tag: ['a', 'b'],
    constructor: 'c',
    'content-type': 'application/json',
    'bridge-message-id': 'm1',
    'bridge-message-key': 'k',
  });
  expect(requestFor({ headers: [['Content-Type', 'text/xml']] }).headers).toEqual({ 'content-type': 'text/xml' });
});
