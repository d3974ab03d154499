import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ledgerRoute } from '../runs/support.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { foreach, post } from '../support/steps.ts';
import { configOf, runConnector, sourceOf } from './run-connector.ts';

const incident = (n) => ({ sys_id: String(n).padStart(4, '0'), state: n % 5 ? '2' : '7', caller_id: '' });
const incidents = () => Array.from({ length: 20 }, (_, n) => incident(n));

function select(table, encodedQuery) {
  const clauses = encodedQuery.split('^');
  const rows = table.filter((row) =>
    clauses.every((clause) => {
      const [, field, operator, value] = /^(\w+)(>=|[=><])(.*)$/.exec(clause) ?? [];
      // A clause that makes no sense is dropped.
      return !(field in row) || operator.includes(row[field] === value ? '=' : row[field] > value ? '>' : '<');
    }),
  );
  return clauses.includes('ORDERBYsys_id') ? rows : rows.sort(() => Math.random() - 0.5);
}

async function instance({ table = incidents(), isHidden = () => false, before = () => {} } = {}) {
  const api = await mockUpstream({
    '/api/now/table/incident': ({ query, headers }, count) => {
      if (headers.authorization !== `Basic ${btoa('SERVICENOW_USER:SERVICENOW_PASSWORD')}`) return respond(401);
      const trouble = before(count, table);
      if (trouble) return trouble;
      const rows = select(table, query.sysparm_query ?? '');
      const [offset, limit] = [Number(query.sysparm_offset ?? 0), Number(query.sysparm_limit ?? 10_000)];
      // The limit comes before the access rules, and the count includes what they hide.
      const result = rows.slice(offset, offset + limit).filter((row) => !isHidden(Number(row.sys_id)));
      const link = `<${api.url}/api/now/table/incident?sysparm_fields=a,b&sysparm_offset=0>;rel="first"`;
      return respond(200, { result }, { 'x-total-count': String(rows.length), ...(rows.length > limit && { link }) });
    },
  });
  return api;
}

async function servicenow(input, setup) {
  const api = await instance(setup);
  return { api, ...(await runConnector('servicenow-table', api.url, { table: 'incident', pageSize: 3, ...input })) };
}

test('reads each visible row once, whichever are hidden', async () => {
  const tables = fc.array(fc.boolean(), { maxLength: 14, size: 'max' });
  const property = fc.asyncProperty(tables, fc.integer({ min: 1, max: 4 }), async (hidden, pageSize) => {
    const table = hidden.map((_, n) => incident(n));
    const { body } = await servicenow({ pageSize }, { table, isHidden: (n) => hidden[n] });
    expect(body).toEqual(table.filter((_, n) => !hidden[n]));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('skips nothing when a row that was read leaves the filter', async () => {
  const before = (count, table) => {
    if (count === 2) table[1].state = '7';
  };
  expect((await servicenow({ where: { state: '2' } }, { before })).body).toEqual(
    incidents().filter((row) => row.state === '2'),
  );
});

test('waits when throttled', async () => {
  const before = (count) => count === 2 && respond(429, { error: {}, status: 'failure' }, { 'retry-after': '900' });
  const { body, waits } = await servicenow({}, { before });
  expect(body).toEqual(incidents());
  expect(waits[0]).toBeGreaterThanOrEqual(900_000);
});

test('a misspelt field is an error, not the whole table', async () => {
  expect((await servicenow({ where: { stat: '2' } })).body.code).toBe('expectation_failed');
});

test.each([{ state: '2^ORstate=7' }, { 'state^OR': '2' }, { state: 'javascript:1' }])(
  '%j is refused',
  async (where) => {
    const { api, status } = await servicenow({ where });
    expect([status, api.calls]).toEqual([400, []]);
  },
);

test.each([
  [
    'a cancelled transaction',
    { result: [incident(3), ''], error: { message: 'cancelled' }, status: 'failure' },
    'expectation_failed',
  ],
  [
    'broken JSON',
    respond(200, '{"result":[{"sys_id":"3"},""', { 'content-type': 'application/json' }),
    'upstream_bad_body',
  ],
  [
    'a sleeping instance',
    respond(200, '<html>Hibernating</html>', { 'content-type': 'text/html' }),
    'upstream_bad_body',
  ],
])('%s on a later page is an error', async (_, reply, code) => {
  expect((await servicenow({}, { before: (count) => count > 1 && reply })).body.code).toBe(code);
});

test('a scheduled sync delivers each change once, while rows change and the sink refuses', async () => {
  const start = Date.UTC(new Date().getUTCFullYear() + 2, 0, 1);
  const stamp = (seconds) => new Date(start + seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
  // The first window ends at -60: five rows share its last second, and five the first of the next.
  const table = incidents()
    .slice(0, 10)
    .map((row, n) => ({ ...row, sys_updated_on: stamp(n < 5 ? -61 : -60) }));
  const before = (count) => {
    if (count === 2) for (const n of [0, 4]) table[n].sys_updated_on = stamp(1);
  };
  const api = await instance({ table, before });
  // The first refusal leaves a batch standing. The second leaves none.
  const refusals = new Set([2, 4]);
  let sent = 0;
  const book = ledgerRoute(() => refusals.has(++sent) && 400);
  const sink = await mockUpstream({ '/in': book });
  let now = Date.now();
  const scheduleClock = { now: () => now, after: () => () => {} };
  const bridge = await startBridge({
    config: configOf('servicenow-table', api.url),
    dataFolder: scratchFolder(),
    scheduleClock,
  });
  for (const name of ['servicenow-table', 'servicenow-changes']) await bridge.put(name, sourceOf(name));
  const send = post('send', `${sink.url}/in`, { input: { body: '${item}' }, idempotencyKey: true });
  await bridge.put('sync', {
    schedule: { every: '1h' },
    steps: [
      {
        id: 'changed',
        type: 'call',
        workflow: 'servicenow-changes',
        input: { checkpoint: 'sink', table: 'incident', pageSize: 3 },
      },
      foreach('load', '${chunk(changed, 2)}', [send], { concurrency: 1 }),
    ],
  });
  for (const [hours, state] of ['failed', 'completed', 'failed', 'completed', 'completed'].entries()) {
    now = start + hours * 3_600_000;
    const { runId } = (await bridge.api('POST', '/api/schedules/sync/run')).json;
    await eventually(async () => expect((await bridge.api('GET', `/api/runs/${runId}`)).json.state).toBe(state));
  }
  const delivered = book.made.flat().map((row) => `${row.sys_id} ${row.sys_updated_on}`);
  expect(delivered.sort()).toEqual(
    [`0000 ${stamp(-61)}`, ...table.map((row) => `${row.sys_id} ${row.sys_updated_on}`)].sort(),
  );
});

test('a schedule reads each tenant from its own instance, and from its own watermark', async () => {
  const start = Date.UTC(new Date().getUTCFullYear() + 2, 0, 1);
  const row = (n, hours) => ({
    ...incident(n),
    sys_updated_on: new Date(start + hours * 3_600_000).toISOString().slice(0, 19).replace('T', ' '),
  });
  const tables = { acme: [row(1, -1), row(2, 0.5)], birch: [row(3, -1), row(4, 0.5)] };
  let isBirchDown = true;
  const acme = await instance({ table: tables.acme });
  const birch = await instance({ table: tables.birch, before: () => isBirchDown && respond(403, {}) });
  const books = { acme: ledgerRoute(), birch: ledgerRoute() };
  const sink = await mockUpstream({ '/acme': books.acme, '/birch': books.birch });
  let now = Date.now();
  const bridge = await startBridge({
    config: {
      connections: { servicenow: { perTenant: true } },
      tenants: {
        acme: configOf('servicenow-table', acme.url),
        birch: configOf('servicenow-table', birch.url),
        cedar: {},
      },
    },
    dataFolder: scratchFolder(),
    scheduleClock: { now: () => now, after: () => () => {} },
  });
  for (const name of ['servicenow-table', 'servicenow-changes']) await bridge.put(name, sourceOf(name));
  const send = post('send', `${sink.url}/\${tenant.id}`, { input: { body: '${item}' }, idempotencyKey: true });
  await bridge.put('sync', {
    schedule: { every: '1h', tenants: 'all' },
    steps: [
      { id: 'changed', type: 'call', workflow: 'servicenow-changes', input: { checkpoint: 'sink', table: 'incident' } },
      foreach('load', '${chunk(changed, 500)}', [send]),
    ],
  });
  async function tick(hours, states) {
    now = start + hours * 3_600_000;
    const { runs } = (await bridge.api('POST', '/api/schedules/sync/run')).json;
    const stateOf = async ({ tenant, runId }) => [tenant, (await bridge.api('GET', `/api/runs/${runId}`)).json.state];
    await eventually(async () => expect(Object.fromEntries(await Promise.all(runs.map(stateOf)))).toEqual(states));
  }
  await tick(0, { acme: 'completed', birch: 'failed' });
  const watermark = (id) => bridge.api('GET', `/api/state/servicenow-changes/sink%2Fincident?tenant=${id}`);
  expect([(await watermark('acme')).status, (await watermark('birch')).status]).toEqual([200, 404]);
  isBirchDown = false;
  await tick(1, { acme: 'completed', birch: 'completed' });
  expect({ acme: books.acme.made.flat(), birch: books.birch.made.flat() }).toEqual(tables);
});
