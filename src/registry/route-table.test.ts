import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { RouteTable } from './route-table.ts';

function route(text) {
  const [method, path] = text.split(' ');
  const parts = path.slice(1).split('/');
  return {
    method,
    path,
    segments: parts.map((part) => (part[0] === '{' ? { parameter: part.slice(1, -1) } : { literal: part })),
  };
}

function tableOf(...texts) {
  const table = new RouteTable();
  for (const text of texts) table.add(text, route(text));
  return table;
}

describe('RouteTable', () => {
  it('prefers a literal, and falls back to a parameter where the literal leads nowhere', () => {
    const table = tableOf('GET /a/{id}', 'GET /a/me', 'GET /a/{key}/b', 'DELETE /a/{id}');
    expect(table.match('GET', '/a/me').name).toBe('GET /a/me');
    expect(table.match('GET', '/a/%6De').name).toBe('GET /a/me');
    expect(table.match('GET', '/a/me/b')).toEqual({ name: 'GET /a/{key}/b', params: { key: 'me' } });
    expect(table.match('DELETE', '/a/me').params).toEqual({ id: 'me' });
    for (const path of ['/', '/a', '/a/', '/a//b', '/a/1/c', '/%zz']) expect(table.match('GET', path)).toBeUndefined();
  });

  it('answers HEAD with GET, and lists the methods that a path has', () => {
    const table = tableOf('GET /a/{id}', 'PUT /a/me', 'GET /b', 'HEAD /b');
    expect([table.match('HEAD', '/a/1').name, table.match('HEAD', '/b').name]).toEqual(['GET /a/{id}', 'HEAD /b']);
    expect(() => table.match('POST', '/a/me')).toThrow('This path takes GET, HEAD, PUT.');
  });

  it('gives back any value that was encoded into a segment, and refuses a broken encoding', () => {
    const table = tableOf('GET /a/{__proto__}');
    const comesBack = (value) =>
      expect(Object.values(table.match('GET', `/a/${encodeURIComponent(value)}`).params)).toEqual([value]);
    fc.assert(
      fc.property(fc.string({ unit: 'binary', minLength: 1 }), (value) => void comesBack(value)),
      { seed: 1 },
    );
    comesBack('a/b%2F+');
    expect(() => table.match('GET', '/a/%E9')).toThrow(/not valid percent-encoded/);
  });

  it('finds a clash whatever the parameters are called, and forgets only what is removed', () => {
    const table = tableOf('GET /a/{id}', 'POST /a/{id}', 'GET /a/{id}/b');
    expect(table.holders(route('GET /a/{other}'))).toEqual(['GET /a/{id}']);
    expect(table.holders(route('GET /a/id'))).toEqual([]);
    for (const text of ['GET /a/{id}', 'POST /a/{id}']) table.remove(text, route(text));
    expect(table.match('GET', '/a/1')).toBeUndefined();
    expect(table.match('GET', '/a/1/b').name).toBe('GET /a/{id}/b');
  });
});
