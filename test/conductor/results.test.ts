import { expect, onTestFinished, test } from 'vitest';
import { host } from '../../src/access/caller.ts';
import { parseConfig } from '../../src/config/load.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { createService } from '../../src/service/create-service.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { importAll, readFixture, task } from './support.ts';

/** Imports a fixture and registers it, beside the workflows that the fixtures name. */
async function register(name, routes = {}, written = readFixture(`${name}.conductor.json`)) {
  const upstream = await mockUpstream({ '/desk': {}, ...routes });
  const service = await createService({ config: parseConfig({}) });
  onTestFinished(() => service.close());
  const source = written.replaceAll('https://library.example.com', upstream.url);
  const tell = {
    id: 'tell',
    type: 'http',
    target: { url: `${upstream.url}/desk`, method: 'POST' },
    input: { body: '${context}' },
  };
  await service.workflows.save(host, 'tell-desk', JSON.stringify({ steps: [tell] }));
  await service.workflows.save(
    host,
    'echo',
    importAll({ tasks: [{ taskReferenceName: 'n', type: 'NOOP' }], outputParameters: { got: '${workflow.input}' } })[0]
      .text,
  );
  await service.workflows.save(host, name, importAll(JSON.parse(source))[0].text);
  return {
    service,
    calls: (path) => upstream.calls.filter((call) => call.path === path),
    async run(input, headers = {}) {
      const request = jsonRequest(input);
      Object.assign(request.headers, headers);
      const reply = await service.execution.execute({ caller: host, name, request });
      await service.backgroundIdle();
      return { status: reply.status, body: JSON.parse(String(reply.body)), runId: reply.headers['bridge-run-id'] };
    },
  };
}

test('HTTP tasks: substitution, retries, an optional task and outputs', async () => {
  const member = { id: 7, name: 'Ada', books: [{ title: 'A', late: true }, { title: 'B' }] };
  const { run, calls } = await register('lend-book', {
    '/members/m%2F1': (_, count) => (count === 1 ? respond(500) : respond(200, member, { etag: '"v1"' })),
    '/fines': respond(503),
    '/loans': respond(201, {}),
  });
  const { body } = await run({ 'member-id': 'm/1', isbn: 978 }, { note: 'a header is not input' });
  expect(body).toEqual({ status: 201, held: 2, overdue: ['A'], fines: null, by: 'lend-book' });
  expect(calls('/members/m%2F1').map((call) => call.query)).toEqual([{ branch: 'null' }, { branch: 'null' }]);
  const [loan] = calls('/loans');
  expect(loan.json).toEqual({ member: 7, isbn: 978, days: 14, note: null, slip: '${due} for Ada', path: '$.kept' });
  expect([loan.headers['if-match'], loan.headers['x-desk'], loan.headers.accept]).toEqual([
    '"v1"',
    undefined,
    'application/json',
  ]);
});

test.each([
  ['a number matches as text', { floor: 1, kind: 'novel' }, 200, { result: ['novel', null] }],
  ["DECISION's empty case runs the default", { floor: 2, kind: 'novel' }, 200, { result: ['novel', 'stacks 2'] }],
  ["SWITCH's empty case runs nothing", { kind: 'map' }, 200, { evaluationResult: ['map'], selectedCase: 'map' }],
  ['a missing value matches null, and TERMINATE gives the output', { floor: 3 }, 200, { ask: 'stacks 3' }],
  ['no case and no default', { kind: 'rare', year: 1950 }, 200, { evaluationResult: ['new'], selectedCase: 'new' }],
  [
    'STATUS_TASK',
    { kind: 'rare', year: 1850 },
    422,
    expect.objectContaining({ detail: 'From 1850, so it stays in the vault' }),
  ],
])('decisions: %s', async (_, input, status, body) => {
  const { run } = await register('choose-shelf');
  expect(await run(input)).toEqual({ status, body, runId: expect.any(String) });
});

test('forks and sub-workflows', async () => {
  const { run } = await register('stock-take', {
    '/count': respond(200, '{"n": 21}', { 'content-type': 'text/html' }),
    '/vans/1': respond(204),
    '/vans/2': respond(200, '<van>é</van>', { 'content-type': 'text/xml' }),
  });
  const rooms = { _room_0: { got: { name: 'east', __index: 0 } }, _room_1: { got: { input: 'west', __index: 1 } } };
  expect((await run({ rooms: [{ name: 'east' }, 'west'] })).body).toEqual({
    got: { total: 42, rooms, van: '<van>é</van>' },
  });
});

test('failureWorkflow does not start after a success', async () => {
  const { run, calls } = await register('charge-fine', { '/charges': {} });
  expect((await run({ loan: { days: 3 } })).body).toEqual({ charged: 6 });
  expect(calls('/charges')).toMatchObject([{ text: 'fine of 6', headers: { 'content-type': 'text/plain' } }]);
  expect(calls('/desk')).toEqual([]);
});

test.each([
  ['an uncertain write', { loan: { days: 3 } }, 'may have taken effect', { code: 'workflow_failed' }],
  ['TERMINATE', { loan: { days: 60 } }, 'Ask a librarian', { output: 120 }],
  ["a script's error", { other: 1 }, 'script of amount', { code: 'workflow_failed' }],
])('failureWorkflow starts once after %s, and the run still fails', async (_, input, reason, body) => {
  const { run, calls } = await register('charge-fine', { '/charges': respond(500) });
  const reply = await run(input);
  expect(reply).toMatchObject({ status: 422, body });
  expect(calls('/desk').map((call) => call.json)).toEqual([
    { ...input, workflowId: reply.runId, reason: expect.stringContaining(reason) },
  ]);
});

test.each([
  [
    { section: 1, mark: 'a', state: 'out' },
    { section: 'FICTION/a', mark: 'a', 'copy-state': 0 },
  ],
  [
    { section: 'x', mark: 2, state: 'in' },
    { section: 'OTHER/2', mark: 2, 'copy-state': 'in' },
  ],
  [{}, { section: 'UNSORTED/null', mark: null, 'copy-state': null }],
])('VALUE_MAPPER and CACHE_TASK: %j', async (input, output) => {
  const { run } = await register('catalogue-code');
  expect((await run(input)).body).toEqual(output);
});

test.each([
  [{ price: 9.5 }, { workflowId: expect.any(String) }, [{ price: 9.5 }]],
  [{ price: '' }, {}, []],
])("a worker's output %j decides a conditional start", async (output, body, told) => {
  const { service, run, calls } = await register('order-copy');
  const reply = run({ isbn: '978' });
  const [{ id, input }] = await service.tasks.poll(host, { name: 'get_quote', count: 1, timeout: 20_000 });
  expect(input).toEqual({ currency: 'EUR', isbn: '978' });
  await service.tasks.update(host, id, { state: 'completed', output });
  expect((await reply).body).toEqual(body);
  expect(calls('/desk').map((call) => call.json)).toEqual(told);
});

test('an optional write or sub-workflow may fail', async () => {
  const tasks = [
    task('write', 'HTTP', { uri: 'https://library.example.com/down', method: 'POST', body: {} }, { optional: true }),
    task('child', 'SUB_WORKFLOW', {}, { subWorkflowParam: { name: 'tell-desk' }, optional: true }),
    task('after', 'INLINE', { write: '${write.output}', child: '${child.output}', expression: '[$.write, $.child]' }),
  ];
  const { run } = await register('w', { '/down': respond(500), '/desk': respond(409) }, JSON.stringify({ tasks }));
  expect(await run({})).toMatchObject({ status: 200, body: { result: [{}, {}] } });
});

test('a script may set `result` without declaring it', async () => {
  const tasks = [task('l', 'LAMBDA', { n: 2, scriptExpression: 'result = { twice: $.n * 2 }; return result;' })];
  const { run } = await register('w', {}, JSON.stringify({ tasks }));
  expect((await run({})).body).toEqual({ result: { twice: 4 } });
});

test('concat joins numbers as text', async () => {
  const functions = [{ source: 'code', funcName: 'concat', funcArgs: ['${workflow.input.b}'] }];
  const tasks = [task('m', 'VALUE_MAPPER', { sources: { code: '${workflow.input.a}' }, functions })];
  const { run } = await register('w', {}, JSON.stringify({ tasks }));
  expect((await run({ a: 2, b: 3 })).body).toEqual({ code: '23' });
});

test('a CACHE_TASK whose value is missing reads', async () => {
  const tasks = [task('c', 'CACHE_TASK', { 'cache-key': 'k', 'cache-value': '${workflow.input.v}' })];
  const { run } = await register('w', {}, JSON.stringify({ tasks }));
  await run({ v: { kept: true } });
  expect((await run({})).body).toEqual({ kept: true });
});

test('a timeout starts failureWorkflow', async () => {
  const definition = {
    tasks: [task('slow', 'SIMPLE')],
    failureWorkflow: 'tell-desk',
    timeoutSeconds: 1,
    timeoutPolicy: 'TIME_OUT_WF',
  };
  const { run, calls } = await register('w', {}, JSON.stringify(definition));
  expect((await run({})).status).toBe(422);
  expect(calls('/desk')[0].json.reason).toContain('timeout');
});
