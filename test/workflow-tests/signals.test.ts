import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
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

test("a case sets the time, so the manual's webhook can be tested with a signature that holds one", async () => {
  const manual = readFileSync(new URL('../../docs/waiting.md', import.meta.url), 'utf8');
  const [, webhook] = manual.split('### Checking a signature')[1].split(/```(?:yaml)?/);
  const body = '{"id":"e1","charge":"c1"}';
  const signed = `t=1700000000,v1=old,v1=${createHmac('sha256', 'key').update(`1700000000.${body}`).digest('hex')}`;
  const cases = [
    [signed, '2023-11-14T22:15:00Z', { signals: [{ key: 'charge:c1', id: 'e1' }] }],
    [signed, '2023-11-14T22:19:00Z', { status: 401 }],
    [signed.replace('t=1700000000', 't=1700000001'), '2023-11-14T22:15:00Z', { status: 401 }],
    ['t=soon,v1', '2023-11-14T22:15:00Z', { status: 401 }],
  ].map(([signature, now, expect]) => ({ name: now, now, request: { headers: { signature }, body }, expect }));
  const cwd = scratchFolder({
    'hook.yaml': webhook,
    'hook.test.yaml': JSON.stringify({ secrets: { webhookKey: 'key' }, cases }),
    'pause.yaml':
      '{ steps: [{ id: a, type: wait, duration: 5s }], response: { body: ["${run.scheduledAt}", "${now()}"] } }',
    'pause.test.yaml':
      'cases: [{ name: a, now: "2020-01-01T00:00:00Z", expect: { body: ["2020-01-01T00:00:00.000Z", "2020-01-01T00:00:05.000Z"] } }]',
  });
  expect((await cli(['test', '.'], { cwd })).stdout).toContain('5 passed, 0 failed.');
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
