// One tick of a one-minute schedule for 1,000 tenants, one of whose hosts hangs, while enrich's callers keep coming.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { KEY_HEADER } from '../support/bridge.js';
import { ENRICH_PATH, enrichData, loadEnrich, startEnrichBridge, startEnrichUpstream } from '../support/enrich.js';
import { withDatabases } from '../support/postgres.js';
import { atEnd, cpuSeconds, memoryMb, moveToLoadCore, stopAll } from '../support/processes.js';
import { median } from '../support/stats.js';
import { until } from '../support/until.js';

const TENANTS = Array.from({ length: 1000 }, (_, n) => `t${String(n).padStart(4, '0')}`);
/** The first in line, so that all the others would wait behind it. */
const [HUNG, ...HEALTHY] = TENANTS;
const MINUTE_MS = 60_000;
const CALLER_EVERY_MS = 5;
/** A tenant's sockets close after 4 s with no call. */
const IDLE_MS = 6000;

const sync = {
  access: 'internal',
  schedule: { cron: '* * * * *', tenants: 'all' },
  steps: [
    { id: 'since', type: 'state', action: 'get', key: 'cursor', default: 0 },
    {
      id: 'changes',
      type: 'http',
      target: { connection: 'crm', url: '/changes' },
      input: { query: { since: '${since}' } },
      timeout: '50s',
    },
    { id: 'reached', type: 'state', action: 'put', key: 'cursor', value: '${changes.cursor}' },
  ],
};

/** Notes when each tenant first calls. It never closes a socket, so only the bridge can. */
async function startHost({ hangs = false } = {}) {
  const [arrivals, sockets] = [new Map(), new Set()];
  const server = createServer({ keepAliveTimeout: 0 }, ({ headers }, response) => {
    const tenant = /(\w+)-token/.exec(headers.authorization)[1];
    if (!arrivals.has(tenant)) arrivals.set(tenant, Date.now());
    if (!hangs) response.writeHead(200, { 'content-type': 'application/json' }).end('{"cursor":1}');
  });
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: TENANTS.length }), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, arrivals, sockets };
}

async function addTenants(bridge, urlOf) {
  const left = [...TENANTS];
  async function addSome() {
    for (let id = left.shift(); id; id = left.shift()) {
      const crm = { baseUrl: urlOf(id), auth: { type: 'bearer', token: `${id}-token` } };
      await bridge.call('PUT', `/api/tenants/${id}`, { connections: { crm } });
    }
  }
  await Promise.all(Array.from({ length: 16 }, addSome));
}

/** Calls enrich at a steady rate, however slow the replies are. The function that it gives stops, and gives them. */
function startCallers(bridge) {
  const [expected, replies] = [enrichData(), []];
  async function call() {
    const startedAt = performance.now();
    const reply = await fetch(bridge.url + ENRICH_PATH, { headers: KEY_HEADER })
      .then((response) => response.json())
      .catch(() => undefined);
    return { isRight: isDeepStrictEqual(reply, expected), ms: performance.now() - startedAt };
  }
  const timer = setInterval(() => replies.push(call()), CALLER_EVERY_MS);
  atEnd(() => clearInterval(timer));
  return () => {
    clearInterval(timer);
    return Promise.all(replies);
  };
}

async function countRuns(bridge, state) {
  let count = 0;
  for (let cursor = ''; cursor !== undefined; ) {
    const { runs, next } = await bridge.call('GET', `/api/runs?workflow=sync&state=${state}${cursor}`);
    count += runs.length;
    cursor = next ? `&cursor=${next}` : undefined;
  }
  return count;
}

/** Saves the schedule, and resolves just before its first tick. */
async function byTheClock(bridge) {
  const untilTick = () => MINUTE_MS - (Date.now() % MINUTE_MS);
  // Too near a tick, it would not be clear whether the schedule was saved in time for it.
  if (untilTick() < 2000) await sleep(untilTick() + 50);
  const tickAt = Date.now() + untilTick();
  await bridge.call('PUT', '/api/workflows/sync', sync);
  await sleep(tickAt - Date.now() - 100);
  return { tickAt };
}

/** Asks for a tick, which spares the wait for another minute. */
async function byRequest(bridge) {
  await bridge.call('PUT', '/api/workflows/sync', { ...sync, schedule: { ...sync.schedule, cron: '@yearly' } });
  return { tickAt: Date.now(), asked: bridge.call('POST', '/api/schedules/sync/run') };
}

async function measure(kind, store, tick) {
  moveToLoadCore();
  const config = { store, connections: { crm: { perTenant: true } } };
  const env = { BRIDGE_STORE_KEY: 'bench-store-key-0123456789abcdef0123' };
  const bridge = await startEnrichBridge(await startEnrichUpstream(), { config, env });
  const [host, hungHost] = [await startHost(), await startHost({ hangs: true })];
  await addTenants(bridge, (id) => (id === HUNG ? hungHost : host).url);
  await loadEnrich(bridge, { seconds: 3, connections: 8 });
  const socketsBefore = host.sockets.size;

  const { tickAt, asked } = await tick(bridge);
  const cpuBefore = cpuSeconds(bridge.pid);
  const stopCallers = startCallers(bridge);
  await asked;
  await until('every tenant has called', () => host.arrivals.size + hungHost.arrivals.size === TENANTS.length);
  const cpu = cpuSeconds(bridge.pid) - cpuBefore;
  const replies = await stopCallers();
  await bridge.call('POST', '/api/schedules/sync/pause');
  await sleep(IDLE_MS);
  const socketsAfter = host.sockets.size;
  const peakMb = memoryMb(bridge.pid, { peak: true });
  const completed = await countRuns(bridge, 'completed');
  assert.equal(hungHost.sockets.size, 1, 'The call to the host that hangs has ended.');

  const delays = [...host.arrivals.values(), ...hungHost.arrivals.values()].map((at) => (at - tickAt) / 1000);
  const times = replies.map(({ ms }) => ms);
  await stopAll();
  return [
    { measure: 'from the tick to a tenant’s first call, median', value: median(delays), unit: 's' },
    { measure: 'the same for the last tenant', value: Math.max(...delays), unit: 's', atMost: 5 },
    { measure: 'the bridge’s CPU until then, enrich included', value: cpu, unit: 's' },
    { measure: 'peak memory', value: peakMb, unit: 'MB', atMost: 300 },
    { measure: 'enrich calls meanwhile', value: replies.length },
    { measure: 'those that failed', value: replies.filter(({ isRight }) => !isRight).length, atMost: 0 },
    { measure: 'their median', value: median(times), unit: 'ms' },
    { measure: 'their slowest', value: Math.max(...times), unit: 'ms' },
    { measure: 'runs that completed while one host hung', value: completed, atLeast: HEALTHY.length },
    { measure: 'sockets of idle tenants, before and after', value: socketsBefore + socketsAfter, atMost: 0 },
  ].map((row) => ({ ...row, measure: `${kind}: ${row.measure}` }));
}

export default async function () {
  const onFiles = await measure('Data folder', undefined, byTheClock);
  return [...onFiles, ...(await withDatabases(async (create) => measure('PostgreSQL', await create(), byRequest)))];
}
