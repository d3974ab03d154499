import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startBridge } from '../support/server.ts';

const approval = `
steps:
  - { id: approved, type: await, key: "approval:\${context.id}", timeout: 2d }
  - { id: tell, type: signal, key: told, value: "\${approved}" }
`;
const runTests = (cases) => cli(['test', '.'], { cwd: scratchFolder({ 'w.yaml': approval, 'w.test.yaml': cases }) });

test('a case gives signals, lets days pass, and fails where they do not fit', async () => {
  const { stdout } = await runTests(`cases:
  - name: in time
    request: &request { body: { id: 7 } }
    signals: &given [{ key: "approval:7", value: yes, delay: 1d }]
    expect: { signals: [{ key: told, value: yes }] }
  - name: too late
    request: *request
    signals: [{ key: "approval:7", delay: 3d }]
    expect: { problem: { code: timeout }, signals: [] }
  - name: wrong key
    request: *request
    signals: [{ key: "approval:8" }]
    expect: { problem: { code: timeout } }
  - name: wrong value
    request: *request
    signals: *given
    expect: { signals: [{ key: told, value: no }] }
`);
  expect(stdout).toContain('No await took this signal. The run waited for approval:7.');
  expect(stdout).toContain('"signals" is not as expected');
  expect(stdout).toContain('2 passed, 2 failed.');
});

test('`run` refuses a workflow that no signal can reach', async () => {
  const cwd = scratchFolder({ 'w.yaml': 'steps: [{ id: a, type: await, key: k, timeout: 1d }]' });
  expect(await cli(['run', 'w.yaml'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No signal'),
  });
});

test("a draft's test run with a signal can be replayed, and sends none for real", async () => {
  const { api } = await startBridge();
  const body = {
    source: approval,
    request: { body: { id: 7 } },
    signals: [{ key: 'approval:7', value: 1, delay: '1d' }],
  };
  const { testFile } = (await api('POST', '/api/test-runs', { body })).json;
  expect((await runTests(testFile)).stdout).toContain('1 passed, 0 failed.');
  expect((await api('POST', '/api/signals', { body: { key: 'told', value: 1 } })).json.outcome).toBe('kept');
});
