import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defineStep, field } from '../../src/index.ts';
import { packageFile } from '../../src/package-files.ts';
import { cli } from '../support/cli.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startBridge } from '../support/server.ts';
import { fail, get } from '../support/steps.ts';

const PLUGIN = `
import { appendFile } from 'node:fs/promises';
import { defineStep, field } from 'api-bridge-engine';
const kind = (type, compile) => defineStep({ type, summary: type, fields: { entry: field.value() }, compile });
const write = (step) => step.write(() => appendFile('books', 'x')).then(() => 'real');
export const book = kind('book', () => ({ writes: true, run: write }));
export const undeclared = kind('undeclared', () => ({ run: write }));
export const echo = kind('echo', ({ entry }) => ({ run: (step) => entry.evaluate(step) }));
`;

/** Runs a test file, or one case, and checks that the plugin wrote nothing. */
async function runTests(workflow, tests) {
  const cwd = scratchFolder({
    'bridge.yaml': 'plugins: [./plugin.mjs]',
    'plugin.mjs': PLUGIN,
    'w.json': JSON.stringify(Array.isArray(workflow) ? { steps: workflow } : workflow),
    'w.test.yaml':
      typeof tests === 'string' ? tests : JSON.stringify({ cases: tests.map((each) => ({ name: 'case', ...each })) }),
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(packageFile(''), join(cwd, 'node_modules/api-bridge-engine'));
  const { stdout, stderr } = await cli(['test', 'w.test.yaml'], { cwd });
  expect(existsSync(join(cwd, 'books'))).toBe(false);
  return stdout + stderr;
}

const step = (id, type, more) => ({ id, type, entry: { n: '${1 + 1}' }, ...more });

test.each(['book', 'undeclared'])(
  'a write by the step type "%s" fails a case that does not give its output',
  async (type) => {
    const output = await runTests([step('pay', type, { optional: true })], [{}]);
    expect(output).toMatch(/The plugin step "pay" writes.*0 passed, 1 failed/s);
  },
);

test("a case gives a plugin step's output, and checks its fields", async () => {
  const plugins = [{ step: 'pay', fields: { entry: { n: 2 } }, output: 'canned' }];
  const workflow = { steps: [step('pay', 'book'), step('look', 'echo')], response: { body: ['${pay}', '${look}'] } };
  const output = await runTests(workflow, [
    { plugins, expect: { body: ['canned', { n: 2 }] } },
    { plugins: [...plugins, { step: 'look', output: 7 }], expect: { body: ['canned', 7] } },
    {
      plugins: [{ step: 'pay', error: 'uncertain' }],
      expect: { problem: { code: 'plugin_error', uncertain: ['pay'] } },
    },
    { plugins: [{ step: 'pay', fields: { entry: { n: 3 } } }] },
  ]);
  expect(output).toMatch(/matches nothing under plugins.*3 passed, 1 failed/s);
});

test('a canned write is compensated', async () => {
  const steps = [step('pay', 'book', { compensate: step('refund', 'book') }), fail('no')];
  const plugins = [{ step: 'pay' }, { step: 'refund' }];
  expect(await runTests(steps, [{ plugins, expect: { status: 422 } }])).toContain('1 passed, 0 failed');
});

test("a case is subject to the workflow's allow", async () => {
  const workflow = { allow: "${caller.claims.team == 'pay'}", steps: [step('a', 'echo')] };
  const cases = [{ caller: { claims: { team: 'pay' } } }, { expect: { status: 403, problem: { code: 'forbidden' } } }];
  expect(await runTests(workflow, cases)).toContain('2 passed, 0 failed');
});

const kind = (type, compile) => defineStep({ type, summary: type, fields: { entry: field.value() }, compile });

test('a canned test run makes no write, and a real one is recorded so that it replays', async () => {
  let made = 0;
  const book = kind('book', () => ({
    writes: true,
    run: (context) => context.write(async () => ({ receipt: ++made })),
  }));
  const { api } = await startBridge({ extensions: [book] });
  const steps = [step('pay', 'book')];
  const testRun = async (more) =>
    (await api('POST', '/api/test-runs', { body: { source: JSON.stringify({ steps }), ...more } })).json;
  expect((await testRun({ upstreams: [] })).reply.body).toContain('Give its output');
  expect([(await testRun({ plugins: [{ step: 'pay', output: 5 }] })).reply.body, made]).toEqual(['5', 0]);
  const { reply, testFile } = await testRun();
  expect(reply.body).toBe('{"receipt":1}');
  expect(await runTests(steps, testFile)).toContain('1 passed, 0 failed');
});

test("a plugin's step gets a plain number wherever a double holds it", async () => {
  const types = kind('types', ({ entry }) => ({
    run: (context) => [...entry.evaluate(context), entry.items[0].evaluate(context)].map((each) => typeof each),
  }));
  const up = await mockUpstream({
    '*': respond(200, '[10.50,9007199254740993]', { 'content-type': 'application/json' }),
  });
  const { run } = await startBridge({ extensions: [types] });
  const steps = [get('a', up.url), { id: 'b', type: 'types', entry: ['${context.total}', '${a[1]}'] }];
  const reply = await run(steps, '{"total":10.50}', { headers: { 'content-type': 'application/json' } });
  expect(reply.json).toEqual(['number', 'object', 'number']);
});
