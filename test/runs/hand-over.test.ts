import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { defineFunction, defineStep, host } from '../../src/index.ts';
import { openStore } from '../../src/store/open-store.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { foreach, get, post, transform } from '../support/steps.ts';
import { lastingBridge, later, ledgerRoute, sends } from './support.ts';

/** Starts a background run, and gives it once it hangs in the first call of `/gap`. */
async function cutOff(stepsFor, options, routes) {
  const upstream = await mockUpstream({ '*': {}, '/gap': (_, count) => (count === 1 ? hang() : {}), ...routes });
  const bridge = await lastingBridge(options);
  const at = (path) => upstream.url + path;
  const { runId } = (await bridge.run(await stepsFor(at, get('gap', at('/gap')), bridge), {}, later)).json;
  await eventually(() => expect(upstream.paths()).toContain('/gap'));
  const bodies = (path) => upstream.calls.filter((call) => call.path === path).map(({ json }) => json);
  return { upstream, bridge, runId, bodies };
}

test('a run goes on with the values, script results, cached values and versions that it had', async () => {
  const { bridge, runId, bodies } = await cutOff(async (at, gap, first) => {
    await first.put('child', [transform('version', 1)]);
    const seen = ['${values}', '${script}', '${cached}', '${child}'];
    return [
      transform('values', ['${uuid()}', '${now()}', '${[1, 2].map(n, uuid())}']),
      { id: 'script', type: 'script', code: 'data = Math.random()' },
      { id: 'put', type: 'cache', action: 'put', key: 'k', value: '${uuid()}' },
      { id: 'cached', type: 'cache', action: 'get', key: 'k' },
      { id: 'child', type: 'call', workflow: 'child' },
      post('before', at('/seen'), sends(seen)),
      gap,
      post('after', at('/seen'), sends(seen)),
    ];
  });
  await bridge.put('child', [transform('version', 2)]);
  await bridge.api('DELETE', '/api/workflows/w');
  await (await bridge.restart()).reaches(runId, 'completed');
  const [before, after, ...others] = bodies('/seen');
  expect([after, before[2].length, others]).toEqual([before, 36, []]);
});

test('a run that no longer fits its journal is interrupted, and sends nothing', async () => {
  const fee = (amount) => [defineFunction({ name: 'fee', summary: 'The fee.', parameters: [], call: () => amount })];
  const { upstream, bridge, runId } = await cutOff(
    (at, gap) => [
      post('debit', at('/debit'), sends('${fee()}')),
      gap,
      post('credit', at('/credit'), sends('${fee()}')),
    ],
    { extensions: fee(1) },
  );
  const second = await bridge.restart({ extensions: fee(2) });
  expect(await second.reaches(runId, 'interrupted')).toMatchObject({ attention: true, written: ['debit'] });
  expect(upstream.paths()).toEqual(['/debit', '/gap']);
  const third = await second.restart({ extensions: fee(1) });
  await third.act(runId, 'rerun');
  await third.reaches(runId, 'completed');
  expect(upstream.paths()).toEqual(['/debit', '/gap', '/gap', '/credit']);
});

test("a plugin's write is not made again, and its output is the one that it gave", async () => {
  let writes = 0;
  const counter = defineStep({
    type: 'counter',
    summary: 'Counts.',
    fields: {},
    compile: () => ({ writes: true, run: async (step) => [await step.write(async () => ++writes), Math.random()] }),
  });
  const { bridge, runId, bodies } = await cutOff(
    (at, gap) => [
      { id: 'n', type: 'counter' },
      post('a', at('/seen'), sends('${n}')),
      gap,
      post('b', at('/seen'), sends('${n}')),
    ],
    { extensions: [counter] },
  );
  await (await bridge.restart()).reaches(runId, 'completed');
  expect([writes, bodies('/seen')[1]]).toEqual([1, bodies('/seen')[0]]);
});

test('a secret is not stored even in a value, and may be rotated while a run is cut off', async () => {
  const config = (token) => ({ config: { secrets: { token } } });
  const { bridge, runId, bodies } = await cutOff(
    (at, gap) => [
      foreach(
        'each',
        [1],
        [post('a', at('/seen'), sends('${secrets.token}')), transform('copy', 'is ${secrets.token}')],
      ),
      post('b', at('/seen'), sends('${secrets.token}')),
      gap,
      post('c', at('/seen'), sends('${each[0]}')),
    ],
    config('the old token'),
  );
  await bridge.close();
  expect(readFileSync(join(bridge.dataFolder, 'store.sqlite'), 'latin1')).not.toContain('the old token');
  await (await bridge.restart(config('the new token'))).reaches(runId, 'completed');
  expect(bodies('/seen')).toEqual(['the old token', 'the old token', 'is the new token']);
});

test.each([
  ['in mid-work is interrupted', (gap) => [gap], 'interrupted'],
  ['while it only waited goes on', () => [{ id: 'pause', type: 'wait', duration: '700ms' }], 'completed'],
])('past runs.resumeWithin, a run that was cut off %s', async (_, middle, state) => {
  const upstream = await mockUpstream({ '*': {}, '/gap': hang });
  const at = (path) => upstream.url + path;
  const bridge = await lastingBridge({ config: { runs: { resumeWithin: '50ms' } } });
  const { runId } = (
    await bridge.run(
      [post('debit', at('/debit')), ...middle(get('gap', at('/gap'))), post('credit', at('/credit'))],
      {},
      later,
    )
  ).json;
  await eventually(async () => expect((await bridge.get(runId)).steps).toHaveLength(2));
  await bridge.close();
  await sleep(100);
  await (await bridge.restart()).reaches(runId, state);
  expect(upstream.paths().includes('/credit')).toBe(state === 'completed');
});

const pages = ({ query }) => ({
  rows: query.after >= 30 ? [] : [Number(query.after ?? 0)],
  next: query.after >= 30 ? null : Number(query.after ?? 0) + 1,
});
const script = 'data = response.body.rows; nextLinks = response.body.next ? [{ after: response.body.next }] : null';

test.each([
  [
    'cursor',
    (list, perBatch) => [
      {
        ...list,
        paginate: { type: 'cursor', param: 'after', items: '${response.body.rows}', next: '${response.body.next}' },
        perBatch,
      },
    ],
  ],
  [
    'offset',
    (list, perBatch) => [
      { ...list, paginate: { type: 'offset', param: 'after', items: '${response.body.rows}' }, perBatch },
    ],
  ],
  [
    'link',
    (list, perBatch) => [
      {
        ...list,
        paginate: {
          type: 'link',
          items: '${response.body.rows}',
          next: "${response.body.next == null ? '' : '?after=' + string(response.body.next)}",
        },
        perBatch,
      },
    ],
  ],
  ['script', (list, perBatch) => [list, { id: 'copy', type: 'script', code: script, perBatch }]],
])('a copy by %s keeps a journal that does not grow, and goes on from its checkpoint', async (_, stepsFor) => {
  const sink = ledgerRoute();
  const { upstream, bridge, runId } = await cutOff(
    (at, gap) =>
      stepsFor(get('list', at('/list')), [
        post('save', at('/sink'), sends('${batch}')),
        { ...gap, when: '${batch[0] == 20}' },
      ]),
    undefined,
    { '/list': pages, '/sink': sink },
  );
  await bridge.close();
  const store = await openStore({
    dataFolder: bridge.dataFolder,
    config: bridge.service.config,
    log: bridge.service.log,
  });
  expect((await store.runs.read(runId)).journal.length).toBeLessThan(8);
  await store.close();
  const run = await (await bridge.restart()).reaches(runId, 'completed');
  expect([sink.made.flat(), run.reply.body, run.written]).toEqual([
    [...Array(30).keys()],
    { batches: 30, items: 30 },
    ['save'],
  ]);
  expect(upstream.paths().filter((path) => path === '/list')).toHaveLength(31);
});

test('a caller who waits has runs.drainFor, is then told that the run goes on, and can read its reply', async () => {
  const upstream = await mockUpstream({ '*': { done: true }, '/gap': (_, count) => (count === 1 ? hang() : {}) });
  const caller = { name: 'app', key: 'caller-key-0123456789abcdef', role: 'caller' };
  const bridge = await lastingBridge({ config: { runs: { drainFor: '50ms' }, auth: { keys: [caller] } } });
  await bridge.put('w', [
    post('debit', `${upstream.url}/debit`),
    get('gap', `${upstream.url}/gap`),
    post('credit', `${upstream.url}/credit`),
  ]);
  const pending = bridge.execute('w', {}, { key: caller.key });
  await eventually(() => expect(upstream.calls).toHaveLength(2));
  const second = await bridge.restart();
  const { status, headers, json } = await pending;
  expect([status, json.code, json.written, headers['retry-after']]).toEqual([
    504,
    'run_continues',
    ['debit'],
    undefined,
  ]);
  await second.reaches(json.runId, 'completed');
  expect((await second.api('GET', headers.location, { key: caller.key })).json.reply.body).toEqual({ done: true });
});

test('only a run that can write more than once touches the store', async () => {
  const upstream = await mockUpstream({ '*': {} });
  const bridge = await lastingBridge();
  const write = (id) => post(id, upstream.url);
  const call = (workflow) => ({ id: workflow, type: 'call', workflow });
  await bridge.put('reads', [get('a', upstream.url)]);
  await bridge.put('writes', [write('a')]);
  const light = [
    [call('reads'), write('a')],
    [{ id: 'pick', type: 'switch', cases: [{ when: true, children: [write('a')] }], default: [write('b')] }],
    { durable: false, steps: [write('a'), write('b')] },
  ];
  for (const definition of light) expect((await bridge.run(definition)).status).toBe(200);
  expect(readdirSync(bridge.dataFolder)).not.toContain('store.sqlite');
  for (const definition of [
    [call('writes'), write('a')],
    [foreach('each', [1], [write('a')])],
    [{ ...write('a'), compensate: write('b') }],
  ]) {
    const id = (await bridge.run(definition)).headers['bridge-run-id'];
    expect((await bridge.service.runs.get(host, id)).attempt).toBe(1);
  }
});

test('after runs.drainFor, a stop leaves a keyed write that hangs to the next instance', async () => {
  const { upstream, bridge, runId } = await cutOff((at) => [post('pay', at('/gap'), { idempotencyKey: true })], {
    config: { runs: { drainFor: '50ms' } },
  });
  await (await bridge.restart()).reaches(runId, 'completed');
  const keys = upstream.calls.map(({ headers }) => headers['idempotency-key']);
  expect(keys).toEqual([expect.any(String), keys[0]]);
});
