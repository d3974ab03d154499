import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { inProcess, keyed, places, post } from './bridges.ts';

/** A shop in which the first call to `failing` fails. The bank repeats the order's id, so saving cannot see what the key is. */
async function shop(place, key = 'charge:${charge.order}', failing = '/ship') {
  const bank = await mockUpstream({
    '/charge': (_, count) => ({ id: count, order: 'A' }),
    [failing]: (_, count) => (count === 1 ? respond(400, {}) : {}),
    '*': {},
  });
  const bridge = await inProcess(await place());
  await bridge.put('order', [
    post('charge', `${bank.url}/charge`, { compensate: post('refund', `${bank.url}/refund`) }),
    { id: 'stock', type: 'http', target: { url: `${bank.url}/stock` } },
    { id: 'paid', type: 'await', key, timeout: '1d' },
    post('ship', `${bank.url}/ship`, { input: { body: { on: '${paid}' } } }),
  ]);
  await bridge.put('hook', [{ id: 'pass', type: 'signal', key: 'charge:${context.of}', value: '${context.event}' }]);
  const view = async (id) => (await bridge.api('GET', `/api/runs/${id}`)).json;
  const waits = (id) => eventually(async () => expect((await view(id)).waitsFor).toHaveLength(1));
  const hook = (event, of = 'A') => bridge.execute('hook', { event, of });
  async function order(callersKey) {
    const id = (await bridge.execute('order', { order: 'A' }, keyed(callersKey))).headers['bridge-run-id'];
    await waits(id);
    return id;
  }
  async function refunded(of) {
    const id = await order('k');
    await hook('authorised', of);
    await bridge.becomes(id, 'failed');
    return id;
  }
  async function shipsOnlyByHand(id) {
    const { json } = await bridge.api('POST', '/api/signals', { body: { key: 'charge:A', value: 'looked up' } });
    expect(json).toEqual({ outcome: 'delivered', runId: id });
    await bridge.becomes(id, 'completed');
    expect(bank.calls.at(-1).json).toEqual({ on: 'looked up' });
  }
  return { bridge, view, waits, hook, order, refunded, shipsOnlyByHand };
}

describe.each(places)('a second webhook about a refunded charge, on $store', ({ place }) => {
  test.each([
    ['the same run', 'k', 'during'],
    ['another run', 'new', 'during'],
    ['the same run', 'k', 'before'],
    ['another run', 'new', 'before'],
  ])('does not confirm the charge of %s (key %s), if it comes %s the wait', async (_, callersKey, when) => {
    const { view, hook, order, refunded, shipsOnlyByHand } = await shop(place);
    const first = await refunded();
    if (when === 'before') await hook('captured');
    const second = await order(callersKey);
    if (when === 'during') await hook('captured');
    expect(await view(first)).toMatchObject({ attention: true, lateSignals: ['charge:A'] });
    await shipsOnlyByHand(second);
  });

  test.each(['dismiss', 'rerun'])('goes to a person after a %s too', async (remedy) => {
    const { bridge, view, waits, hook, order, refunded, shipsOnlyByHand } = await shop(place);
    const first = await refunded();
    if (remedy === 'rerun') await bridge.api('POST', `/api/runs/${first}/rerun`);
    const second = remedy === 'rerun' ? first : await order('new');
    await waits(second);
    await hook('captured');
    await bridge.api('POST', `/api/runs/${first}/dismiss`);
    await hook('settled');
    expect((await view(first)).attention).toBe(true);
    await shipsOnlyByHand(second);
  });

  test.each([
    ['charge:${context.order}', 'k', 'before'],
    ['charge:${context.order}', 'new', 'during'],
    ['charge:${charge.order}', 'k', 'during'],
  ])('confirms nothing if the first run failed before its wait for %s (key %s, %s)', async (key, callersKey, when) => {
    const { bridge, view, hook, order, shipsOnlyByHand } = await shop(place, key, '/stock');
    const failed = await bridge.execute('order', { order: 'A' }, keyed('k'));
    expect(failed.json.compensations).toEqual([{ step: 'charge', state: 'completed' }]);
    if (when === 'before') await hook('captured');
    const second = await order(callersKey);
    if (when === 'during') await hook('captured');
    expect(await view(failed.json.runId)).toMatchObject({ attention: true, lateSignals: ['charge:A'] });
    await shipsOnlyByHand(second);
  });

  test.each(['before', 'during'])('is not dropped if it equals the first, and comes %s the wait', async (when) => {
    const { view, hook, order, refunded, shipsOnlyByHand } = await shop(place);
    const first = await refunded();
    if (when === 'before') await hook('authorised');
    expect((await view(first)).attention).toBeFalsy();
    const second = await order('new');
    if (when === 'during') await hook('authorised');
    expect(await view(first)).toMatchObject({ attention: true, lateSignals: ['charge:A'] });
    await shipsOnlyByHand(second);
  });

  test('troubles nobody where each charge has its own key', async () => {
    const { bridge, hook, order, refunded } = await shop(place, 'charge:${charge.id}');
    await refunded(1);
    const second = await order('k');
    await hook('refunded', 1);
    await hook('authorised', 2);
    await bridge.becomes(second, 'completed');
    expect(await bridge.runs('?attention=true')).toEqual([]);
  });
});
