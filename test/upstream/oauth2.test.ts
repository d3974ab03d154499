import { describe, expect, test } from 'vitest';
import { hang, mockUpstream, reset, respond } from '../support/mock-upstream.ts';
import { cancellable, client, eventually, sharedState } from './client.ts';

const form = (call) => Object.fromEntries(new URLSearchParams(call.text));

/** A token endpoint that counts its tokens up, and an API on another origin that takes only the newest. */
async function provider(extra = () => ({}), auth = {}) {
  const world = { issued: 0, revoked: false };
  const login = await mockUpstream({
    '/token': async (call) => {
      const more = await extra(form(call), world.issued);
      if (more.status) return more;
      world.revoked = false;
      return { access_token: `a${++world.issued}`, ...more };
    },
  });
  const api = await mockUpstream({
    '/never': respond(401),
    '/any': {},
    '*': (call) => (call.headers.authorization === `Bearer a${world.issued}` && !world.revoked ? {} : respond(401)),
  });
  const settings = {
    baseUrl: api.url,
    auth: { type: 'oauth2', tokenUrl: `${login.url}/token`, clientId: 'my id', clientSecret: 's:+', ...auth },
  };
  return { world, login, api, settings, sent: () => api.calls.map((call) => call.headers.authorization) };
}

describe('client credentials', () => {
  test('one token request serves all calls, and with no expires_in lasts until it is refused', async () => {
    const { login, api, settings } = await provider(undefined, { scope: ['read', 'write'], params: { audience: 'x' } });
    const { send, skip, upstream } = client(settings);
    await Promise.all(Array.from({ length: 20 }, () => send(api.url)));
    skip(86_400_000);
    expect((await send(api.url)).status).toBe(200);
    expect(login.calls.map(form)).toEqual([{ grant_type: 'client_credentials', scope: 'read write', audience: 'x' }]);
    expect(login.calls[0].headers.authorization).toBe(`Basic ${btoa('my%20id:s%3A%2B')}`);
    expect(upstream.credentials()).toEqual(['s:+', 'a1']);
  });

  test('a grant_type under params is the one that is sent, and its password is listed for masking', async () => {
    const params = { grant_type: 'password', username: 'ann', password: 'hush' };
    const { login, api, settings } = await provider(undefined, { params, clientSecret: undefined });
    const { send, upstream } = client(settings);
    await send(api.url);
    expect([login.calls.map(form), upstream.credentials()]).toEqual([
      [{ ...params, client_id: 'my id' }],
      ['hush', 'a1'],
    ]);
  });

  test.each(['application/x-www-form-urlencoded', 'text/plain'])('a form-encoded reply is read as %s', async (type) => {
    const { api, settings, sent } = await provider(() =>
      respond(200, 'access_token=a%2Fb&expires_in=60\n', { 'content-type': type }),
    );
    await client(settings).send(`${api.url}/any`);
    expect(sent()).toEqual(['Bearer a/b']);
  });

  test.each([
    [respond(429, '', { 'retry-after': '7' }), undefined, true, 7],
    [respond(503), 'r0', true],
    [respond(504), undefined, true],
    [reset, undefined, true],
    // The server may have rotated the refresh token, and may revoke all of them if it sees that one again.
    [respond(504), 'r0', false],
    [reset, 'r0', false],
    [respond(401), undefined, false],
  ])('a failed token request says whether a retry makes sense (%#)', async (answer, refreshToken, passing, wait) => {
    const up = await mockUpstream({ '/token': answer });
    const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', clientSecret: 's', refreshToken };
    const { facts } = await client({ baseUrl: up.url, auth }).failure(up.url, { method: 'POST' });
    expect([facts.harmless, facts.passing ?? false, facts.retryAfter]).toEqual([true, passing, wait]);
  });

  test('the client can name itself in the body', async () => {
    const { login, api, settings } = await provider(undefined, { clientAuth: 'body' });
    await client(settings).send(api.url);
    expect(form(login.calls[0])).toMatchObject({ client_id: 'my id', client_secret: 's:+' });
    expect(login.calls[0].headers.authorization).toBeUndefined();
  });

  test('a token is renewed early without holding up a call, and is never sent once expired', async () => {
    const { api, settings, sent } = await provider(() => ({ expires_in: '3600' }));
    const { send, skip, upstream } = client(settings);
    await send(`${api.url}/any`);
    skip(3_490_000);
    await send(`${api.url}/any`);
    await eventually(() => expect(upstream.credentials()).toContain('a2'));
    await send(`${api.url}/any`);
    skip(3_595_000);
    await send(`${api.url}/any`);
    expect(sent()).toEqual(['Bearer a1', 'Bearer a1', 'Bearer a2', 'Bearer a3']);
  });

  test('a failed early renewal leaves the token in use, and is not repeated by every call', async () => {
    const { login, api, settings } = await provider((_, issued) => (issued ? respond(503) : { expires_in: 3600 }));
    const { send, skip, logged } = client(settings);
    await send(api.url);
    skip(3_481_000);
    await send(api.url);
    await eventually(() => expect(logged).toHaveLength(1));
    expect([(await send(api.url)).status, login.calls.length]).toEqual([200, 2]);
  });

  test('401s share one renewal, and each request is replayed once', async () => {
    const { world, login, api, settings } = await provider();
    const { send } = client(settings);
    await send(api.url);
    world.revoked = true;
    const replies = await Promise.all([1, 2, 3].map(() => send(api.url, { method: 'POST', body: 'pay' })));
    expect([replies.map((reply) => reply.status), login.calls.length]).toEqual([[200, 200, 200], 2]);
    expect(api.calls.at(-1).text).toBe('pay');
    expect((await send(`${api.url}/never`)).status).toBe(401);
    expect(api.paths().filter((path) => path === '/never')).toHaveLength(2);
  });

  test('another origin gets no token, and its 401 renews nothing', async () => {
    const { login, settings } = await provider();
    const abroad = await mockUpstream({ '*': respond(401) });
    await client(settings).send(abroad.url);
    expect([abroad.calls.map((call) => call.headers.authorization), login.calls]).toEqual([[undefined], []]);
  });

  test.each([
    [respond(400, { error: 'invalid_client', error_description: 'hush' }), 'It got status 400 (invalid_client).'],
    [respond(502, '<html>hush</html>'), 'It got status 502.'],
    [respond(200, { error: 'hush' }), 'It got status 200, but no access_token.'],
  ])('a failed token request is named, is harmless and is not remembered (%#)', async (refusal, complaint) => {
    const answers = [refusal, {}];
    const { api, settings } = await provider(() => answers.shift());
    const { send, failure } = client(settings);
    expect(await failure(api.url, { method: 'POST' })).toMatchObject({
      code: 'upstream_auth_failed',
      message: `The token request of connection "api" failed. ${complaint}`,
      facts: { harmless: true },
    });
    expect((await send(api.url)).status).toBe(200);
  });

  test("one call's timeout does not end the token request that others wait for", async () => {
    const answers = [];
    const { login, api, settings } = await provider(() => new Promise((resolve) => answers.push(resolve)));
    const { send, failure } = client(settings);
    const cancellation = cancellable();
    const [impatient, patient] = [failure(api.url, { cancellation }), send(api.url)];
    await eventually(() => expect(login.calls).toHaveLength(1));
    cancellation.cancel('timeout');
    expect(await impatient).toMatchObject({ code: 'timeout', facts: { harmless: true } });
    answers[0]({});
    expect((await patient).status).toBe(200);
  });

  test('closing ends a token request that hangs', async () => {
    const { login, api, settings } = await provider(hang);
    const { upstream, failure } = client(settings);
    const failed = failure(api.url);
    await eventually(() => expect(login.calls).toHaveLength(1));
    await upstream.close();
    expect((await failed).code).toBe('upstream_auth_failed');
  });
});

describe('a base URL from the token reply', () => {
  test('decides where the token goes, also when a renewal moves it', async () => {
    const old = await mockUpstream({ '*': respond(401) });
    const { api, settings } = await provider((_, issued) => ({ instance_url: issued ? `${api.url}/` : old.url }));
    const { upstream, send } = client({ ...settings, baseUrl: '{instance_url}/data' });
    expect(await upstream.baseUrl('api', cancellable())).toBe(`${old.url}/data`);
    expect((await send(`${old.url}/data`)).status).toBe(200);
    expect(upstream.baseUrl('api', cancellable())).toBe(`${api.url}/data`);
    await send(old.url);
    expect(old.calls.map((call) => call.headers.authorization)).toEqual(['Bearer a1', undefined]);
  });

  test('is an error if the reply lacks it', async () => {
    const { upstream } = client({ ...(await provider()).settings, baseUrl: '{instance_url}' });
    await expect(upstream.baseUrl('api', cancellable())).rejects.toThrow('no URL in "instance_url"');
  });
});

describe('the refresh grant', () => {
  const rotating = (sent, issued) =>
    sent.refresh_token === `r${issued}`
      ? { refresh_token: `r${issued + 1}` }
      : respond(400, { error: 'invalid_grant' });

  /** The refresh token that another instance finds in the store. */
  async function nextTokenUsed({ login, api, settings }, state) {
    await client(settings, { state }).send(`${api.url}/never`);
    return form(login.calls[1]).refresh_token;
  }

  test('instances share one chain of rotated tokens', async () => {
    const { world, login, api, settings } = await provider(rotating, { refreshToken: 'r0' });
    const state = sharedState();
    const instances = [client(settings, { state }), client(settings, { state })];
    for (let round = 0; round < 3; round++) {
      const replies = await Promise.all(instances.map(({ send }) => send(api.url)));
      expect(replies.map((reply) => reply.status)).toEqual([200, 200]);
      world.revoked = true;
    }
    expect(login.calls.map((call) => form(call).refresh_token)).toEqual(['r0', 'r1', 'r2']);
  });

  test('a newly configured token wins over the stored one', async () => {
    const { login, api, settings } = await provider(() => ({ refresh_token: 'stored' }), { refreshToken: 'first' });
    const state = sharedState();
    await client(settings, { state }).send(api.url);
    await client({ ...settings, auth: { ...settings.auth, refreshToken: 'second' } }, { state }).send(api.url);
    expect(login.calls.map((call) => form(call).refresh_token)).toEqual(['first', 'second']);
  });

  test('a rotation that the store missed is kept, and is stored before anything is sent', async () => {
    const state = sharedState();
    const { login, api, settings } = await provider(
      (sent, issued) => {
        state.isDown = issued === 0;
        return rotating(sent, issued);
      },
      { refreshToken: 'r0' },
    );
    const { send, failure } = client(settings, { state });
    expect(await failure(api.url)).toMatchObject({ code: 'unavailable', facts: { harmless: true } });
    expect(api.calls).toEqual([]);
    state.isDown = false;
    expect([(await send(api.url)).status, login.calls.length]).toEqual([200, 1]);
    expect(await nextTokenUsed({ login, api, settings }, state)).toBe('r1');
  });

  test('a token that does not rotate is renewed while the store is down', async () => {
    const { world, api, settings } = await provider(undefined, { refreshToken: 'r0' });
    const state = sharedState();
    const { send } = client(settings, { state });
    await send(api.url);
    state.isDown = true;
    world.revoked = true;
    expect((await send(api.url)).status).toBe(200);
  });

  test('closing waits until a rotation under way is stored', async () => {
    const answers = [];
    const holdFirst = (_, issued) => (issued === 0 ? new Promise((resolve) => answers.push(resolve)) : {});
    const { login, api, settings } = await provider(holdFirst, { refreshToken: 'r0' });
    const state = sharedState();
    const { upstream, failure } = client(settings, { state });
    const cancellation = cancellable();
    const failed = failure(api.url, { cancellation });
    await eventually(() => expect(login.calls).toHaveLength(1));
    cancellation.cancel();
    await failed;
    const closed = upstream.close();
    answers[0]({ refresh_token: 'r1' });
    await closed;
    expect(await nextTokenUsed({ login, api, settings }, state)).toBe('r1');
  });
});
