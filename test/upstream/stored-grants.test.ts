import { expect, test } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { client, sharedState } from './client.ts';

/** Each client stands for a new start of a bridge whose store has no key. */
async function provider() {
  const up = await mockUpstream({
    '/token': (_, count) => ({ access_token: `access-token-${count}`, refresh_token: `refresh-token-${count}` }),
    '*': {},
  });
  const state = sharedState();
  const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', refreshToken: 'refresh-token-0' };
  return {
    state,
    call: (more) => client({ baseUrl: up.url, auth: { ...auth, ...more } }, { state }).send(up.url),
    stored: () => [...state.values].join(),
    used: () => up.calls.flatMap(({ text }) => new URLSearchParams(text).get('refresh_token') ?? []),
  };
}

test('tokens are stored encrypted, and open after a change of the client secret', async () => {
  const { call, stored, used } = await provider();
  await call({ clientSecret: 'old' });
  expect(stored()).not.toContain('-token-');
  await call({ clientSecret: 'new', scope: 'more' });
  expect(used()).toEqual(['refresh-token-0', 'refresh-token-1']);
});

test('tokens that were stored in the clear are used, and encrypted when they are first read', async () => {
  const { state, call, stored, used } = await provider();
  await call();
  const grant = { accessToken: 'access-token-old', refreshToken: 'refresh-token-old', issuedAt: Date.now(), urls: {} };
  const [key] = state.values.keys();
  state.values.set(key, JSON.stringify({ version: 1, request: '[null,null]', grant }));
  await call();
  expect([used().length, stored()]).toEqual([1, expect.not.stringContaining('-token-')]);
  await call({ scope: 'more' });
  expect(used().at(-1)).toBe('refresh-token-old');
});
