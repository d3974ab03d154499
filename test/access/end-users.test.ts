import { expect, test } from 'vitest';
import { startBridge } from '../support/server.ts';
import { AUDIENCE, startProvider } from './provider.ts';

const steps = [{ id: 'say', type: 'transform', value: '${caller.name}' }];

/** `auth` is given the settings of two providers. */
async function start(auth) {
  const providers = [await startProvider(), await startProvider()];
  const settings = providers.map(({ issuer }) => ({ issuer, audience: AUDIENCE }));
  const bridge = await startBridge({ config: { auth: auth(...settings) } });
  await bridge.put('app-home', { steps });
  await bridge.put('payroll', { steps });
  await bridge.put('webhook', { access: 'anonymous', steps });
  const [first, second] = providers.map((provider) => {
    provider.open(bridge.url);
    return async (claims, method, path, { headers, body } = {}) => {
      const authorization = `Bearer ${await provider.sign({ roles: undefined, ...claims })}`;
      return bridge.api(method, path, { key: null, headers: { authorization, ...headers }, body });
    };
  });
  return { first, second };
}

test('an end user executes the listed workflows and nothing else, whatever roles the token claims', async () => {
  const { first } = await start((one) => ({ issuers: [{ ...one, workflows: ['app-*'] }] }));
  const claims = { roles: ['admin', 'caller'] };
  expect((await first(claims, 'POST', '/execute/app-home')).json).toBe('ada');
  const refused = ['POST /execute/payroll', 'POST /transform', 'GET /api/workflows', 'GET /metrics'];
  for (const call of [...refused, 'DELETE /api/workflows/payroll']) {
    expect((await first(claims, ...call.split(' '))).status, call).toBe(403);
  }
  expect(Object.keys((await first(claims, 'GET', '/openapi.json')).json.paths)).toEqual(['/execute/app-home']);
  expect((await first({ aud: 'another' }, 'POST', '/execute/app-home')).status).toBe(401);
});

test("one issuer cannot sign for another's users", async () => {
  let iss = '';
  const { second } = await start((one, two) => {
    iss = one.issuer;
    return { issuers: [one, two].map((settings) => ({ ...settings, workflows: ['*'] })) };
  });
  expect((await second({ iss }, 'POST', '/execute/app-home')).status).toBe(401);
});

test('the rate limit is for each subject, across its tokens', async () => {
  const { first } = await start((one) => ({ issuers: [{ ...one, workflows: ['*'], rateLimit: '2/h' }] }));
  const statuses = [];
  for (const [jti, sub] of ['ada', 'ada', 'ada', 'bob'].entries()) {
    statuses.push((await first({ sub, jti: String(jti) }, 'POST', '/execute/app-home')).status);
  }
  expect(statuses).toEqual([200, 200, 429, 200]);
});

test('the same subject at another issuer is another caller', async () => {
  const { first, second } = await start((oidc, two) => ({ oidc, issuers: [{ ...two, workflows: ['*'] }] }));
  const { location } = (await second({}, 'POST', '/execute/app-home', { headers: { prefer: 'respond-async' } }))
    .headers;
  expect((await second({}, 'GET', location)).status).toBe(200);
  expect((await second({ sub: 'bob' }, 'GET', location)).status).toBe(404);
  expect((await first({ roles: ['caller'] }, 'GET', location)).status).toBe(404);
});

test('one provider can serve staff and end users', async () => {
  const { first } = await start((one) => ({
    oidc: { ...one, roles: { editor: ['integrations'] } },
    issuers: [
      { ...one, workflows: ['app-*'] },
      { ...one, audience: 'hr', workflows: ['payroll'] },
    ],
  }));
  const payroll = async (claims) => (await first(claims, 'POST', '/execute/payroll')).status;
  expect([await payroll({ roles: ['integrations'] }), await payroll({}), await payroll({ aud: 'hr' })]).toEqual([
    200, 403, 200,
  ]);
  expect((await first({}, 'POST', '/execute/app-home')).status).toBe(200);
  expect((await first({ aud: 'hr', roles: ['integrations'] }, 'GET', '/api/workflows')).status).toBe(403);
});
