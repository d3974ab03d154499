import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../src/data/json-text.ts';
import { fixturePath, importAll, readFixture, task } from './support.ts';

const names = readdirSync(fixturePath('')).flatMap((file) => /^(.*)\.conductor\.json$/.exec(file)?.[1] ?? []);
const fixture = (name) => parseJson(readFixture(`${name}.conductor.json`));
const importTasks = (tasks, more = {}) => importAll({ name: 'w', tasks, ...more })[0];
const remark = (ref, part) => ({ task: ref, message: expect.stringContaining(part) });
const worker = (input, more = {}) => task('t', 'SIMPLE', input, more);

test.each(names)('%s converts to its pair', async (name) => {
  const [{ text, refusals }] = importAll(fixture(name));
  expect(refusals).toEqual([]);
  await expect(text).toMatchFileSnapshot(fixturePath(`${name}.bridge.json`));
});

test.each([
  ['JSON_JQ_TRANSFORM', task('t', 'JSON_JQ_TRANSFORM')],
  ['loopCondition', task('t', 'DO_WHILE', { items: [1] }, { loopOver: [task('n', 'NOOP')] })],
  ['optional', task('t', 'DO_WHILE', {}, { optional: true })],
  ['stream()', task('t', 'INLINE', { expression: 'if ($.list) { $.list.stream().count(); }' })],
  ['failedWorkflow has', worker({ v: '${workflow.input.failedWorkflow.tasks}' })],
  ['permissive', worker({}, { permissive: true })],
  ['asyncComplete', worker({}, { asyncComplete: true })],
  ['environment variable', worker({ key: '${API_KEY}' })],
  ['workflow.createTime', worker({ v: '${workflow.createTime}' })],
  ['only its output', worker({ v: '${t.status}' })],
  ['no task has that reference name', worker({ v: '${nobody.output.v}' })],
  ['within another', worker({ v: '${workflow.input.${workflow.input.key}}' })],
  ['not a path', worker({ v: '${workflow.input.list.sum()}' })],
  ['whole input value', worker({ v: 'ids: ${workflow.input.list[*].id}' })],
  ['origin', task('t', 'HTTP', { uri: '${workflow.input.url}' })],
  ['{id}', task('t', 'HTTP', { uri: 'https://a.example/{id}' })],
  ['run time', task('t', 'SUB_WORKFLOW', {}, { subWorkflowParam: { name: '${workflow.input.name}' } })],
  ['run time', task('t', 'INLINE', { expression: '${workflow.input.code}' })],
  ['python', task('t', 'INLINE', { evaluatorType: 'python', expression: '1' })],
  ['Java', task('t', 'LAMBDA', { scriptExpression: 'return java.util.UUID.randomUUID();' })],
  ['cannot be parsed', task('t', 'LAMBDA', { scriptExpression: '}); (function () {' })],
  ['both', task('t', 'WAIT', { duration: '1s', until: '2030-01-01' })],
  ['must read like', task('t', 'WAIT', { until: '2030-01-01 09:00 IST' })],
  ['must read like', task('t', 'WAIT', { duration: '5ms' })],
  ['sqs:', task('t', 'EVENT', {}, { sink: 'conductor' })],
  ['cache-refresh', task('t', 'CACHE_TASK', { 'cache-key': 'k', 'cache-refresh': { hours: 1 } })],
  ['JOIN', task('t', 'FORK_JOIN')],
  ['"intern"', task('t', 'VALUE_MAPPER', { sources: { a: 1 }, functions: [{ source: 'a', funcName: 'intern' }] })],
])('a refusal names the task and %s', (reason, refused) => {
  expect(importTasks([refused])).toMatchObject({ text: undefined, refusals: [remark('t', reason)] });
});

test("a branch that reads its sibling's output is refused", () => {
  const forkTasks = [[task('a', 'NOOP')], [worker({ v: '${a.output.v}' })]];
  expect(importTasks([task('f', 'FORK_JOIN', {}, { forkTasks }), task('j', 'JOIN')]).refusals).toEqual([
    remark('t', 'fork'),
  ]);
});

const setting = (ref, values) => task(ref, 'SET_VARIABLE', values);
const forking = (ref) => [task(ref, 'FORK_JOIN_DYNAMIC', { forkTaskInputs: [1] }), task(`${ref}_join`, 'JOIN')];

test.each([
  ['two writes of a variable', [setting('a', { v: 1 })], [setting('t', { v: 2 })]],
  ['a read and a write', [task('a', 'SIMPLE', { all: '${workflow.variables}' })], [setting('t', { v: 2 })]],
  ['two dynamic forks', forking('a'), forking('t')],
])('a race between branches is refused: %s', (_, ...forkTasks) => {
  const { refusals } = importTasks([task('f', 'FORK_JOIN', {}, { forkTasks }), task('j', 'JOIN')]);
  expect(refusals).toContainEqual(remark('t', 'at the same time'));
});

test('a DO_WHILE within another is refused', () => {
  const loop = (ref, inner) => task(ref, 'DO_WHILE', {}, { loopCondition: 'false', loopOver: [inner] });
  expect(importTasks([loop('outer', loop('t', task('n', 'NOOP')))]).refusals).toEqual([remark('t', 'within another')]);
});

test("a taskDefinition with no retryCount has Conductor's three retries, a minute apart", () => {
  const read = task('r', 'HTTP', { uri: 'https://a.example' }, { taskDefinition: { name: 'r' } });
  const { text, notes } = importTasks([read, worker({}, { taskDefinition: { name: 't' } })]);
  expect(JSON.parse(text).steps[0].retry).toMatchObject({ attempts: 4, delay: '1m' });
  expect(notes).toContainEqual(remark('t', 'it was 3'));
});

test('every refusal is reported at once', () => {
  const decision = task(
    'd',
    'SWITCH',
    {},
    { evaluatorType: 'python', expression: '1', defaultCase: [task('h', 'DYNAMIC')] },
  );
  const { refusals } = importTasks([decision, worker({ v: '${h.output}' }), task('t', 'NOOP')], {
    failureWorkflow: '$workflow.input.f',
  });
  expect(refusals).toEqual([
    remark(undefined, 'failureWorkflow'),
    remark('d', 'python'),
    remark('h', 'DYNAMIC'),
    remark('t', 'same reference name'),
  ]);
});

test('what is dropped gets a note, and what is only an empty default does not', () => {
  const post = task(
    'p',
    'HTTP',
    { uri: 'https://a.example', method: 'POST', extra: 1 },
    { retryCount: 2, joinOn: [], cacheConfig: { key: 'k' } },
  );
  const child = task('c', 'SUB_WORKFLOW', {}, { subWorkflowParam: { name: 'child', version: 2 }, startDelay: 0 });
  expect(importTasks([post, child], { rateLimitConfig: { concurrentExecLimit: 1 }, variables: {} }).notes).toEqual([
    remark('p', 'extra'),
    remark('p', 'retryCount'),
    remark('p', 'cacheConfig'),
    remark('c', 'version pin'),
    remark(undefined, 'rateLimitConfig'),
  ]);
});

test('any reference name becomes an id of its own', () => {
  const { text } = importTasks(['a-b', 'a_b', 'context', '1st', 'loop'].map((ref) => task(ref, 'NOOP')));
  expect(JSON.parse(text).steps.map(({ id }) => id)).toEqual(['a_b', 'a_b_2', 'context_task', 'task_1st', 'loop_task']);
});

test('of several versions, the highest is taken', () => {
  const version = (number) => ({ name: 'w', version: number, tasks: [task(`v${number}`, 'NOOP')] });
  expect(importAll([version(1), version(3), version(2)])).toMatchObject([
    { text: expect.stringContaining('v3'), notes: [remark(undefined, 'version 3')] },
  ]);
});

test('a damaged definition gives a result or a refusal, never a crash', () => {
  const places = (value) =>
    typeof value === 'object' && value !== null
      ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
      : [];
  const text = fc.string({
    unit: fc.constantFrom(..."${ } $ . [ ] * ' ? workflow input output count 0 __proto__ \n".split(' ')),
  });
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    text,
    fc.constantFrom('JOIN', 'HTTP', 'SWITCH', 'FORK_JOIN', [[]], [{ toString: 1 }]),
  );
  const property = fc.property(
    fc.constantFrom(...names),
    fc.array(fc.tuple(fc.nat(), junk), { minLength: 1, maxLength: 3 }),
    (name, edits) => {
      const definition = fixture(name);
      for (const [choice, value] of edits) {
        const all = places(definition);
        const [holder, key] = all[choice % all.length];
        holder[key] = structuredClone(value);
      }
      const [result] = importAll(definition);
      return (result.text === undefined) === result.refusals.length > 0;
    },
  );
  fc.assert(property, { seed: 7, numRuns: 600 });
});
