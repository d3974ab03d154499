import { describe, expect, test } from 'vitest';
import { hang, mockUpstream, reset, respond } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { fail, foreach, get, latch, parallel, post, transform } from '../support/steps.ts';

/** A bank whose account can be opened and closed, and whose `/pay` does as given. */
async function setUp(routes) {
  const upstream = await mockUpstream({
    '/open': { id: 7 },
    '/close/7': {},
    '/refund': {},
    '/no': respond(400),
    ...routes,
  });
  const at = (path) => upstream.url + path;
  const open = post('open', at('/open'), { compensate: post('close', at('/close/${open.id}')) });
  return { upstream, at, open, bridge: await startBridge() };
}

const undone = [{ step: 'open', state: 'completed' }];
const withheld = [{ step: 'open', state: 'withheld' }];

describe('a failed write', () => {
  test.each([
    ['500', respond(500)],
    ['503', respond(503)],
    ['504', respond(504)],
    ['a lost connection', reset],
    ['a 200 that is cut off', respond(200, '{"id":', { 'content-type': 'application/json' })],
    ['a 200 that lacks what expect reads', {}],
  ])('is uncertain after %s', async (_, pay) => {
    const { bridge, at, open } = await setUp({ '/pay': pay });
    const { json } = await bridge.run([open, post('pay', at('/pay'), { expect: '${response.body.ok}' })]);
    expect([json.uncertain, json.compensations]).toEqual([['pay'], withheld]);
  });

  test.each([
    ['402', respond(402)],
    ['503 with Retry-After', respond(503, '', { 'retry-after': '60' })],
    ['a 200 that says no', { ok: false }],
  ])('is certain after %s', async (_, pay) => {
    const { bridge, at, open } = await setUp({ '/pay': pay });
    const { json } = await bridge.run([open, post('pay', at('/pay'), { expect: '${response.body.ok}' })]);
    expect([json.uncertain, json.compensations]).toEqual([undefined, undone]);
  });

  test('stays uncertain when a later attempt is refused', async () => {
    const { bridge, at, open } = await setUp({ '/pay': (_, n) => respond(n === 1 ? 502 : 409) });
    const { json } = await bridge.run([
      open,
      post('pay', at('/pay'), { retry: { delay: '1ms' }, idempotencyKey: true }),
    ]);
    expect(json).toMatchObject({ upstreamStatus: 409, uncertain: ['pay'], compensations: withheld });
  });

  test('that is optional and uncertain is reported, and still holds compensations back', async () => {
    const { bridge, at, open } = await setUp({ '/pay': reset });
    const steps = [open, post('pay', at('/pay'), { optional: true })];
    expect((await bridge.run(steps)).headers).toMatchObject({ 'bridge-partial': 'pay', 'bridge-uncertain': 'pay' });
    const own = fail('stop', { response: { status: 402, body: 'declined' } });
    expect((await bridge.run([...steps, own])).json).toMatchObject({ uncertain: ['pay'], compensations: withheld });
  });
});

describe('catch', () => {
  test('does not send an uncertain write to a second backend', async () => {
    const { bridge, at, upstream } = await setUp({ '/pay': reset });
    const reply = await bridge.run([post('pay', at('/pay'), { catch: [{ children: [post('spare', at('/spare'))] }] })]);
    expect([reply.json.uncertain, upstream.paths()]).toEqual([['pay'], ['/pay']]);
  });

  test('settles one by looking it up, unless the look-up fails too', async () => {
    const { bridge, at, open } = await setUp({
      '/pay': reset,
      '/find': ({ query }) => respond(Number(query.status), { paid: query.paid === 'true' }),
    });
    const lookUp = [
      get('find', at('/find'), { input: { query: '${request.body}' } }),
      fail('unpaid', { when: '${!find.paid}' }),
    ];
    const pay = post('pay', at('/pay'), {
      catch: [{ when: '${error.uncertain}', children: lookUp }],
      compensate: post('refund', at('/refund')),
    });
    await bridge.put('w', [open, pay, post('next', at('/no'))]);
    const compensations = async (body) => (await bridge.execute('w', body)).json.compensations;
    expect(await compensations({ status: 200, paid: true })).toEqual([{ step: 'pay', state: 'completed' }, ...undone]);
    expect(await compensations({ status: 200, paid: false })).toEqual(undone);
    expect(await compensations({ status: 500, paid: false })).toEqual(withheld);
  });

  test('leaves nothing to undo for a write that certainly failed', async () => {
    const { bridge, at, upstream } = await setUp();
    const pay = post('pay', at('/no'), {
      catch: [{ children: [transform('none', null)] }],
      compensate: post('refund', at('/refund')),
    });
    await bridge.run([pay, fail('stop')]);
    expect(upstream.paths()).toEqual(['/no']);
  });

  test('sees the error, and later steps see it too', async () => {
    const { bridge, at } = await setUp({ '/gone': respond(410, { why: 'old' }) });
    const step = get('a', at('/gone'), { catch: [{ children: [transform('why', '${error.body.why}')] }] });
    const reply = await bridge.run([step, transform('out', ['${a}', '${steps.a.status}', '${steps.a.error}'])]);
    expect(reply.json).toEqual([
      'old',
      410,
      { code: 'upstream_status', status: 410, body: { why: 'old' }, uncertain: false },
    ]);
  });

  test('like optional, hides no error of an expression, a script or a gate', async () => {
    const bridge = await startBridge();
    const hiding = { optional: true, catch: [{ children: [transform('hidden', 1)] }] };
    expect((await bridge.run([transform('a', '${context.n / 0}', hiding)], { n: 1 })).status).toBe(500);
    expect((await bridge.run([{ id: 'a', type: 'script', code: 'null.x', ...hiding }])).status).toBe(500);
    expect(
      (
        await bridge.run([
          transform('check', {}, { outputSchema: {} }),
          fail('gate', { when: '${check.bad}', ...hiding }),
        ])
      ).status,
    ).toBe(502);
  });
});

describe('when a sibling fails', () => {
  test('reads are cancelled, and writes are awaited and then undone', async () => {
    const [reading, cancelled] = [latch(), latch()];
    const { bridge, at, open, upstream } = await setUp({
      '/open': () => cancelled.opened.then(() => ({ id: 7 })),
      '/slow': ({ socket }) => {
        socket.on('close', cancelled.open);
        reading.open();
        return hang();
      },
      '/no': () => reading.opened.then(() => respond(400)),
    });
    const reply = await bridge.run([parallel('all', [open, get('slow', at('/slow')), get('no', at('/no'))])]);
    expect(reply.json).toMatchObject({ step: 'no', compensations: undone });
    expect(upstream.paths().at(-1)).toBe('/close/7');
  });

  test('each finished pass of a loop is undone with its own values', async () => {
    const { bridge, at, upstream } = await setUp({ '/book': ({ json }) => (json === 'c' ? respond(400) : [json]) });
    const book = post('book', at('/book'), {
      input: { body: '${item}' },
      compensate: post('cancel', at('/refund?id=${book[0]}&n=${index}')),
    });
    await bridge.run([foreach('all', ['a', 'b', 'c', 'd'], [book], { concurrency: 1 })]);
    expect(upstream.calls.slice(3).map(({ url }) => url)).toEqual(['/refund?id=b&n=1', '/refund?id=a&n=0']);
  });
});

describe('compensations', () => {
  test('run after the deadline has passed', async () => {
    const { bridge, open } = await setUp();
    const reply = await bridge.run({ timeout: '1s', steps: [open, { id: 'pause', type: 'wait', duration: '1h' }] });
    expect(reply.json).toMatchObject({ status: 504, step: 'pause', compensations: undone });
  });

  test('do not run for an error in building the reply', async () => {
    const { bridge, open, upstream } = await setUp();
    expect((await bridge.run({ steps: [open], response: { body: '${open.nothing}' } })).status).toBe(502);
    expect(upstream.paths()).toEqual(['/open']);
  });

  test("of a called workflow run once: for the caller's later failure, or at once if the caller carries on", async () => {
    const { bridge, at, open, upstream } = await setUp();
    await bridge.put('child', {
      access: 'internal',
      steps: [open, fail('stop', { when: '${context.fails}', response: { status: 404, body: 'none' } })],
    });
    const call = (fails, more) => ({ id: 'child', type: 'call', workflow: 'child', input: { fails }, ...more });
    expect((await bridge.run([call(false), post('next', at('/no'))])).json.compensations).toEqual(undone);
    expect(await bridge.run([call(true)])).toMatchObject({ status: 404, json: 'none' });
    upstream.calls.length = 0;
    await bridge.run([call(true, { optional: true }), post('next', at('/no'))]);
    expect(upstream.paths()).toEqual(['/open', '/close/7', '/no']);
  });
});

test('a caller that hangs up before any write cancels the run', async () => {
  const { bridge, at, upstream } = await setUp({ '/slow': hang });
  const caller = new AbortController();
  const reply = bridge
    .run([get('slow', at('/slow')), post('pay', at('/pay'))], {}, { signal: caller.signal })
    .catch(() => {});
  await eventually(() => expect(upstream.calls).toHaveLength(1));
  caller.abort();
  await reply;
  await eventually(async () => expect((await bridge.api('GET', '/api/runs')).json.runs[0].state).toBe('cancelled'));
  expect(upstream.paths()).toEqual(['/slow']);
});

test('past runsInFlight comes a 503, while health checks still answer', async () => {
  const bridge = await startBridge({ config: { limits: { runsInFlight: 1 } } });
  await bridge.put('w', [{ id: 'pause', type: 'wait', duration: '20s' }]);
  bridge.execute('w').catch(() => {});
  await eventually(() => expect(bridge.service.launcher.room).toBe(0));
  expect(await bridge.execute('w')).toMatchObject({
    status: 503,
    headers: { 'retry-after': '1' },
    json: { detail: expect.stringContaining('runsInFlight (1)') },
  });
  expect((await bridge.api('GET', '/healthz')).status).toBe(200);
});

test('limits.runData neither cuts a rollback short nor makes a known write uncertain', async () => {
  const upstream = await mockUpstream({ '*': ['x'.repeat(600)] });
  const bridge = await startBridge({ config: { limits: { runData: '1KiB' } } });
  const write = (id, more) => post(id, `${upstream.url}/${id}`, more);
  const steps = [
    write('open', { compensate: write('close') }),
    get('big', upstream.url, { optional: true }),
    write('pay'),
    write('more'),
  ];
  const { json } = await bridge.run(steps);
  expect([json.step, json.uncertain, json.compensations]).toEqual(['more', undefined, undone]);
  expect(upstream.paths()).toEqual(['/open', '/', '/pay', '/close']);
});

test("an error in a completing status step's reply undoes nothing", async () => {
  const { bridge, open, upstream } = await setUp();
  const end = { id: 'end', type: 'status', status: 'completed', response: { body: '${open.nothing}' } };
  expect([(await bridge.run([open, end])).status, upstream.paths()]).toEqual([502, ['/open']]);
});

test("a write that a catch entry made in the step's place is undone by the step's compensation", async () => {
  const { bridge, at, open } = await setUp();
  const step = {
    ...post('open', at('/no')),
    catch: [{ children: [post('spare', at('/open'))] }],
    compensate: open.compensate,
  };
  expect((await bridge.run([step, fail('stop')])).json.compensations).toEqual(undone);
});

test('a called workflow cannot send two writes under one key', async () => {
  const { bridge, at, upstream } = await setUp({ '/pay': {} });
  await bridge.put('pay', [
    post('pay', at('/pay'), { idempotencyKey: '${run.id}', input: { body: '${context.amount}' } }),
  ]);
  const call = { id: 'one', type: 'call', workflow: 'pay', input: { amount: '${item}' } };
  expect((await bridge.run([foreach('all', [5, 5], [call], { concurrency: 1 })])).json.code).toBe(
    'idempotency_key_reused',
  );
  expect(upstream.calls).toHaveLength(1);
});

test('a write that still waits for its turn is not sent once the run has failed, or its caller has left', async () => {
  const upstream = await mockUpstream({ '/no': respond(404), '*': {} });
  const bridge = await startBridge({
    config: { connections: { slow: { baseUrl: upstream.url, rateLimit: '1/20s' } } },
  });
  const via = (id, method) => ({ id, type: 'http', target: { connection: 'slow', url: `/${id}`, method } });
  const failed = await bridge.run([
    via('first', 'GET'),
    parallel('both', [via('pay', 'POST'), get('no', `${upstream.url}/no`)]),
  ]);
  expect([failed.json.step, failed.json.uncertain]).toEqual(['no', undefined]);

  const caller = new AbortController();
  bridge.run([via('pay', 'POST')], {}, { signal: caller.signal }).catch(() => {});
  await eventually(() => expect([...bridge.service.launcher.inFlight()]).toHaveLength(1));
  caller.abort();
  await eventually(async () => expect((await bridge.api('GET', '/api/runs')).json.runs[0].state).toBe('cancelled'));
  expect(upstream.paths()).toEqual(['/first', '/no']);
});
