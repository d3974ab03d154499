import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { ADMIN_KEY, startBridge } from '../support/server.ts';

const replying = (body, route) => `${route ? `route: ${route}\n` : ''}steps: []\nresponse:\n  body: ${body}\n`;

async function bridgeWith(workflows, options) {
  const bridge = await startBridge(options);
  for (const [name, text] of Object.entries(workflows)) await bridge.put(name, text);
  const apply = (files, ...flags) =>
    cli(['apply', '.', '--url', bridge.url, ...flags], { cwd: scratchFolder(files), env: { BRIDGE_KEY: ADMIN_KEY } });
  const versions = async () =>
    (await bridge.api('GET', '/api/workflows')).json.workflows.map(({ name, version }) => `${name} ${version}`);
  return { ...bridge, apply, versions };
}

test('a dry run prints a diff of each change, and makes none', async () => {
  const bridge = await bridgeWith({ same: replying(1), edited: replying(1), gone: replying(1), dos: replying(1) });
  const before = await bridge.versions();
  const files = {
    'same.yaml': replying(1),
    'edited.yaml': replying(2),
    'added.yaml': replying(3),
    'dos.yaml': replying(1).replaceAll('\n', '\r\n'),
  };
  const { code, stdout } = await bridge.apply(files, '--dry-run', '--prune');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^added: would be created\n--- \/dev\/null\n\+\+\+ added.yaml\n@@.*\n\+steps/m);
  expect(stdout).toMatch(/^edited: would be changed\n--- edited, version 1\n(.*\n){4}- {2}body: 1\n\+ {2}body: 2\n/m);
  expect(stdout).toMatch(/^gone: would be deleted\n/m);
  expect(stdout).toMatch(/^same: unchanged\n/m);
  expect(stdout).toMatch(/^dos: would be changed, in its line ends only\n/m);
  expect(await bridge.versions()).toEqual(before);
});

test('--prune deletes what has no file, and routes move to their new workflows', async () => {
  const config = { workflows: scratchFolder({ 'fixed.yaml': replying(0) }) };
  const registered = { old: replying(1, 'GET /a/{id}'), z: replying(2, 'GET /b'), gone: replying(3) };
  const bridge = await bridgeWith(registered, { config });
  const files = {
    'renamed.yaml': replying(4, 'GET /a/{key}'),
    'b.yaml': replying(5, 'GET /b'),
    'z.yaml': replying(6, 'GET /z'),
  };
  expect(await bridge.apply(files)).toMatchObject({ code: 1, stderr: expect.stringContaining('"old" already serves') });
  expect(await bridge.apply(files, '--prune')).toMatchObject({
    code: 0,
    stdout: 'z: version 2\nb: version 1\nold: deleted\nrenamed: version 1\ngone: deleted\n',
  });
  expect(await bridge.versions()).toEqual(['b 1', 'fixed 1', 'renamed 1', 'z 2']);
  expect((await bridge.api('GET', '/a/7')).json).toBe(4);
  expect((await bridge.api('POST', '/api/workflows/gone/rollback', { body: { version: 1 } })).status).toBe(201);
});

test('nothing changes if any change would be refused, or would break a file', async () => {
  const config = { workflows: scratchFolder({ 'fixed.yaml': 'steps: [{ id: a, type: call, workflow: child }]' }) };
  const bridge = await bridgeWith(
    { child: replying(1), x: replying(1, 'GET /x'), y: replying(1, 'GET /y') },
    { config },
  );
  const before = await bridge.versions();
  const files = {
    'a.yaml': replying(1, 'GET /twice'),
    'b.yaml': replying(1, 'GET /twice'),
    'fixed.yaml': replying(1),
    'parent.yaml': 'steps: [{ id: a, type: call, workflow: child }]',
    'x.yaml': replying(1, 'GET /y'),
    'y.yaml': replying(1, 'GET /x'),
  };
  const { code, stderr } = await bridge.apply(files, '--prune');
  expect(code).toBe(1);
  expect(stderr).toContain('b.yaml: a.yaml has the same route.');
  expect(stderr).toContain('fixed.yaml: the workflow "fixed" is read-only');
  expect(stderr).toContain('parent.yaml: it runs "child", which --prune would delete.');
  expect(stderr).toContain('"fixed", in the bridge\'s own folder, runs "child"');
  expect(stderr).toContain('"x" already serves GET /x');
  expect(await bridge.versions()).toEqual(before);
});
