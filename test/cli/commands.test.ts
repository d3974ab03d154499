import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI_ADMIN_KEY, cli, serveProcess } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';
import { get, latch, post, transform } from '../support/steps.ts';

const definition = (...steps) => JSON.stringify({ steps });

test.each([[[]], [['serve', '--port', 'x']], [['run']], [['run', 'a.yaml', '--input', '{']], [['chek']]])(
  'wrong usage exits 2: %j',
  async (args) => {
    expect(await cli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(/help|Usage/) });
  },
);

test.each([
  ['check . --config a.yaml -c b.yaml', '--config'],
  ['run a.yaml --input=1 --input=2', '--input'],
  ['copy-store --data a --data b', '--data'],
  ['import conductor a.json -o a -o b', '--out'],
])('a second value for an option is wrong usage: %s', async (line, option) => {
  const { code, stderr } = await cli(line.split(' '));
  expect([code, stderr]).toEqual([2, expect.stringMatching(`${option} .* more than once`)]);
});

describe('check', () => {
  test('shows each finding in its line, across files, with no credentials at hand', async () => {
    const cwd = scratchFolder({
      'bridge.yaml': 'connections: { shop: { baseUrl: "${env.UNSET}" } }',
      'a.yaml': 'route: GET /a/{id}\nsteps:\n  - { id: a, type: http, target: { connection: shop } }',
      'b.yaml': Buffer.from('\uFEFFroute: GET /a/{key}\r\nsteps:\r\n  - id: a\r\n    type: htpp\r\n', 'utf16le'),
    });
    const { code, stdout } = await cli(['check', '.'], { cwd });
    expect(code).toBe(1);
    expect(stdout).toContain('b.yaml:1:8: a.yaml has the same route.');
    expect(stdout).toContain(
      'b.yaml:4:11: Unknown step type "htpp". Did you mean "http"? [unknown_type]\n  4 |     type: htpp\n    |           ^',
    );
    expect(stdout).toContain('2 findings in 2 files.');
  });

  test('fails where there is nothing to check', async () => {
    expect(await cli(['check', '.'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no workflow definition'),
    });
    expect(await cli(['check', 'gone.yaml'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('no such file'),
    });
  });
});

describe('run', () => {
  test('finds called workflows beside the file, and waits for what it starts', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const cwd = scratchFolder({
      'main.json': definition(
        { id: 'a', type: 'start', workflow: 'later' },
        { id: 'b', type: 'call', workflow: 'echo', input: '${context}' },
      ),
      'echo.json': definition(transform('a', '${context.n}')),
      'later.json': definition({ id: 'pause', type: 'wait', duration: '200ms' }, post('a', upstream.url)),
    });
    expect(await cli(['run', 'main.json', '--input', '{"n":9007199254740993}'], { cwd })).toEqual({
      code: 0,
      stdout: '9007199254740993',
      stderr: '',
    });
    expect(upstream.calls).toHaveLength(1);
  });

  test("shows a script's logs and error to its author, without secrets", async () => {
    const cwd = scratchFolder({
      'bridge.yaml': 'secrets: { key: hunter2-hunter2 }',
      'a.json': definition({
        id: 'a',
        type: 'script',
        input: '${secrets.key}',
        code: 'console.log("key", input);\nthrow new Error("boom");',
      }),
    });
    const { code, stdout, stderr } = await cli(['run', 'a.json'], { cwd });
    expect([code, JSON.parse(stdout).code]).toEqual([1, 'script_error']);
    expect(stderr).toMatch(/a: key .*line 2.*boom/s);
    expect(stdout + stderr).not.toContain('hunter2');
  });
});

describe('serve', () => {
  test('makes an admin key once, which apply then finds; apply registers all files or none', async () => {
    const cwd = scratchFolder({ 'good/a.json': definition(transform('a', 1)), 'bad/b.json': definition({ id: 'a' }) });
    const env = { BRIDGE_ADMIN_KEY: '' };
    await (await serveProcess([], { cwd, env })).stop();
    const file = join(cwd, 'bridge-data/admin.key');
    const key = readFileSync(file, 'utf8').trim();
    const server = await serveProcess([], { cwd, env });
    expect([statSync(file).mode & 0o777, server.output().includes(key)]).toEqual([0o600, false]);
    const apply = (...paths) => cli(['apply', ...paths, '--url', server.url], { cwd, env });
    expect(await apply('good', 'bad')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/b\.json:1:\d+.*Nothing was registered/s),
    });
    expect((await server.request('GET', '/api/workflows/a', undefined, { 'bridge-key': key })).status).toBe(404);
    expect(await apply('good')).toMatchObject({ code: 0, stdout: 'a: version 1\n' });
  });

  test('lets a run in flight finish after SIGTERM, and takes no new one', async () => {
    const answer = latch();
    const upstream = await mockUpstream({ '*': () => answer.opened.then(() => [1]) });
    const server = await serveProcess();
    await server.request('PUT', '/api/workflows/w', { steps: [get('a', upstream.url)] });
    const inFlight = server.request('GET', '/execute/w');
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    server.stop();
    await eventually(async () => expect((await server.request('GET', '/readyz')).status).toBe(503));
    expect((await server.request('GET', '/execute/w')).status).toBe(503);
    answer.open();
    expect([await (await inFlight).json(), await server.exited]).toEqual([[1], 0]);
  });

  test('refuses a broken configuration with every mistake and its place, and shows none of its values', async () => {
    const config = ['limits: { requestBody: 10 }', 'conections: {}', 'secrets: { a: "${env.UNSET}", b: [hunter2] }'];
    const cwd = scratchFolder({ 'bridge.yaml': config.join('\n') });
    const { code, stderr } = await cli(['serve', '--port', 0, '--grpc-port', 0], {
      cwd,
      env: { BRIDGE_ADMIN_KEY: CLI_ADMIN_KEY },
    });
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /^bridge.yaml:1:24: .*unit.*\nbridge.yaml:2:1: .*"connections".*\nbridge.yaml:3:15: .*UNSET is not set.*\nbridge.yaml:3:34: /,
    );
    expect(stderr).not.toContain('hunter2');
  });

  test('reads secrets from the environment and from files beside the configuration', async () => {
    const cwd = scratchFolder({
      'etc/b.yaml': 'secrets: { a: "${env.A}+${file.key.txt}+$${x}" }',
      'etc/key.txt': '${env.A}\r\n',
    });
    const server = await serveProcess(['--config', 'etc/b.yaml'], { cwd, env: { A: 'one' } });
    await server.request('PUT', '/api/workflows/w', { steps: [transform('a', '${secrets.a}')] });
    expect(await (await server.request('GET', '/execute/w')).json()).toBe('one+${env.A}+${x}');
  });
});
