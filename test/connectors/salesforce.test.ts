import { expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { runConnector } from './run-connector.ts';

const JOBS = '/services/data/v63.0/jobs/query';
const accounts = [
  { Id: '001a', Name: 'Acme, Inc.', 'Owner.Email': 'ada@example.com' },
  { Id: '001b', Name: 'The "Best"\nShop', 'Owner.Email': '' },
  { Id: '001c', Name: '007', 'Owner.Email': '' },
  { Id: '', Name: '', 'Owner.Email': '' },
  { Id: '001e', Name: 'null', 'Owner.Email': 'bo@example.com' },
];
const line = (fields) => `${fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}\n`;

async function salesforce({ rows = accounts, count = rows.length, end = 'JobComplete', create = [], secondPage } = {}) {
  let session = 0;
  const withSession = (route) => (call, n) =>
    call.headers.authorization === `Bearer s${session}`
      ? route(call, n)
      : respond(401, [{ message: 'Session expired or invalid', errorCode: 'INVALID_SESSION_ID' }]);
  const data = await mockUpstream({
    [JOBS]: withSession((_, n) => create[n - 1] ?? { id: '750a', state: 'UploadComplete', apiVersion: 63.0 }),
    [`${JOBS}/750a`]: withSession((_, n) => {
      // The session ends while the job runs, with no expires_in to warn of it.
      if (n === 1) session++;
      return n < 4 ? { state: 'InProgress' } : { state: end, numberRecordsProcessed: count };
    }),
    [`${JOBS}/750a/results`]: withSession(({ query: { locator } }) => {
      if (locator === 'null') return respond(400, [{ errorCode: 'INVALID_QUERY_LOCATOR' }]);
      if (locator && secondPage) return secondPage;
      const start = locator ? Number(atob(locator)) : 0;
      const page = rows.slice(start, start + 2);
      return respond(200, [Object.keys(accounts[0]), ...page.map(Object.values)].map(line).join(''), {
        'content-type': 'text/csv',
        'sforce-locator': start + 2 < rows.length ? btoa(start + 2) : 'null',
        'sforce-numberofrecords': String(page.length),
      });
    }),
    '*': respond(409, [{ errorCode: 'API_VERSION_MISMATCH' }]),
  });
  const login = await mockUpstream({
    '/services/oauth2/token': ({ text }) =>
      new URLSearchParams(text).get('client_secret') === 'SALESFORCE_CLIENT_SECRET'
        ? { access_token: `s${++session}`, instance_url: data.url, token_type: 'Bearer' }
        : respond(400, { error: 'invalid_client' }),
  });
  const query = 'SELECT Id, Name, Owner.Email FROM Account';
  return { data, login, query, ...(await runConnector('salesforce-query', login.url, { query })) };
}

test('creates one job, outlasts its session, and reads every page', async () => {
  const { data, login, query, body } = await salesforce();
  expect(body).toEqual(accounts);
  expect(data.calls.filter((call) => call.method === 'POST').map((call) => call.json)).toEqual([
    { operation: 'query', query },
  ]);
  expect(login.calls).toHaveLength(2);
});

test('waits when the start of the job is throttled', async () => {
  const { body, waits } = await salesforce({ create: [respond(429, '', { 'retry-after': '20' })] });
  expect(body).toEqual(accounts);
  expect(waits[0]).toBeGreaterThanOrEqual(20_000);
});

test('a header alone is no rows', async () => {
  expect((await salesforce({ rows: [] })).body).toEqual([]);
});

test.each([
  [{ end: 'Failed' }, { code: 'poll_failed' }],
  [{ end: 'Aborted' }, { code: 'poll_failed' }],
  [{ secondPage: respond(204) }, { code: 'expectation_failed', step: 'rows' }],
  [{ count: 6 }, { detail: 'Salesforce counted 6 rows, but sent 5' }],
  [{ create: [respond(403, [{ errorCode: 'REQUEST_LIMIT_EXCEEDED' }])] }, { upstreamStatus: 403, step: 'job' }],
])('%j is an error', async (trouble, problem) => {
  expect((await salesforce(trouble)).body).toMatchObject(problem);
});
