import { expect, test } from 'vitest';
import { host } from '../../src/access/caller.ts';
import { respond } from '../support/mock-upstream.ts';
import { imported, LIBRARY, register } from './running.ts';
import { choose, importAll, inline, task } from './support.ts';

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
    expect.objectContaining({ ...input, workflowId: reply.runId, reason: expect.stringContaining(reason) }),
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
  expect(calls('/desk')[0].json).toMatchObject({
    reason: expect.stringContaining('timeout'),
    failureStatus: 'TIMED_OUT',
    failureTaskId: 'slow',
  });
});

test('a failure workflow learns which task failed, and in which run', async () => {
  const forkTasks = [[task('idle', 'SIMPLE')], [task('look-up', 'HTTP', { uri: `${LIBRARY}/nothing` })]];
  const tasks = [task('f', 'FORK_JOIN', {}, { forkTasks }), task('j', 'JOIN')];
  const { run, calls } = await imported({ tasks, failureWorkflow: 'tell-desk' });
  const { runId } = await run({ n: 1 });
  expect(calls('/desk')[0].json).toMatchObject({
    failureStatus: 'FAILED',
    failureTaskId: 'look-up',
    failedWorkflow: { workflowId: runId, workflowName: 'w', input: { n: 1 }, failedReferenceTaskNames: ['look-up'] },
  });
});

test.each([
  ['{ "a": 1.50 }', '{ "a": 1.50 }'],
  ['not JSON', 'not JSON'],
  [{ a: ['é'] }, '{"a":["é"]}'],
  [7, '7'],
  [null, ''],
])('an HTTP body of %j is sent as %j', async (body, text) => {
  const tasks = [task('h', 'HTTP', { uri: `${LIBRARY}/desk`, method: 'POST', body: '${workflow.input.body}' })];
  const { run, calls } = await imported({ tasks });
  await run({ body });
  expect(calls('/desk').map((call) => call.text)).toEqual([text]);
  if (text) expect(calls('/desk')[0].headers['content-type']).toBe('application/json');
});

test('inputTemplate fills in null, in a task and in the workflow', async () => {
  const parameters = { a: '${workflow.input.a}', b: null, c: '${workflow.input.c}', d: '${workflow.input.d}' };
  const taskDefinition = { inputTemplate: { a: ['spare'], b: '${workflow.input.c}', c: true, e: 5 } };
  const tasks = [task('s', 'INLINE', { ...parameters, expression: '$' }, { taskDefinition })];
  const { run } = await imported({ tasks, inputTemplate: { d: '${as written}' } });
  expect((await run({ c: false, d: null })).body.result).toEqual({
    a: ['spare'],
    b: false,
    c: false,
    d: '${as written}',
    e: 5,
  });
});

test.each([
  [true, '_again_job_0'],
  [false, '_job_0'],
])("a dynamic fork's tasks have its name in theirs only after another has run: %s", async (first, name) => {
  const fork = (ref) => [
    task(ref, 'FORK_JOIN_DYNAMIC', {
      forkTaskName: 'job',
      forkTaskWorkflow: 'echo',
      forkTaskInputs: '${workflow.input.list}',
    }),
    task(`${ref}_join`, 'JOIN'),
  ];
  const { run } = await imported({
    tasks: [choose('first', '${workflow.input.first}', { true: fork('once') }), ...fork('again')],
  });
  expect(Object.keys((await run({ first, list: [{}] })).body)).toEqual([name]);
});

test('a JOIN leaves out empty outputs, and a WAIT has one', async () => {
  const forkTasks = [[inline('full', '1')], [task('pause', 'WAIT', { duration: '0s' })]];
  const tasks = [task('f', 'FORK_JOIN', {}, { forkTasks }), task('j', 'JOIN', {}, { joinOn: ['full', 'pause'] })];
  const { run } = await imported({ tasks, outputParameters: { joined: '${j.output}', paused: '${pause.output}' } });
  expect((await run({})).body).toEqual({ joined: { full: { result: 1 } }, paused: {} });
});

test.each([
  ['$.list.get(1).get("n")', 2],
  ['if ($.list.size() > 1) { $.get("shelf").size; }', 'large'],
  ['[$.list.isEmpty(), $.shelf.containsKey("size"), $.shelf.keySet().contains("get")]', [false, true, false]],
  ['$.list.add(3); $.list.remove(0); $.shelf.put("n", 1); [$.list, $.shelf]', [[{ n: 2 }, 3], { size: 'large', n: 1 }]],
  ['var seen = []; for (var key in $.list.get(0)) seen.push(key); seen', ['n']],
  ['try { $.list.get(2); } catch (error) { "thrown"; }', 'thrown'],
  ['var own = { equals: () => new Map([[1, 2]]).get(1) }; own.equals()', 2],
])("a script has Java's list and map methods: %s", async (expression, result) => {
  const { run } = await imported({
    tasks: [inline('s', expression, { list: [{ n: 1 }, { n: 2 }], shelf: { size: 'large' } })],
  });
  expect((await run({})).body).toEqual({ result });
});

test('with no outputParameters, the reply after a fork is that of the last task to start', async () => {
  const ending = (...forkTasks) => ({
    tasks: [task('f', 'FORK_JOIN', {}, { forkTasks }), task('j', 'JOIN', {}, { joinOn: ['a', 'b'] })],
  });
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((ref) => inline(ref, `'${ref}'`));
  const replyOf = async (definition) => (await (await imported(definition)).run({})).body;
  expect(await replyOf(ending([a], [b]))).toEqual({ a: { result: 'a' }, b: { result: 'b' } });
  expect(await replyOf(ending([c, a], [b]))).toEqual({ result: 'a' });
  expect(importAll(ending([c, a], [d, b]))[0].notes).toEqual([
    { task: 'j', message: expect.stringContaining('start last') },
  ]);
});
