import { expect, test } from 'vitest';
import { lastingBridge, later, sends } from '../runs/support.ts';
import { cli } from '../support/cli.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { foreach, get, post, transform } from '../support/steps.ts';

const config = { vars: { region: 'eu', staff: ['admin'] } };
const findingsOf = async (bridge, body) =>
  (await bridge.api('POST', '/api/check', { body })).json.findings.map(({ message }) => message);

test('vars can be read in steps and before the run, and a misspelt one is a finding', async () => {
  const bridge = await startBridge({ config });
  const steps = [transform('a', ['${vars.region}', '${vars}'])];
  expect((await bridge.run({ allow: '${caller.name in vars.staff}', steps })).json).toEqual(['eu', config.vars]);
  expect((await bridge.run({ allow: '${context.region == vars.region}', steps }, { region: 'us' })).status).toBe(403);
  expect(await findingsOf(bridge, { steps: [transform('a', '${vars.regoin}')] })).toEqual([
    expect.stringContaining('Did you mean "region"?'),
  ]);
  expect(await findingsOf(bridge, { idempotencyKey: '${vars.region}', steps })).toEqual([
    expect.stringContaining('must come from its request'),
  ]);
});

test('a step or a loop item named vars keeps the name', async () => {
  const bridge = await startBridge({ config });
  const own = [transform('vars', { region: 'mine', other: 1 }), transform('a', ['${vars.region}', '${vars.other}'])];
  expect((await bridge.run(own)).json).toEqual(['mine', 1]);
  expect((await bridge.run([foreach('each', [{ n: 1 }], [transform('a', '${vars.n}')], { as: 'vars' })])).json).toEqual(
    [1],
  );
  expect(await findingsOf(bridge, { allow: '${vars.region == "eu"}', steps: own })).not.toEqual([]);
});

test('a run keeps the vars that it began with through a restart', async () => {
  const upstream = await mockUpstream({ '/seen': {}, '/gap': (_, count) => (count === 1 ? hang() : {}) });
  const bridge = await lastingBridge({ config });
  const tell = (id) => post(id, `${upstream.url}/seen`, sends('${vars.region}'));
  const { runId } = (await bridge.run([tell('a'), get('gap', `${upstream.url}/gap`), tell('b')], {}, later)).json;
  await eventually(() => expect(upstream.paths()).toContain('/gap'));
  const second = await bridge.restart({ config: { vars: { region: 'us' } } });
  await second.reaches(runId, 'completed');
  await second.execute('w');
  const seen = upstream.calls.filter(({ path }) => path === '/seen').map(({ json }) => json);
  expect(seen).toEqual(['eu', 'eu', 'us', 'us']);
});

test('x- keys hold anchors, and tests and recorded test runs have vars and forwarded headers', async () => {
  const source = `x-query: &query { region: "\${vars.region}", staff: "\${vars.staff}" }
x-note: "\${not a value"
steps: [{ id: a, type: http, target: { connection: shop, url: /a }, input: { query: *query } }]`;
  const connections = { shop: { baseUrl: 'https://shop.test', forwardHeaders: ['X-Team'] } };
  const bridge = await startBridge({ config: { ...config, connections } });
  const request = { headers: { 'x-team': 'red' } };
  const body = { source, request, upstreams: [{ request: { url: '/a' } }] };
  const { testFile } = (await bridge.api('POST', '/api/test-runs', { body })).json;
  const written = `x-request: &request ${JSON.stringify(request)}
vars: { staff: nobody }
cases:
  - name: a
    request: *request
    upstreams: [{ request: { url: /a, query: { region: eu, staff: nobody }, headers: { X-Team: red } } }]`;
  const results = await Promise.all(
    [
      { 'w.test.yaml': testFile },
      { 'w.test.yaml': written, 'bridge.yaml': JSON.stringify({ ...config, connections }) },
    ].map((files) => cli(['test', '.'], { cwd: scratchFolder({ 'w.yaml': source, ...files }) })),
  );
  expect(results.map(({ stdout }) => stdout)).toEqual(Array(2).fill(expect.stringContaining('1 passed, 0 failed.')));
});
