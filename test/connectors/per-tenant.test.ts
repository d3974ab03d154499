import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { configOf, sourceOf } from './run-connector.ts';

const connectors = [
  ['servicenow', 'servicenow-table', { table: 'incident' }],
  ['salesforce', 'salesforce-query', { object: 'Account', fields: ['Id'] }],
  ['qualtrics', 'qualtrics-responses', { surveyId: '${tenant.values.surveyId}' }],
];

test('each incremental connector passes `check` under a schedule for all tenants', async () => {
  const config = { workflows: './workflows', connections: {}, tenants: { acme: { connections: {} } } };
  const files = {};
  for (const [service, reader, input] of connectors) {
    const workflow = `${service}-changes`;
    config.connections[service] = { perTenant: true };
    Object.assign(config.tenants.acme.connections, configOf(reader, 'https://acme.test').connections);
    for (const name of [reader, workflow]) files[`workflows/${name}.yaml`] = sourceOf(name);
    files[`workflows/${service}-sync.json`] = JSON.stringify({
      access: 'internal',
      schedule: { every: '5m', tenants: 'all' },
      steps: [{ id: 'changed', type: 'call', workflow, input: { checkpoint: 'sink', ...input } }],
    });
  }
  const cwd = scratchFolder({ ...files, 'bridge.yaml': JSON.stringify(config) });
  const { code, stdout, stderr } = await cli(['check', 'workflows'], { cwd });
  expect([code, stdout + stderr]).toEqual([0, 'No findings in 9 files.\n']);
});

test("Salesforce tenants that share a login host are each read at their own token's instance", async () => {
  const jobs = '/services/data/v63.0/jobs/query';
  const orgOf = (id) =>
    mockUpstream({
      [jobs]: { id: 'j' },
      [`${jobs}/j`]: { state: 'JobComplete', numberRecordsProcessed: 1 },
      [`${jobs}/j/results`]: respond(200, `Id\n${id}-1\n`, { 'content-type': 'text/csv', 'sforce-locator': 'null' }),
    });
  const orgs = { acme: await orgOf('acme'), birch: await orgOf('birch') };
  const login = await mockUpstream({
    '/services/oauth2/token': ({ text }) => {
      const id = new URLSearchParams(text).get('client_id');
      return { access_token: id, instance_url: orgs[id].url };
    },
  });
  const bridge = await startBridge({
    config: { connections: { salesforce: { perTenant: true } } },
    dataFolder: scratchFolder(),
    scheduleClock: { now: Date.now, after: () => () => {} },
  });
  for (const id of Object.keys(orgs)) {
    const body = configOf('salesforce-query', login.url);
    body.connections.salesforce.auth.clientId = id;
    expect((await bridge.api('PUT', `/api/tenants/${id}`, { body })).status).toBe(201);
  }
  for (const name of ['salesforce-query', 'salesforce-changes']) await bridge.put(name, sourceOf(name));
  const input = { checkpoint: 'sink', object: 'Account', fields: ['Id'] };
  await bridge.put('sync', {
    schedule: { cron: '@yearly', tenants: 'all' },
    steps: [{ id: 'changed', type: 'call', workflow: 'salesforce-changes', input }],
  });
  const { runs } = (await bridge.api('POST', '/api/schedules/sync/run')).json;
  expect(runs).toHaveLength(2);
  for (const { tenant, runId } of runs) {
    await eventually(async () =>
      expect((await bridge.api('GET', `/api/runs/${runId}`)).json.reply.body).toEqual([{ Id: `${tenant}-1` }]),
    );
    expect(orgs[tenant].calls.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(`Bearer ${tenant}`));
  }
});
