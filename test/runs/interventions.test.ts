import { expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { fail, foreach, get, post, transform } from '../support/steps.ts';
import { lastingBridge, ledgerRoute, sends } from './support.ts';

async function setUp(routes, options) {
  const upstream = await mockUpstream({ '*': {}, ...routes });
  const at = (path) => upstream.url + path;
  const debit = post('debit', at('/debit'), { compensate: post('refund', at('/refund')) });
  return { upstream, at, debit, bridge: await lastingBridge(options) };
}

const runIdOf = (reply) => reply.headers['bridge-run-id'];

test('cancel undoes a failed run once its writes are settled, and tries a failed compensation again', async () => {
  const { upstream, at, debit, bridge } = await setUp({
    '/pay': respond(500),
    '/refund': (_, count) => (count > 1 ? {} : respond(422)),
  });
  const id = runIdOf(await bridge.run([debit, post('pay', at('/pay'))]));
  expect((await bridge.act(id, 'cancel')).json.detail).toMatch(/"pay" is uncertain/);
  await bridge.act(id, 'settle', { step: 'pay', happened: false });
  expect(await bridge.reaches(id, 'failed')).toMatchObject({ attention: true, written: ['debit'] });
  expect((await bridge.act(id, 'rerun')).json.detail).toMatch(/compensation of "debit" failed/);
  await bridge.act(id, 'cancel');
  const run = await bridge.reaches(id, 'cancelled');
  expect([run.attention, run.written, upstream.paths()]).toEqual([
    undefined,
    undefined,
    ['/debit', '/pay', '/refund', '/refund'],
  ]);
});

test('a compensation that was made by hand is settled, and the run can then be run again', async () => {
  const { upstream, at, debit, bridge } = await setUp({
    '/pay': (_, count) => (count > 1 ? {} : respond(422)),
    '/refund': respond(404),
  });
  const id = runIdOf(await bridge.run([debit, post('pay', at('/pay'))]));
  expect((await bridge.act(id, 'settle', { step: 'debit', happened: true })).json.detail).toMatch(/have: "refund"/);
  await bridge.act(id, 'settle', { step: 'refund', happened: true });
  expect((await bridge.reaches(id, 'failed')).compensations).toEqual([{ step: 'debit', state: 'completed' }]);
  await bridge.act(id, 'rerun');
  await bridge.reaches(id, 'completed');
  expect(upstream.paths()).toEqual(['/debit', '/pay', '/refund', '/debit', '/pay']);
});

test('the writes of a loop are settled by pass, and the run goes on after the last', async () => {
  const { upstream, at, bridge } = await setUp({ '/pay': ({ json }) => (json === 0 ? { id: 'p0' } : respond(500)) });
  const id = runIdOf(await bridge.run([foreach('each', [0, 1, 2], [post('pay', at('/pay'), sends('${item}'))])]));
  expect((await bridge.get(id)).unsettled).toEqual([1, 2].map((pass) => ({ step: 'pay', pass })));
  const settle = (pass) => bridge.act(id, 'settle', { step: 'pay', pass, happened: true, output: { id: `p${pass}` } });
  expect((await settle(undefined)).json.detail).toMatch(/"pass" must be one of: 1, 2/);
  await settle(2);
  expect(await bridge.get(id)).toMatchObject({ state: 'failed', attention: true, unsettled: [{ pass: 1 }] });
  await settle(1);
  expect((await bridge.reaches(id, 'completed')).reply.body).toEqual([{ id: 'p0' }, { id: 'p1' }, { id: 'p2' }]);
  expect(upstream.calls).toHaveLength(3);
});

test('an optional write that the run went on from is compensated once a person says that it happened', async () => {
  const { upstream, at, bridge } = await setUp({ '/hold': respond(500) });
  const hold = post('hold', at('/hold'), { optional: true, compensate: post('release', at('/release/${hold.id}')) });
  const id = runIdOf(await bridge.run([hold, post('note', at('/note')), fail('stop')]));
  await bridge.act(id, 'settle', { step: 'hold', happened: true, output: { id: 'h1' } });
  expect(await bridge.reaches(id, 'failed')).toMatchObject({
    written: ['note'],
    compensations: [{ step: 'hold', state: 'completed' }],
  });
  expect(upstream.paths()).toEqual(['/hold', '/note', '/release/h1']);
});

test('a run with no journal only records the answer', async () => {
  const { upstream, at, bridge } = await setUp({ '/pay': respond(500) });
  const id = runIdOf(await bridge.run([post('pay', at('/pay'))]));
  await eventually(async () =>
    expect((await bridge.act(id, 'settle', { step: 'pay', happened: true })).status).toBe(202),
  );
  const run = await bridge.get(id);
  expect([run.attention, run.uncertain, run.written, run.settled]).toEqual([
    undefined,
    undefined,
    ['pay'],
    [{ step: 'pay', happened: true, by: 'admin' }],
  ]);
  expect([(await bridge.act(id, 'rerun')).status, upstream.calls.length]).toEqual([409, 1]);
});

test('a rerun does not try a failed route again once another has paid in its place', async () => {
  const { upstream, at, bridge } = await setUp({
    '/card': (_, count) => (count > 1 ? {} : respond(402)),
    '/ship': (_, count) => (count > 1 ? {} : respond(422)),
  });
  const pay = post('card', at('/card'), { catch: [{ children: [post('invoice', at('/invoice'))] }] });
  const id = runIdOf(await bridge.run([pay, post('ship', at('/ship'))]));
  await bridge.act(id, 'rerun');
  await bridge.reaches(id, 'completed');
  expect(upstream.paths()).toEqual(['/card', '/invoice', '/ship', '/ship']);
});

test.each([
  ['a step', (step) => step],
  ['a loop that is folded', (step) => foreach('each', [1, 2], [step])],
])(
  'a rerun stops short of a standing write in %s that would now be another request, and can be undone',
  async (_, wrap) => {
    const [charge, refund, mail] = [ledgerRoute(), ledgerRoute(), ledgerRoute()];
    const { at, debit, bridge } = await setUp({ '/debit': charge, '/refund': refund, '/mail': mail });
    const id = runIdOf(await bridge.run([debit, wrap(post('mail', at('/mail'), sends('${debit.id}'))), fail('stop')]));
    const mailed = mail.made.length;
    await bridge.act(id, 'rerun');
    expect(await bridge.reaches(id, 'interrupted')).toMatchObject({ attention: true, error: { step: 'mail' } });
    await bridge.act(id, 'cancel');
    expect((await bridge.reaches(id, 'cancelled')).attention).toBe(undefined);
    expect([charge.made.length, refund.made.length, mail.made.length]).toEqual([2, 2, mailed]);
  },
);

test('a rerun of a paged copy goes on at the page that failed, and reads that page anew', async () => {
  let isFull = true;
  const sink = ledgerRoute(({ json }) => isFull && json[0].page === 3 && 422);
  const { at, bridge } = await setUp({
    '/list': ({ query }, count) => (query.p > 4 ? [] : [{ page: Number(query.p), count }]),
    '/sink': sink,
  });
  const perBatch = [post('save', at('/sink'), sends('${batch}', { idempotencyKey: true }))];
  const id = runIdOf(
    await bridge.run([get('copy', at('/list'), { paginate: { type: 'page', param: 'p' }, perBatch })]),
  );
  isFull = false;
  await bridge.act(id, 'rerun');
  expect((await bridge.reaches(id, 'completed')).reply.body).toEqual({ batches: 4, items: 4 });
  expect(sink.made.flat().map(({ page, count }) => `${page}:${count}`)).toEqual(['1:1', '2:2', '3:4', '4:5']);
});

test('a rerun with nothing standing reads everything anew', async () => {
  const { upstream, at, debit, bridge } = await setUp({ '/stock': (_, count) => ({ left: count - 1 }) });
  const id = runIdOf(
    await bridge.run([get('stock', at('/stock')), debit, fail('gate', { when: '${stock.left == 0}' })]),
  );
  await bridge.act(id, 'rerun');
  await bridge.reaches(id, 'completed');
  expect(upstream.paths()).toEqual(['/stock', '/debit', '/refund', '/stock', '/debit']);
});

test('runs are found by every filter, page by page, and only editors act on them', async () => {
  const viewer = { name: 'v', key: 'viewer-key-0123456789abcdef', role: 'viewer' };
  const { at, bridge } = await setUp({ '/pay': respond(500) }, { config: { auth: { keys: [viewer] } } });
  await bridge.put('fine', [transform('a', 1)]);
  await bridge.put('unsure', [post('pay', at('/pay'))]);
  const ids = [];
  for (const name of ['fine', 'unsure', 'fine', 'unsure', 'fine']) ids.unshift(runIdOf(await bridge.execute(name)));
  const list = async (query) => (await bridge.api('GET', `/api/runs?${query}`)).json;
  const listed = async (query) => (await list(query)).runs.map(({ id }) => ids.indexOf(id));
  await eventually(async () => expect(await listed('attention=true')).toEqual([1, 3]));
  const middle = (await bridge.get(ids[2])).startedAt;
  const queries = [
    'attention=false',
    'code=upstream_status',
    'caller=nobody',
    `since=${middle}`,
    `until=${middle}`,
    'since=2000-01-01&caller=admin&workflow=fine',
  ];
  expect(await Promise.all(queries.map(listed))).toEqual([[0, 2, 4], [1, 3], [], [0, 1, 2], [3, 4], [0, 2, 4]]);
  const second = await list(`limit=2&cursor=${(await list('limit=2')).next}`);
  const third = await list(`limit=2&cursor=${second.next}`);
  expect([second.runs.map(({ id }) => id), third.runs.length, third.next]).toEqual([ids.slice(2, 4), 1, undefined]);
  for (const query of ['cursor=x', 'since=yesterday', 'attention=1', 'code=nope'])
    expect((await list(query)).status).toBe(400);
  for (const action of ['settle', 'dismiss']) {
    const body = action === 'settle' ? { step: 'pay', happened: false } : {};
    expect((await bridge.api('POST', `/api/runs/${ids[1]}/${action}`, { key: viewer.key, body })).status).toBe(403);
  }
});

test('a write whose output is read is settled only with one', async () => {
  const { upstream, at, debit, bridge } = await setUp({ '/pay': respond(500) });
  const id = runIdOf(await bridge.run([debit, post('pay', at('/pay')), post('note', at('/note'), sends('${pay.id}'))]));
  expect((await bridge.act(id, 'settle', { step: 'pay', happened: true })).status).toBe(400);
  await bridge.act(id, 'settle', { step: 'pay', happened: true, output: { id: 7 } });
  await bridge.reaches(id, 'completed');
  expect(upstream.paths()).toEqual(['/debit', '/pay', '/note']);
});
