import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { gate, inProcess, keyOf, post } from './bridges.ts';

const forever = { id: 'pause', type: 'wait', duration: '50m' };
const echo = { id: 'out', type: 'transform', value: '${request.body}' };
const paying = (url, more) =>
  post('pay', `${url}/pay`, { idempotencyKey: true, input: { body: '${request.body}' }, ...more });
const keysSent = (upstream, path) =>
  upstream.calls.filter((call) => call.path === path).map(({ headers }) => headers['idempotency-key']);

describe('background runs', () => {
  test('each role sees and does only what is its own to', async () => {
    const keys = ['caller', 'caller', 'viewer', 'editor', 'worker'].map((role, n) => keyOf(`${role}-${n}`, role));
    const [owner, other, viewer, editor, worker] = keys.map(({ key }) => key);
    const bridge = await inProcess({ config: { auth: { keys } } });
    await bridge.put('echo', { steps: [echo] });
    await bridge.put('slow', { steps: [forever] });
    const id = await bridge.accept('echo', '{"n":9007199254740993}', owner);
    await bridge.becomes(id, 'completed');
    const read = (key) => bridge.api('GET', `/api/runs/${id}`, { key });
    for (const key of [owner, undefined]) expect((await read(key)).text).toContain('"body":{"n":9007199254740993}');
    for (const key of [viewer, editor]) {
      const { json } = await read(key);
      expect([json.steps[0].id, json.reply]).toEqual(['out', undefined]);
    }
    expect((await Promise.all([other, worker, null].map(read))).map(({ status }) => status)).toEqual([404, 403, 401]);

    await bridge.api('POST', '/execute/echo', { body: {}, key: owner });
    const listed = async (key) =>
      (await bridge.api('GET', '/api/runs', { key })).json.runs.map((run) => run.background);
    expect(await Promise.all([owner, other, viewer].map(listed))).toEqual([[true], [], [undefined, true]]);

    const slow = await bridge.accept('slow', {}, owner);
    await eventually(async () => expect((await bridge.becomes(slow, 'running')).durationMs).toBeGreaterThan(0));
    const act = async (action, key) => (await bridge.api('POST', `/api/runs/${slow}/${action}`, { key })).status;
    expect([await act('cancel', other), await act('cancel', viewer), await act('cancel', owner)]).toEqual([
      404, 403, 202,
    ]);
    await bridge.becomes(slow, 'cancelled');
    expect([await act('cancel', editor), await act('rerun', owner), await act('rerun', editor)]).toEqual([
      409, 403, 409,
    ]);
    await eventually(() => expect(bridge.log()).toMatch(/"audit":"cancel","caller":"caller-0"/));
  });

  test('a full queue answers 503, and a cancel makes room', async () => {
    const bridge = await inProcess({ config: { limits: { runsInFlight: 2, runsQueued: 1 } } });
    await bridge.put('slow', { steps: [forever] });
    await bridge.put('echo', { steps: [echo] });
    await bridge.becomes(await bridge.accept('slow'), 'running');
    const queued = await bridge.accept('slow');
    const refused = await bridge.api('POST', '/execute/slow', { headers: { prefer: 'respond-async' } });
    expect([refused.status, refused.headers['retry-after']]).toEqual([503, '1']);
    expect(refused.json.detail).toContain('limits.runsQueued (1)');
    expect((await bridge.api('POST', '/execute/echo', { body: {} })).status).toBe(200);
    await bridge.api('POST', `/api/runs/${queued}/cancel`);
    await bridge.becomes(queued, 'cancelled');
    await bridge.accept('slow');
  });

  test("runs that wait for one domain's absent worker do not hold up another's", async () => {
    const bridge = await inProcess({ config: { limits: { runsInFlight: 16 } } });
    await bridge.put('ask', { steps: [{ id: 'ask', type: 'task', name: 'job' }] });
    await bridge.put('route', {
      steps: [{ id: 'go', type: 'start', workflow: 'ask', taskToDomain: { '*': '${context.to}' } }],
    });
    for (let n = 0; n < 30; n++) await bridge.api('POST', '/execute/route?to=absent');
    const { runId } = (await bridge.api('POST', '/execute/route?to=present')).json;
    const polled = await bridge.api('GET', '/api/tasks/poll/batch/job?domain=present&timeout=30000');
    await bridge.api('POST', '/api/tasks', { body: { taskId: polled.json[0].taskId, status: 'COMPLETED' } });
    await bridge.becomes(runId, 'completed');
  });

  test('a rerun has its own version, happens once, and repeats neither a payment nor a child', async () => {
    const shipping = gate();
    const upstream = await mockUpstream({
      '/ship': (_, n) => (n === 1 ? respond(422) : shipping.opened),
      '*': {},
    });
    const bridge = await inProcess();
    await bridge.put('receipt', { steps: [post('mail', `${upstream.url}/mail`)] });
    const child = { id: 'child', type: 'start', workflow: 'receipt' };
    await bridge.put('order', { steps: [paying(upstream.url), child, post('ship', `${upstream.url}/ship`)] });
    const id = await bridge.accept('order', { amount: 5 });
    await bridge.becomes(id, 'failed');
    await bridge.put('order', { steps: [echo] });
    const answers = await Promise.all([1, 2, 3].map(() => bridge.api('POST', `/api/runs/${id}/rerun`)));
    expect(answers.map(({ status }) => status).sort()).toEqual([202, 409, 409]);
    shipping.open({});
    expect(await bridge.becomes(id, 'completed')).toMatchObject({ version: 1, attempt: 2 });
    expect(keysSent(upstream, '/pay')).toHaveLength(1);
    expect((await bridge.api('GET', '/api/runs?workflow=receipt')).json.runs).toHaveLength(1);
  });

  test('a rerun has new keys for the steps that were undone or refused, and does not send those that stand', async () => {
    const upstream = await mockUpstream({
      '/ship': (_, n) => respond(n === 3 ? 200 : 422),
      '*': {},
    });
    const bridge = await inProcess();
    const write = (id, more) => post(id, `${upstream.url}/${id}`, { idempotencyKey: true, ...more });
    await bridge.put('order', {
      steps: [
        write('pay', { compensate: write('refund') }),
        write('mail'),
        { id: 'trip', type: 'sequence', children: [write('book')], compensate: write('unbook') },
        write('ship'),
      ],
    });
    const id = await bridge.accept('order');
    for (const _ of [1, 2]) {
      await bridge.becomes(id, 'failed');
      expect((await bridge.api('POST', `/api/runs/${id}/rerun`)).json).toEqual({ runId: id });
    }
    await bridge.becomes(id, 'completed');
    const different = { pay: 3, refund: 2, book: 3, unbook: 2, mail: 1, ship: 3 };
    const counted = Object.keys(different).map((step) => [step, new Set(keysSent(upstream, `/${step}`)).size]);
    expect(Object.fromEntries(counted)).toEqual(different);
    expect(keysSent(upstream, '/mail')).toHaveLength(1);
  });

  test('a run whose compensation failed cannot be run again', async () => {
    const upstream = await mockUpstream({ '/pay': {}, '*': respond(422) });
    const bridge = await inProcess();
    const compensate = post('refund', `${upstream.url}/refund`);
    await bridge.put('order', { steps: [paying(upstream.url, { compensate }), post('ship', `${upstream.url}/ship`)] });
    const id = await bridge.accept('order');
    expect(await bridge.becomes(id, 'failed')).toMatchObject({ attention: true, written: ['pay'] });
    expect((await bridge.api('POST', `/api/runs/${id}/rerun`)).json).toMatchObject({ status: 409, code: 'conflict' });
    expect(upstream.paths()).toEqual(['/pay', '/ship', '/refund']);
  });

  test("a child belongs to its parent's caller, and an unknown one fails the step", async () => {
    const web = keyOf('web', 'caller');
    const bridge = await inProcess({ config: { auth: { keys: [web] } } });
    const starting = (workflow) => ({ access: 'authenticated', steps: [{ id: 'go', type: 'start', workflow }] });
    await bridge.put('top', starting('middle'));
    const execute = () => bridge.api('POST', '/execute/top', { key: web.key });
    const missing = (await execute()).json;
    expect([missing.code, missing.uncertain]).toEqual(['workflow_missing', undefined]);
    await bridge.put('middle', starting('last'));
    await bridge.put('last', {
      access: 'internal',
      steps: [{ id: 'who', type: 'transform', value: '${caller.name}' }],
    });
    const middle = await bridge.becomes((await execute()).json.runId, 'completed', web.key);
    expect((await bridge.becomes(middle.reply.body.runId, 'completed', web.key)).reply.body).toBe('web');
  });

  test('a queued run whose workflow is deleted fails, and says why', async () => {
    const bridge = await inProcess({ config: { limits: { runsInFlight: 1 } } });
    await bridge.put('slow', { steps: [forever] });
    await bridge.put('gone', { steps: [echo] });
    const slow = await bridge.accept('slow');
    await bridge.becomes(slow, 'running');
    const id = await bridge.accept('gone');
    await bridge.api('DELETE', '/api/workflows/gone');
    await bridge.api('POST', `/api/runs/${slow}/cancel`);
    expect((await bridge.becomes(id, 'failed')).error.code).toBe('workflow_missing');
    expect((await bridge.api('POST', `/api/runs/${id}/rerun`)).status).toBe(409);
  });

  test('nothing of a run is left after runs.keepFor', async () => {
    const bridge = await inProcess({ config: { runs: { keepFor: '100ms' } } });
    await bridge.put('echo', { steps: [echo] });
    const id = await bridge.accept('echo');
    await eventually(async () => expect((await bridge.api('GET', `/api/runs/${id}`)).status).toBe(404));
    expect((await bridge.api('GET', '/api/runs')).json.runs).toEqual([]);
  });
});
