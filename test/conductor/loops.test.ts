import { describe, expect, test } from 'vitest';
import { respond } from '../support/mock-upstream.ts';
import { imported, LIBRARY } from './running.ts';
import { choose, importAll, inline, repeat, task } from './support.ts';

const set = (ref, values) => task(ref, 'SET_VARIABLE', values);
const forked = (forkTasks, joinOn = []) => [
  task('fork', 'FORK_JOIN', {}, { forkTasks }),
  task('join', 'JOIN', {}, { joinOn }),
];
const outputOf = async (definition, input = {}) => (await (await imported(definition)).run(input)).body;
const loopOutput = async (loop) =>
  (await outputOf({ tasks: [loop], outputParameters: { all: '${shelves.output}' } })).all;
const double = inline('double', '$.n * 2', { n: '${shelves.output.iteration}' });
const upTo = (count) => `$.shelves['iteration'] < ${count}`;

describe('DO_WHILE', () => {
  test.each([
    [{}, ['1', '2', '3']],
    [{ keepLastN: 2 }, ['2', '3']],
  ])('with %j, the output has the passes %j', async (input, kept) => {
    const passes = kept.map((number) => [number, { double: { result: number * 2 } }]);
    expect(await loopOutput(repeat('shelves', upTo(3), [double], input))).toEqual({
      iteration: 3,
      ...Object.fromEntries(passes),
    });
  });

  test.each([
    ['false', 1],
    ['"true"', 1],
    ['3 - $.shelves.iteration', 3],
    ['if ($.double.result < $.most) { true; } else { false; }', 4],
    ['$.latest < 5', 3],
    ['Object.keys($.shelves).length < 3', 2],
    ['$.get("double").get("result") < 3', 2],
  ])('the condition %s gives %d passes', async (condition, passes) => {
    const tasks = [repeat('shelves', condition, [double], { most: 8, latest: '${double.output.result}' })];
    expect(await outputOf({ tasks, outputParameters: { passes: '${shelves.iteration}' } })).toEqual({ passes });
  });

  test("a task's output is that of its latest run, within the loop and after it", async () => {
    const body = [
      inline('sum', '($.before ?? 0) + $.n', { before: '${sum.output.result}', n: '${shelves.output.iteration}' }),
      choose('second', '${shelves.output.iteration}', { 2: [inline('rare', '$.n', { n: '${sum.output.result}' })] }),
      task('tell', 'HTTP', { uri: `${LIBRARY}/desk`, method: 'POST', body: { rare: '${rare.output.result}' } }),
    ];
    const outputParameters = { sum: '${sum.output.result}', rare: '${rare.output}', first: '${shelves.output.1.sum}' };
    const { run, calls } = await imported({ tasks: [repeat('shelves', upTo(4), body)], outputParameters });
    expect((await run({})).body).toEqual({ sum: 10, rare: { result: 3 }, first: { result: 1 } });
    expect(calls('/desk').map((call) => call.json.rare)).toEqual([null, 3, 3, 3]);
  });

  test.each([
    [['a', 'b'], { iteration: 2, last: '1b' }],
    [['a', 'stop', 'c'], { iteration: 2, last: '1stop' }],
    ['alone', { iteration: 1, last: '0alone' }],
    [[], { iteration: 0, last: null }],
  ])('goes through the items %j', async (list, output) => {
    const label = inline('label', '$.text', { text: '${shelves.output.loopIndex}${shelves.output.loopItem}' });
    const tasks = [repeat('shelves', '$.loopItem != "stop"', [label], {}, { items: '${workflow.input.list}' })];
    const outputParameters = { iteration: '${shelves.output.iteration}', last: '${label.output.result}' };
    expect(await outputOf({ tasks, outputParameters }, { list })).toEqual(output);
  });

  test('a JOIN in a loop names its tasks with the number of the pass', async () => {
    const output = await loopOutput(repeat('shelves', upTo(2), forked([[double]], ['double'])));
    expect(output[2]).toEqual({ fork: {}, double: { result: 4 }, join: { double__2: { result: 4 } } });
  });

  test.each([
    [[1, 2, 3], { result: 6 }],
    [[], { iteration: 0 }],
  ])('with no outputParameters, the reply after %j is that of the last task to start', async (_items, reply) => {
    expect(await outputOf({ tasks: [repeat('shelves', '', [double], { _items })] })).toEqual(reply);
  });

  test('a failed task ends the loop and the run', async () => {
    const tasks = [repeat('shelves', 'true', [task('count', 'HTTP', { uri: `${LIBRARY}/count` })])];
    const routes = { '/count': (_, count) => (count < 3 ? {} : respond(404)) };
    const { run, calls } = await imported({ tasks, failureWorkflow: 'tell-desk' }, routes);
    expect((await run({})).status).toBe(422);
    expect([calls('/count').length, calls('/desk')[0].json.failureTaskId]).toEqual([3, 'shelves']);
  });

  test('carries no record of its passes if nothing reads one', () => {
    const tasks = [repeat('shelves', upTo(3), [double])];
    const textFor = (read) => importAll({ tasks, outputParameters: { read } })[0].text;
    expect(textFor('${shelves.output}')).toContain('toObject');
    expect(textFor('${shelves.output.iteration}')).not.toContain('toObject');
  });
});

describe('variables', () => {
  const outputParameters = { all: '${workflow.variables}' };

  test.each([
    ['a', { kept: '${plain}', v: 'a', w: 'a' }],
    ['b', { kept: '${plain}', v: null, w: null }],
    ['c', { kept: '${plain}', v: 0, w: 0 }],
  ])('follow the case %s', async (on, all) => {
    const cases = { a: [set('a', { v: 'a' })], b: [set('b', { v: null })] };
    const tasks = [choose('pick', '${workflow.input.on}', cases), set('copy', { w: '${workflow.variables.v}' })];
    expect(await outputOf({ tasks, variables: { kept: '${plain}', v: 0 }, outputParameters }, { on })).toEqual({ all });
  });

  test('gather what each branch of a fork has set', async () => {
    const branches = [
      [set('left', { a: 1 })],
      [set('right', { b: 2 })],
      [choose('never', 'x', { y: [set('c', { c: 3 })] })],
    ];
    const tasks = [set('first', { a: 0, b: 0, c: 0 }), ...forked(branches)];
    expect(await outputOf({ tasks, outputParameters })).toEqual({ all: { a: 1, b: 2, c: 0 } });
  });

  test('go from pass to pass, into the condition, and out of the loop', async () => {
    const body = [
      inline('less', '$.left - 1', { left: '${workflow.variables.left}' }),
      set('keep', { left: '${less.output.result}' }),
      choose('empty', '${workflow.variables.left}', { 0: [set('stop', { done: '${shelves.output.iteration}' })] }),
    ];
    const tasks = [repeat('shelves', '!$.done', body, { done: '${workflow.variables.done}' })];
    expect(await outputOf({ tasks, variables: { left: 3 }, outputParameters })).toEqual({ all: { left: 0, done: 3 } });
  });

  test.each([
    ['loop', 'before'],
    ['other', 'other'],
  ])('are not touched by a loop that does not run: case %s', async (on, v) => {
    const loop = repeat('shelves', '', [set('inner', { v: 'inner' })], { _items: [] });
    const tasks = [
      set('first', { v: 'before' }),
      choose('pick', on, { loop: [loop], other: [set('o', { v: 'other' })] }),
    ];
    expect(await outputOf({ tasks, outputParameters })).toEqual({ all: { v } });
  });
});
