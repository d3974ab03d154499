// What 100,000 runs that wait for a signal cost, and how soon a signal wakes one of them.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { copyWaitingRuns } from '../support/copy-runs.js';
import { withDatabases } from '../support/postgres.js';
import { cpuSeconds, memoryMb, moveToLoadCore } from '../support/processes.js';
import { interleaved, median, percentile } from '../support/stats.js';
import { until } from '../support/until.js';
import { startOwnUpstream } from '../support/upstream.js';

const RUNS = 100_000;
/** Started through the API. The rest are copies of these, made in the store. */
const STARTED = 5000;
const SIGNALS = 200;
const CALLERS = 64;
/** An instance looks for due runs once a second, and its memory is read after it has. */
const SETTLE_MS = 1500;

function payoutWorkflow(url) {
  const body = { payout: '${context.payout}', confirmed: '${confirmed}' };
  return {
    steps: [
      { id: 'confirmed', type: 'await', key: 'payout:${context.payout}', timeout: '2d' },
      { id: 'tell', type: 'http', target: { url, method: 'POST' }, input: { body } },
    ],
  };
}

/** Starts the runs as callers would, and resolves with their ids once all have been put away. */
async function fill(bridge, count) {
  const pool = new Pool(bridge.url);
  const headers = { ...KEY_HEADER, 'content-type': 'application/json' };
  const ids = [];
  async function start(payout) {
    const reply = await pool.request({
      method: 'POST',
      path: '/execute/payout',
      headers,
      body: `{"payout":${payout}}`,
    });
    const answer = await reply.body.json();
    // A run keeps its slot for its first second, so a fast machine can fill them all.
    if (answer.code === 'overloaded') return sleep(50).then(() => start(payout));
    assert.equal(reply.statusCode, 202, JSON.stringify(answer));
    ids[payout] = answer.runId;
  }
  let next = 0;
  const caller = async () => {
    while (next < count) await start(next++);
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
  await pool.close();
  const isNoneRunning = async () => (await bridge.call('GET', '/api/runs?state=running&limit=1')).runs.length === 0;
  await until('every run is put away', isNoneRunning, 100);
  return ids;
}

async function restart(options) {
  const bridge = await startBridge(options);
  await sleep(SETTLE_MS);
  const result = { ms: bridge.startMs, cpuMs: cpuSeconds(bridge.pid) * 1000, memory: memoryMb(bridge.pid) };
  await bridge.stop();
  return result;
}

/** From sending the signal until the upstream has the run's next write. */
async function wakeTimes(bridge, ids, told) {
  const times = [];
  for (let payout = 0; payout < STARTED; payout += STARTED / SIGNALS) {
    const stateIs = async (state) => (await bridge.call('GET', `/api/runs/${ids[payout]}`)).state === state;
    assert.ok(await stateIs('waiting'));
    const sentAt = performance.now();
    await bridge.call('POST', '/api/signals', { key: `payout:${payout}`, value: `paid ${payout}` });
    const { at, body } = await until('the run goes on', () => told[times.length], 2);
    assert.deepEqual(body, { payout, confirmed: `paid ${payout}` });
    times.push(at - sentAt);
    await until('the run completes', () => stateIs('completed'), 2);
  }
  assert.equal(told.length, SIGNALS);
  return times;
}

async function measure(kind, newStore) {
  const told = [];
  const url = await startOwnUpstream(({ body }) => {
    told.push({ at: performance.now(), body });
    return {};
  });
  async function prepare(count) {
    const config = { store: await newStore() };
    const bridge = await startBridge({ config, workflows: { payout: payoutWorkflow(url) } });
    const ids = await fill(bridge, count);
    await bridge.stop();
    return { options: { config, folder: bridge.folder }, ids };
  }
  // A data folder loads SQLite for its first run. The store with one run tells that cost from that of the rest.
  const [unused, begun, filled] = [await prepare(0), await prepare(1), await prepare(STARTED)];
  assert.equal(await copyWaitingRuns(filled.options, RUNS / STARTED - 1), RUNS);
  const { empty, single, full } = await interleaved({
    empty: () => restart(unused.options),
    single: () => restart(begun.options),
    full: () => restart(filled.options),
  });
  const bridge = await startBridge(filled.options);
  const times = await wakeTimes(bridge, filled.ids, told);
  await bridge.stop();
  return [
    { measure: 'memory after a start with no runs', value: empty.memory, unit: 'MB' },
    { measure: 'memory that the waiting runs add', value: full.memory - empty.memory, unit: 'MB', atMost: 30 },
    { measure: 'of that, what the first run adds', value: single.memory - empty.memory, unit: 'MB' },
    { measure: 'a start with no runs', value: empty.ms, unit: 'ms' },
    { measure: 'time that the waiting runs add to it', value: full.ms - empty.ms, unit: 'ms', atMost: 1000 },
    { measure: 'CPU that they add to it', value: full.cpuMs - empty.cpuMs, unit: 'ms' },
    { measure: "from a signal to its run's next write, median", value: median(times), unit: 'ms', atMost: 50 },
    { measure: 'the same, p99', value: percentile(times, 0.99), unit: 'ms' },
  ].map((row) => ({ ...row, measure: `${kind}: ${row.measure}` }));
}

export default async function () {
  moveToLoadCore();
  const onFiles = await measure('Data folder', () => undefined);
  return [...onFiles, ...(await withDatabases((newDatabase) => measure('PostgreSQL', newDatabase)))];
}
