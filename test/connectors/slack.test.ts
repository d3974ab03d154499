import { expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { runConnector } from './run-connector.ts';

const members = Array.from({ length: 9 }, (_, n) => ({
  id: `U${n}`,
  ...(n === 1 && { is_bot: true }),
  ...(n === 7 && { id: 'USLACKBOT', is_bot: false }),
  ...(n === 2 && { deleted: true }),
  profile: n % 2 ? {} : { email: `u${n}@example.com` },
}));
/** Pages shorter than the limit, and an empty one, come before the end. */
const pages = [members.slice(0, 4), [], members.slice(4, 5), members.slice(5)];
const cursorOf = (page) => btoa(`user:U0${page}`);

async function slack({ end = { response_metadata: { next_cursor: '' } }, trouble = {}, input } = {}) {
  const api = await mockUpstream({
    '/api/users.list': ({ headers, query }, count) => {
      if (headers.authorization !== 'Bearer SLACK_TOKEN') return { ok: false, error: 'invalid_auth' };
      if (trouble[count]) return trouble[count];
      if (!query.limit) return { ok: false, error: 'limit_required' };
      const page = query.cursor ? pages.findIndex((_, n) => cursorOf(n) === query.cursor) : 0;
      if (page === -1) return { ok: false, error: 'invalid_cursor' };
      const more = page + 1 < pages.length ? { response_metadata: { next_cursor: cursorOf(page + 1) } } : end;
      return { ok: true, members: pages[page], ...more };
    },
  });
  return { api, ...(await runConnector('slack-users', api.url, input)) };
}

test.each([[{ response_metadata: { next_cursor: '' } }], [{ response_metadata: { next_cursor: null } }], [{}]])(
  'reads every page, up to a last one with %j',
  async (end) => {
    expect(cursorOf(1)).toMatch(/=$/);
    expect((await slack({ end })).body).toEqual(members.filter((_, n) => ![1, 2, 7].includes(n)));
  },
);

test('lists bots and deactivated accounts if asked', async () => {
  expect((await slack({ input: { includeBots: true, includeDeleted: true } })).body).toEqual(members);
});

test('outlasts throttling, an internal error inside a 200, and a 500', async () => {
  const throttled = respond(429, { ok: false, error: 'ratelimited' }, { 'retry-after': '20' });
  const { body, waits } = await slack({
    trouble: { 2: throttled, 4: { ok: false, error: 'internal_error' }, 6: respond(500, 'Server Error') },
  });
  expect(body).toHaveLength(6);
  expect(waits[0]).toBeGreaterThanOrEqual(20_000);
});

test.each(['invalid_cursor', 'missing_scope', 'invalid_auth'])('%s on a later page fails the read', async (error) => {
  const { api, status, body } = await slack({ trouble: { 3: { ok: false, error } } });
  expect([status, body.detail, api.calls.length]).toEqual([422, `Slack answered ${error}`, 3]);
});

test.each([200, 403])('a web page with status %i is a fault of the upstream', async (status) => {
  const page = respond(status, '<html>Blocked</html>', { 'content-type': 'text/html' });
  expect((await slack({ trouble: { 1: page } })).status).toBe(502);
});
