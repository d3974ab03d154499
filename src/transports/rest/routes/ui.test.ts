import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test/support/scratch.ts';
import { builtInRouter, chooseByMethod } from '../router.ts';
import { uiRoutes } from './ui.ts';

function get(path, headers = {}) {
  const folder = scratchFolder({ 'ui/index.html': '<p>', 'ui/assets/app-1a.js': 'app()', 'private.js': 'no' });
  const { route, params } = chooseByMethod(builtInRouter(uiRoutes(join(folder, 'ui'))).find(path), 'GET', path);
  return route.handle({ headers }, ...params);
}

test('the page is checked on each visit, and runs only its own scripts', async () => {
  const { headers, body } = await get('/ui', { 'accept-encoding': 'gzip;q=0' });
  expect([body.toString(), headers['cache-control']]).toEqual(['<p>', 'no-cache']);
  expect(headers['content-security-policy']).toMatch(/default-src 'self';.*frame-ancestors 'none'/);
});

test('an asset is compressed and kept for good', async () => {
  const { headers, body } = await get('/ui/assets/app-1a.js', { 'accept-encoding': 'br, gzip' });
  expect(gunzipSync(body).toString()).toBe('app()');
  expect(headers).toMatchObject({ 'content-encoding': 'gzip', 'cache-control': expect.stringContaining('immutable') });
});

test.each(['/ui/..%2Fprivate.js', '/ui/assets/..%2F..%2Fprivate.js', '/ui/assets', '/ui/gone.js'])(
  '%s is a 404',
  async (path) => {
    await expect(get(path)).rejects.toMatchObject({ code: 'not_found' });
  },
);
