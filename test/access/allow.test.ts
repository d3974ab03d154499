import { expect, test } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { get, post, transform } from '../support/steps.ts';

test("a workflow's `allow` is checked for callers, background runs, `call` and `start`", async () => {
  const upstream = await mockUpstream({ '*': {} });
  const bridge = await startBridge();
  await bridge.put('guarded', { allow: '${context.owner == caller.name}', steps: [post('pay', upstream.url)] });
  for (const type of ['call', 'start'])
    await bridge.put(type, [{ id: 'a', type, workflow: 'guarded', input: '${request.body}' }]);
  const ways = [['guarded'], ['guarded', { prefer: 'respond-async' }], ['call'], ['start']];
  const statuses = (body) =>
    Promise.all(ways.map(async ([name, headers]) => (await bridge.execute(name, body, { headers })).status));
  expect([await statuses({ owner: 'bob' }), await statuses({}), upstream.calls]).toEqual([
    [403, 403, 403, 403],
    [403, 403, 403, 403],
    [],
  ]);
  expect(await statuses({ owner: 'admin' })).toEqual([200, 202, 200, 200]);
});

test('someone who is not allowed does not learn what the input should be', async () => {
  const definition = {
    allow: "${caller.name == 'ann'}",
    inputSchema: { type: 'object', required: ['id'] },
    steps: [transform('a', 1)],
  };
  expect((await (await startBridge()).run(definition)).status).toBe(403);
});

test('only the methods that are meant to can start a write', async () => {
  const upstream = await mockUpstream({ '*': {} });
  const bridge = await startBridge();
  await bridge.put('routed', { route: 'GET /confirm', steps: [post('pay', upstream.url)] });
  await bridge.put('reader', [get('a', upstream.url)]);
  for (const workflow of ['routed', 'reader'])
    await bridge.put(`via-${workflow}`, [{ id: 'a', type: 'call', workflow }]);
  const refused = ['HEAD /confirm', 'PUT /execute/routed', 'HEAD /execute/via-routed', 'OPTIONS /execute/via-routed'];
  const served = ['GET /confirm', 'POST /execute/routed', 'GET /execute/via-routed', 'HEAD /execute/via-reader'];
  const statuses = (calls) => Promise.all(calls.map(async (call) => (await bridge.api(...call.split(' '))).status));
  expect([await statuses(refused), upstream.calls]).toEqual([[405, 405, 405, 405], []]);
  expect(await statuses(served)).toEqual([200, 200, 200, 200]);
});
