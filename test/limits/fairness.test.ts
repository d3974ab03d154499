import { expect, test } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { get, latch, transform } from '../support/steps.ts';

/** A bridge whose workflows `names` hang on one connection, and have each been called until they were refused. */
async function stalled(runsInFlight, names) {
  const release = latch();
  const up = await mockUpstream({ '*': () => release.opened.then(() => 1) });
  const warnings = [];
  const bridge = await startBridge({
    config: { limits: { runsInFlight }, connections: { bank: { baseUrl: up.url } } },
    log: { info() {}, error() {}, warn: (fields, message) => warnings.push({ ...fields, message }) },
  });
  await bridge.put('other', [transform('a', 'free')]);
  for (const name of names) await bridge.put(name, [get('a', '', { target: { connection: 'bank', url: '/' } })]);
  const refusals = [];
  const calls = Array.from({ length: runsInFlight * 2 }, async (_, n) => {
    const reply = await bridge.execute(names[n % names.length]);
    if (reply.status !== 200) refusals.push(reply);
  });
  await eventually(() => expect(up.calls.length + refusals.length).toBe(calls.length));
  const recover = () => Promise.all([release.open(), ...calls]);
  return { ...bridge, held: up.calls.length, refusals, warnings, recover };
}

test.each([
  [2, 1],
  [20, 15],
])('of %i runs in flight, a workflow that hangs gets %i', async (runsInFlight, share) => {
  const { execute, held, refusals, warnings, recover } = await stalled(runsInFlight, ['slow']);
  expect([held, (await execute('other')).json]).toEqual([share, 'free']);
  expect(refusals[0]).toMatchObject({ status: 503, headers: { 'retry-after': '1' }, json: { code: 'overloaded' } });
  expect(warnings).toEqual([
    { workflow: 'slow', code: 'overloaded', message: expect.stringContaining('limits.runsInFlight') },
  ]);
  await recover();
  expect((await execute('slow')).status).toBe(200);
});

test('workflows that hang on one connection have one share between them', async () => {
  const { execute, held, warnings, recover } = await stalled(20, ['a', 'b', 'c', 'd', 'e']);
  expect([held, (await execute('other')).json]).toEqual([15, 'free']);
  expect(warnings).toContainEqual(expect.objectContaining({ upstream: 'bank', code: 'overloaded' }));
  await recover();
});
