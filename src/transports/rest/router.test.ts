import { expect, test } from 'vitest';
import { builtInRouter, chooseByMethod } from './router.ts';

const router = builtInRouter(['/', '/metrics', '/runs/{id}'].map((path) => ({ method: 'GET', path })));
const match = (path) => chooseByMethod(router.find(path), 'GET', path);

test('a built-in path has one spelling', () => {
  expect([match('/').route.path, match('/metrics').route.path]).toEqual(['/', '/metrics']);
  for (const path of ['*', '//', '/%6Detrics', '/metrics/', '/runs/']) expect(router.find(path)).toBeUndefined();
});

test('a parameter is decoded, and a broken escape in it is refused', () => {
  expect(match('/runs/a%2Fb').params).toEqual(['a/b']);
  expect(() => match('/runs/%E9')).toThrow('valid UTF-8 escapes');
});
