import { describe, expect, test, vi } from 'vitest';
import { places } from '../../test/background/bridges.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { allRuns } from '../transfers/all-runs.ts';
import { SEED } from '../transfers/chance.ts';
import { startInstances } from '../transfers/instances.ts';
import { arrivedFor, doubledTicks, leaksIn } from './judge.ts';
import { connections, settingsOf, sync } from './pipeline.ts';
import { startSink } from './sink.ts';
import { startSource } from './source.ts';

const SECONDS = Number(process.env.FAULT_SECONDS ?? 40);
const PATIENCE_MS = 60_000;
const CONFIGURED = ['alder', 'birch', 'cedar'];
const ADDED = ['hazel', 'larch', 'maple'];
const TENANTS = [...CONFIGURED, ...ADDED];

const eventually = (check) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 1000 });

describe.each(places)('a scheduled sync on $store', ({ store, place }) => {
  test('brings each change once, and to its own tenant', { timeout: SECONDS * 1000 + 4 * PATIENCE_MS }, async () => {
    const { source, sink, live, faults, harmUntil } = await setUp(await place());
    await harmUntil(Date.now() + SECONDS * 1000);
    source.stopChanging();
    sink.isCalm = true;

    const [bridge] = live;
    const calmSince = Date.now();
    const rerunByPerson = new Set();
    // A run that began after the last change has read them all, so what is missing after it is lost.
    await eventually(async () => {
      const needy = await bridge.runs('?attention=true');
      for (const { id } of needy.filter(isGivenUp)) {
        rerunByPerson.add(id);
        await bridge.api('POST', `/api/runs/${id}/rerun`);
      }
      const hasCaughtUp = (tenant) =>
        sink.books.some(({ account, tick }) => account === tenant && Date.parse(tick) > calmSince);
      expect(needy, 'runs that need attention').toEqual([]);
      expect(TENANTS.filter(hasCaughtUp), 'tenants whose schedule goes on').toEqual(TENANTS);
    });
    expect((await bridge.api('POST', '/api/schedules/sync/pause')).status).toBeLessThan(300);
    const runs = await eventually(async () => {
      const all = await allRuns(bridge);
      const unfinished = [...all.values()].filter(({ state }) => !['completed', 'failed'].includes(state));
      expect(unfinished, 'runs that have not ended').toEqual([]);
      return all;
    });

    report({ store, source, sink, faults, runs, rerunByPerson });
    for (const tenant of TENANTS) {
      const changes = source.changes[tenant];
      expect.soft(arrivedFor(sink, tenant), `the changes of ${tenant}`).toEqual(changes);
      const { json } = await bridge.api('GET', `/api/state/sync/cursor?tenant=${tenant}`);
      expect.soft(json.value, `the cursor of ${tenant}`).toBe(`${tenant}:${changes.length}`);
    }
    expect.soft([...source.leaks, ...leaksIn(sink, runs)], 'what reached another tenant').toEqual([]);
    expect.soft(doubledTicks(sink), 'ticks with two runs').toEqual([]);
    expect.soft(sink.misusedKeys, 'keys that stood for two requests').toEqual([]);
    expect(await Promise.all(live.map((instance) => instance.stop())), 'exit codes').toEqual(live.map(() => 0));
  });
});

/** The schedule reruns a failed run three times by itself. Only after that may it need a person. */
const isGivenUp = ({ state, attempt }) => state === 'failed' && attempt > 3;

async function setUp(place) {
  const [source, sink] = [await startSource(TENANTS), await startSink()];
  const config = {
    ...place.config,
    connections,
    tenants: Object.fromEntries(CONFIGURED.map((tenant) => [tenant, settingsOf(tenant, source, sink)])),
    workflows: scratchFolder({ 'sync.json': JSON.stringify(sync) }),
  };
  vi.stubEnv('BRIDGE_STORE_KEY', 'a-key-for-the-fault-run-0123456789abcdef');
  const instances = await startInstances(config.store ? 3 : 1, { ...place, config });
  for (const tenant of ADDED) {
    const body = settingsOf(tenant, source, sink);
    const { status, text } = await instances.live[0].api('PUT', `/api/tenants/${tenant}`, { body });
    expect(status, text).toBe(201);
  }
  return { source, sink, ...instances };
}

function report({ store, source, sink, faults, runs, rerunByPerson }) {
  console.log(`${runs.size} runs for ${TENANTS.length} tenants on ${store}, SEED=${SEED}`, {
    faults,
    sink: sink.counts,
    changes: Object.values(source.changes).flat().length,
    arrived: TENANTS.flatMap((tenant) => arrivedFor(sink, tenant)).length,
    'runs that were rerun': [...runs.values()].filter(({ attempt }) => attempt > 1).length,
    'by a person': rerunByPerson.size,
  });
}
