import { orkesConductorClient, TaskManager } from '@io-orkes/conductor-javascript';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { inProcess, keyOf, post, serve } from './bridges.ts';

const ask = { id: 'ask', type: 'task', name: 'job', input: '${request.body}' };
const college = { ...keyOf('college-1', 'worker'), domains: ['001'] };
const anyWorker = keyOf('any', 'worker');
const silent = { info() {}, error() {}, debug() {}, warn() {} };

async function bridgeWith(steps, start = inProcess) {
  const bridge = await start({ config: { auth: { keys: [college, anyWorker] } } });
  await bridge.put('w', { steps });
  return bridge;
}

async function startWorker(bridge, { name, key }, worker) {
  const settings = { serverUrl: `${bridge.url}/api`, keyId: name, keySecret: key, refreshTokenInterval: 0 };
  const client = await orkesConductorClient({ ...settings, logger: silent });
  const manager = new TaskManager(client, [{ taskDefName: 'job', ...worker }], { logger: silent });
  manager.startPolling();
  onTestFinished(() => manager.stopPolling());
}

describe("Conductor's JavaScript SDK as the worker", () => {
  test('serves its domain, and is called back when it asks to be', async () => {
    const bridge = await bridgeWith([ask]);
    await bridge.put('route', {
      steps: [
        { id: 'go', type: 'start', workflow: 'w', input: { year: 2027 }, taskToDomain: { job: '001', '*': '002' } },
      ],
    });
    await startWorker(bridge, college, {
      domain: '001',
      execute: async ({ inputData, outputData, pollCount }) =>
        pollCount === 1
          ? { status: 'IN_PROGRESS', callbackAfterSeconds: 1, outputData: { job: 7 } }
          : { status: 'COMPLETED', outputData: { ...inputData, ...outputData } },
    });
    const { runId } = (await bridge.api('POST', '/execute/route')).json;
    expect((await bridge.becomes(runId, 'completed')).reply.body).toEqual({ year: 2027, job: 7 });
  });

  test('fails the step for certain when it throws', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const hold = post('hold', `${upstream.url}/hold`, { compensate: post('free', `${upstream.url}/free`) });
    const bridge = await bridgeWith([hold, ask]);
    await startWorker(bridge, anyWorker, { execute: () => Promise.reject(new Error('card-4242')) });
    const reply = await bridge.api('POST', '/execute/w', { body: {} });
    expect(reply.json).toMatchObject({ code: 'task_failed', compensations: [{ step: 'hold', state: 'completed' }] });
    expect(reply.text + bridge.log()).not.toContain('card-4242');
    const why = { id: 'why', type: 'transform', value: '${error.body.reasonForIncompletion}' };
    expect((await bridge.run([{ ...ask, catch: [{ children: [why] }] }])).json).toBe('card-4242');
  });
});

describe('the worker protocol', () => {
  test('keeps every digit, and answers as Conductor does', async () => {
    const bridge = await bridgeWith([ask]);
    const poll = (method = 'GET') => bridge.api(method, '/api/tasks/poll/job?workerid=w&domain=');
    expect((await poll()).status).toBe(204);
    const id = await bridge.accept('w', '{"id":9007199254740993}');
    await bridge.becomes(id, 'running');
    expect((await poll('HEAD')).status).toBe(405);
    const polled = await poll();
    expect(polled.text).toContain('"inputData":{"id":9007199254740993}');
    const { taskId } = polled.json;
    const update = (path, rest) => bridge.api('POST', path, { body: `{"taskId":"${taskId}",${rest}}` });
    expect((await update('/api/tasks', '"status":"DONE"')).json).toMatchObject({
      status: 400,
      detail: expect.stringContaining('status'),
    });
    const first = await update('/api/tasks', '"status":"COMPLETED","outputData":{"n":0.12345678901234567890}');
    const second = await update('/api/tasks/update-v2', '"status":"FAILED","reasonForIncompletion":null');
    expect([first.status, first.text, second.status]).toEqual([200, taskId, 204]);
    await bridge.becomes(id, 'completed');
    expect((await bridge.api('GET', `/api/runs/${id}`)).text).toContain('{"n":0.12345678901234567890}');
  });

  test('a callback after 0 seconds offers the task again at once, and a renewal does not', async () => {
    const bridge = await bridgeWith([ask]);
    const runId = await bridge.accept('w');
    const poll = async (timeout) => (await bridge.api('GET', `/api/tasks/poll/batch/job?timeout=${timeout}`)).json;
    const [{ taskId }] = await poll(30_000);
    const update = (body) => bridge.api('POST', '/api/tasks', { body: { taskId, status: 'IN_PROGRESS', ...body } });
    for (const renewal of [
      {},
      { callbackAfterSeconds: 0, extendLease: true },
      { status: 'FAILED', extendLease: true },
    ]) {
      await update(renewal);
      expect(await poll(20)).toEqual([]);
    }
    await update({ callbackAfterSeconds: 0, outputData: { page: 2 } });
    expect((await bridge.api('GET', `/api/tasks/${taskId}`)).json.status).toBe('SCHEDULED');
    expect(await poll(30_000)).toMatchObject([{ taskId, pollCount: 2, outputData: { page: 2 } }]);

    const stored = await update({ status: 'COMPLETED', externalOutputPayloadStoragePath: 'task/output/1.json' });
    expect(stored.json).toMatchObject({ status: 400, detail: expect.stringContaining('outputData') });
    await update({ status: 'COMPLETED', outputData: { ok: true }, externalOutputPayloadStoragePath: null });
    expect((await bridge.becomes(runId, 'completed')).reply.body).toEqual({ ok: true });
  });

  test("keeps a task's log out of the bridge's own, even if the task is named log", async () => {
    const bridge = await bridgeWith([{ ...ask, name: 'log' }]);
    await bridge.accept('w');
    const { taskId } = await eventually(async () => {
      const polled = await bridge.api('GET', '/api/tasks/poll/log');
      expect(polled.status).toBe(200);
      return polled.json;
    });
    expect((await bridge.api('POST', `/api/tasks/${taskId}/log`, { body: 'card-4242' })).status).toBe(200);
    await bridge.api('POST', '/api/tasks', { body: { taskId, status: 'FAILED', logs: [{ log: 'refused', taskId }] } });
    expect((await bridge.api('GET', `/api/tasks/${taskId}`)).json).toMatchObject({ taskId, status: 'FAILED' });
    expect((await bridge.api('GET', `/api/tasks/${taskId}/log`)).json).toEqual(
      ['card-4242', 'refused'].map((log) => ({ taskId, log, createdTime: expect.any(Number) })),
    );
    expect(bridge.log()).not.toContain('card-4242');
  });

  test('a timeout is uncertain only if a worker had the task', async () => {
    const bridge = await bridgeWith([{ ...ask, timeout: '500ms' }]);
    const execute = async () => (await bridge.api('POST', '/execute/w', { body: {} })).json;
    const unclaimed = await execute();
    expect([unclaimed.code, unclaimed.uncertain]).toEqual(['timeout', undefined]);
    expect((await bridge.api('GET', '/api/tasks/poll/job')).status).toBe(204);
    const polling = bridge.api('GET', '/api/tasks/poll/batch/job?timeout=50000');
    await eventually(async () => expect(await execute()).toMatchObject({ code: 'timeout', uncertain: ['ask'] }));
    expect((await polling).json).toHaveLength(1);
  });

  test('on SIGTERM polls end, a claimed task can still be finished, and an unclaimed one is withdrawn', async () => {
    const bridge = await bridgeWith([ask], serve);
    const claimed = bridge.api('POST', '/execute/w', { body: {} });
    const [{ taskId }] = (await bridge.api('GET', '/api/tasks/poll/batch/job?timeout=30000')).json;
    const waiting = bridge.api('GET', '/api/tasks/poll/batch/other?timeout=300000');
    const unclaimed = bridge.api('POST', '/execute/w', { body: {} });
    await eventually(async () =>
      expect((await bridge.api('GET', '/api/runs?state=running')).json.runs).toHaveLength(2),
    );
    const stopped = bridge.stop('SIGTERM');
    expect((await waiting).json).toEqual([]);
    await bridge.api('POST', '/api/tasks', { body: { taskId, status: 'COMPLETED', outputData: { ok: true } } });
    expect((await claimed).json).toEqual({ ok: true });
    const { code, uncertain } = (await unclaimed).json;
    expect([code, uncertain]).toEqual(['unavailable', undefined]);
    await stopped;
  });
});
