import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { fail, parallel } from '../support/steps.ts';
import { inProcess, keyed, keyOf, places, post, serve } from './bridges.ts';

const awaits = (id, key, more) => ({ id, type: 'await', key, timeout: '1d', ...more });
const signal = async (bridge, body, key) => (await bridge.api('POST', '/api/signals', { body, key })).json;

/** A payout that is refunded if the run fails, and a note that holds its confirmation. */
async function payouts(confirm) {
  const bank = await mockUpstream({ '*': { id: 1 } });
  const steps = [
    post('pay', `${bank.url}/pay`, { compensate: post('refund', `${bank.url}/refund`) }),
    awaits('confirmed', 'payout:${pay.id}', confirm),
    post('note', `${bank.url}/note`, { input: { body: '${confirmed}' } }),
  ];
  return { bank, steps };
}

describe.each(places)('waiting, on $store', ({ place }) => {
  test('a waiting run outlives a kill, and a webhook that comes twice wakes it once', async () => {
    const { bank, steps } = await payouts();
    const options = await place();
    const first = await serve(options);
    await first.put('payout', steps);
    await first.put('hook', [{ id: 'pass', type: 'signal', key: 'payout:${context.id}', value: '${request.body}' }]);
    const { status, headers, json } = await first.execute('payout', { id: 1 }, keyed('k'));
    expect([status, headers.location]).toEqual([202, `/api/runs/${json.runId}`]);
    expect(await first.becomes(json.runId, 'waiting')).toMatchObject({ waitsFor: ['payout:1'] });
    await first.stop('SIGKILL');

    const second = await inProcess(options);
    expect((await second.execute('payout', { id: 1 }, keyed('k'))).json).toEqual(json);
    expect([...second.service.launcher.inFlight()]).toEqual([]);
    const hook = '{"id":1,"amount":12345678901234567890.10}';
    await Promise.all([second.execute('hook', hook), second.execute('hook', hook)]);
    await second.becomes(json.runId, 'completed');
    expect(bank.calls.map(({ path, text }) => path + text)).toEqual(['/pay', `/note${hook}`]);
    await second.becomes(await second.accept('payout', { id: 1 }), 'waiting');
  });

  test("a caller who repeats its request gets the await's own reply again, and no final one", async () => {
    const { steps } = await payouts({
      response: { status: 201, headers: { 'x-next': 'pay' }, body: { link: '${uuid()}' } },
    });
    const options = await place();
    const first = await inProcess(options);
    await first.put('payout', steps);
    const shown = ({ status, headers, text }) => [status, headers['x-next'], headers.location, text];
    const reply = await first.execute('payout', { id: 1 }, keyed('k'));
    await first.close();
    const second = await inProcess(options);
    expect(shown(await second.execute('payout', { id: 1 }, keyed('k')))).toEqual(shown(reply));
    expect([reply.status, (await second.becomes(reply.headers['bridge-run-id'], 'waiting')).reply]).toEqual([
      201,
      undefined,
    ]);
  });

  test('early signals are taken oldest first, each by one await', async () => {
    const bridge = await inProcess(await place());
    const outcomes = [];
    for (const body of [
      { value: 1 },
      { value: 2, id: 'a' },
      { value: 1 },
      { value: 3, id: 'a' },
      { value: 1, id: 'b' },
    ])
      outcomes.push((await signal(bridge, { key: 'k', ...body })).outcome);
    expect(outcomes).toEqual(['kept', 'kept', 'duplicate', 'duplicate', 'kept']);
    await bridge.put('w', [awaits('got', 'k')]);
    const replies = [];
    for (let n = 0; n < 4; n++) replies.push((await bridge.execute('w')).json);
    expect(replies).toEqual([1, 2, 1, { runId: expect.any(String) }]);
  });

  test('signals that race their awaits each reach exactly one', async () => {
    const bridge = await inProcess(await place());
    await bridge.put('w', [awaits('got', 'k')]);
    const values = Array.from({ length: 20 }, (_, n) => n);
    const raced = values.map(
      async (value) => (await Promise.all([bridge.accept('w'), signal(bridge, { key: 'k', value })]))[0],
    );
    const runs = await Promise.all(raced.map(async (id) => bridge.becomes(await id, 'completed')));
    expect(runs.map(({ reply }) => reply.body).sort((a, b) => a - b)).toEqual(values);
  });

  test('a timeout undoes the run, and a signal after it calls for a person', async () => {
    const { bank, steps } = await payouts({ timeout: '300ms' });
    const bridge = await inProcess(await place());
    const { runId } = (await bridge.run(steps, { id: 1 })).json;
    expect((await bridge.becomes(runId, 'failed')).error.code).toBe('timeout');
    expect([bank.paths(), await bridge.runs('?attention=true')]).toEqual([['/pay', '/refund'], []]);
    expect(await signal(bridge, { key: 'payout:1' })).toEqual({ outcome: 'late', runId });
    expect(await bridge.becomes(runId, 'failed')).toMatchObject({ attention: true, lateSignals: ['payout:1'] });
    await bridge.api('POST', `/api/runs/${runId}/dismiss`);
    expect(await bridge.runs('?attention=true')).toEqual([]);
  });

  test('cancelling a waiting run undoes it, and a signal after that calls for a person', async () => {
    const { bank, steps } = await payouts();
    const bridge = await inProcess(await place());
    const { runId } = (await bridge.run(steps, { id: 1 })).json;
    await bridge.becomes(runId, 'waiting');
    await bridge.api('POST', `/api/runs/${runId}/cancel`);
    await bridge.becomes(runId, 'cancelled');
    expect([bank.paths(), await signal(bridge, { key: 'payout:1' })]).toEqual([
      ['/pay', '/refund'],
      { outcome: 'late', runId },
    ]);
  });

  test('a rerun keeps the signal that it took', async () => {
    const bank = await mockUpstream({ '/note': (_, count) => (count === 1 ? respond(400, {}) : {}) });
    const bridge = await inProcess(await place());
    await bridge.put('w', [awaits('got', 'k'), post('note', `${bank.url}/note`, { input: { body: '${got}' } })]);
    const runId = await bridge.accept('w');
    await signal(bridge, { key: 'k', value: { n: 1 } });
    await bridge.becomes(runId, 'failed');
    await bridge.api('POST', `/api/runs/${runId}/rerun`);
    await bridge.becomes(runId, 'completed');
    expect(bank.calls.map(({ json }) => json)).toEqual([{ n: 1 }, { n: 1 }]);
  });

  test.each([
    ['was rejected', { timeout: '1d' }],
    ['came late', { timeout: '2s' }],
  ])('a payout that is made anew does not take the signal of one that %s and was undone', async (how, confirm) => {
    const { bank, steps } = await payouts(confirm);
    const bridge = await inProcess(await place());
    const { runId } = (await bridge.run([...steps.slice(0, 2), fail('no', { when: '${confirmed == 1}' })], { id: 1 }))
      .json;
    if (how === 'came late') await bridge.becomes(runId, 'failed');
    await signal(bridge, { key: 'payout:1', value: 1 });
    await bridge.becomes(runId, 'failed');
    await signal(bridge, { key: 'payout:1', value: 1, id: 'a second word on the first payout' });
    await bridge.api('POST', `/api/runs/${runId}/rerun`);
    await eventually(async () =>
      expect((await bridge.api('GET', `/api/runs/${runId}`)).json.waitsFor).toEqual(['payout:1']),
    );
    await signal(bridge, { key: 'payout:1', value: 2 });
    await bridge.becomes(runId, 'completed');
    expect(bank.paths()).toEqual(['/pay', '/refund', '/pay']);
  });

  test.each([
    ['the same run', 'k'],
    ['another run', 'new'],
  ])('no webhook confirms a payout of %s while that of a refunded one may still come', async (_, secondKey) => {
    const { bank, steps } = await payouts();
    const bridge = await inProcess(await place());
    await bridge.put('payout', steps);
    await bridge.put('hook', [{ id: 'pass', type: 'signal', key: 'payout:1', value: '${context.state}' }]);
    const waitingRun = async (key) => {
      const { runId } = (await bridge.execute('payout', { id: 1 }, keyed(key))).json;
      await bridge.becomes(runId, 'waiting');
      return runId;
    };
    const first = await waitingRun('k');
    await bridge.api('POST', `/api/runs/${first}/cancel`);
    await bridge.becomes(first, 'cancelled');
    const second = await waitingRun(secondKey);
    // Either may be the answer to the first payout.
    for (const state of ['settled', 'rejected']) await bridge.execute('hook', { state });
    expect((await bridge.api('GET', `/api/runs/${first}`)).json).toMatchObject({
      attention: true,
      lateSignals: ['payout:1'],
    });
    expect(await signal(bridge, { key: 'payout:1', value: 'looked up' })).toEqual({
      outcome: 'delivered',
      runId: second,
    });
    await bridge.becomes(second, 'completed');
    expect([bank.paths(), bank.calls.at(-1).text]).toEqual([
      ['/pay', '/refund', '/pay', '/note'],
      expect.stringContaining('looked up'),
    ]);
  });

  test('a run that waits again gets each signal that came in between', async () => {
    const { steps } = await payouts({ timeout: '50ms', optional: true });
    const bridge = await inProcess(await place());
    await bridge.put('hook', [{ id: 'pass', type: 'signal', key: 'payout:1', value: '${context.n}' }]);
    const again = [awaits('go', 'go:${pay.id}'), awaits('one', 'payout:${pay.id}'), awaits('two', 'payout:${pay.id}')];
    await bridge.put('w', { steps: [...steps.slice(0, 2), ...again], response: { body: ['${one}', '${two}'] } });
    const runId = await bridge.accept('w', { id: 1 });
    await bridge.becomes(runId, 'waiting');
    for (const n of [1, 2]) await bridge.execute('hook', { n });
    await signal(bridge, { key: 'go:1' });
    expect((await bridge.becomes(runId, 'completed')).reply.body.sort()).toEqual([1, 2]);
  });

  test('sleeps, polls and retries are put away, and go on where they were after a restart', async () => {
    const later = { 'retry-after': '13' };
    const up = await mockUpstream({
      '/job': (_, count) => ({ done: count > 1 }),
      '/busy': () => respond(429, {}, later),
      '*': {},
    });
    const options = await place();
    const first = await inProcess(options);
    const read = (id, more) => ({ id, type: 'http', target: { url: `${up.url}/${id}` }, ...more });
    await first.put('w', [
      parallel('all', [
        { id: 'pause', type: 'wait', duration: '13s' },
        read('job', { poll: { until: '${response.body.done}', every: '13s' } }),
        read('busy', { retry: { attempts: 2 }, optional: true }),
      ]),
      post('done', `${up.url}/done`),
    ]);
    const runId = await first.accept('w');
    await first.becomes(runId, 'waiting');
    await first.close();
    await (await inProcess(options)).becomes(runId, 'completed');
    expect(up.paths().sort()).toEqual(['/busy', '/busy', '/done', '/job', '/job']);
  });

  test('one signal of two wakes a run, which is then put away again', async () => {
    const bridge = await inProcess(await place());
    await bridge.put('child', [awaits('got', 'b')]);
    const { runId } = (
      await bridge.run([parallel('both', [awaits('a', 'a'), { id: 'b', type: 'call', workflow: 'child' }])])
    ).json;
    await bridge.becomes(runId, 'waiting');
    await signal(bridge, { key: 'b', value: 2 });
    await eventually(async () => expect((await bridge.becomes(runId, 'waiting')).waitsFor).toEqual(['a']));
    await signal(bridge, { key: 'a', value: 1 });
    expect((await bridge.becomes(runId, 'completed')).reply.body).toEqual({ a: 1, b: 2 });
  });
});

test('bad signals and awaits are refused, and only editors send signals', async () => {
  const caller = keyOf('app', 'caller');
  const bridge = await inProcess({ config: { auth: { keys: [caller] } } });
  const large = 'x'.repeat(2 ** 20);
  expect((await signal(bridge, { key: 'k' }, caller.key)).status).toBe(403);
  expect((await signal(bridge, { key: '' })).status).toBe(400);
  expect((await signal(bridge, { key: 'k', signalId: 'a' })).status).toBe(400);
  expect((await signal(bridge, { key: 'k', value: large })).status).toBe(413);
  const sent = await bridge.run([{ id: 's', type: 'signal', key: 'k', value: '${context.large}' }], { large });
  expect(sent.json.detail).toContain('1MiB');
  const checked = await bridge.api('POST', '/api/check', { body: { steps: [{ id: 'a', type: 'await', key: 'k' }] } });
  expect(checked.json.findings).toMatchObject([{ message: expect.stringContaining('timeout') }]);
});

test('a workflow may have /api/signals for its route', async () => {
  const bridge = await inProcess();
  await bridge.put('own', { route: 'POST /api/signals', steps: [{ id: 'a', type: 'transform', value: 'mine' }] });
  expect(await signal(bridge, { key: 'k' })).toBe('mine');
});
