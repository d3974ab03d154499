import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { releasedFolder, releasedStores } from '../store/released-stores.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { inProcess } from './bridges.ts';

describe.each(releasedStores)('a bridge on $kind', ({ released }) => {
  async function upgraded() {
    const { runs, place } = await released();
    const bank = await mockUpstream({ '*': {} });
    const config = { store: place.url, connections: { bank: { baseUrl: bank.url } } };
    const bridge = await inProcess({ config, data: place.dataFolder });
    const sentFor = (name) =>
      bank.calls
        .filter(({ json }) => json.name === name)
        .map(({ path, headers }) => ({ path, key: headers['idempotency-key'] }));
    return { runs, bank, bridge, sentFor };
  }

  test('shows every old run, and runs only those that were queued', async () => {
    const { runs, bank, bridge, sentFor } = await upgraded();
    const expected = {
      queued: { state: 'completed' },
      queuedSecond: { state: 'completed' },
      completed: { state: 'completed', reply: { status: 200, body: { ok: true } } },
      compensated: { state: 'failed', compensations: [{ step: 'debit', state: 'completed' }] },
      compensationFailed: { state: 'failed', attention: true },
      uncertain: { state: 'failed', attention: true, uncertain: ['credit'] },
      interrupted: { state: 'interrupted', attention: true },
      running: { state: 'interrupted', attention: true },
      cancelled: { state: 'cancelled' },
    };
    for (const [name, run] of Object.entries(expected))
      expect(await bridge.becomes(runs[name].id, run.state), name).toMatchObject({ version: 2, ...run });
    const listed = (await bridge.runs()).map(({ id }) => id);
    expect(listed).toEqual(expect.arrayContaining(Object.values(runs).map(({ id }) => id)));
    expect([sentFor('queued').map(({ path }) => path), bank.calls.length]).toEqual([['/debit', '/credit'], 4]);
  });

  test('reruns an old run from the top with the keys that it had, unless its write was undone', async () => {
    const { runs, bridge, sentFor } = await upgraded();
    async function rerun(name) {
      await bridge.becomes(runs[name].id, ['interrupted', 'running'].includes(name) ? 'interrupted' : 'failed');
      const { status, text } = await bridge.api('POST', `/api/runs/${runs[name].id}/rerun`);
      expect(status, text).toBe(202);
      await bridge.becomes(runs[name].id, 'completed');
      return runs[name].sent.slice(0, 2).map(({ path, key }) => ({ path, key }));
    }
    for (const name of ['uncertain', 'interrupted', 'running', 'compensationFailed']) {
      const before = await rerun(name);
      expect(sentFor(name), name).toEqual(before);
    }
    const [debit, credit] = await rerun('compensated');
    expect(sentFor('compensated')).toEqual([{ path: '/debit', key: expect.not.stringContaining(debit.key) }, credit]);
  });
});

test('an old run is not rerun where that could repeat a write with no key, unless it was dismissed', async () => {
  const { runs, dataFolder } = releasedFolder();
  const file = join(dataFolder, 'definitions/transfer.json');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/(idempotencyKey\W+)true/g, '$1false'));
  const bank = await mockUpstream({ '*': {} });
  const bridge = await inProcess({ config: { connections: { bank: { baseUrl: bank.url } } }, data: dataFolder });
  const act = async (name, action) => (await bridge.api('POST', `/api/runs/${runs[name].id}/${action}`)).status;
  const statuses = [];
  for (const name of ['uncertain', 'interrupted', 'compensationFailed', 'compensated'])
    statuses.push(await act(name, 'rerun'));
  expect(statuses).toEqual([409, 409, 409, 202]);
  expect([await act('interrupted', 'dismiss'), await act('interrupted', 'rerun')]).toEqual([200, 202]);
});
