// Three POSTs in sequence, each with an idempotency key: with a journal, without one, and on DBOS Transact.
import assert from 'node:assert/strict';
import { startHandWritten } from '../peers/start.js';
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { startNginx } from '../support/nginx.js';
import { watchDatabaseCpu, withDatabases } from '../support/postgres.js';
import { BOTH_CORES } from '../support/processes.js';
import { interleaved } from '../support/stats.js';
import { until } from '../support/until.js';
import { load } from '../support/wrk.js';

const CONNECTIONS = 64;
const SECONDS = 4;
/** V8 goes on compiling the journal's code for about this long. */
const WARM_UP_SECONDS = 20;
const WRITES = ['reserve', 'charge', 'ship'];

let rounds = 0;

/** Counts, for each order, the writes to each path, and those whose key is missing or was used before. */
function startBookkeeper() {
  return startNginx({
    lua: true,
    core: BOTH_CORES,
    http: 'init_by_lua_block { books = { keys = {}, orders = {} } }',
    server: `
      location ~ ^/(${WRITES.join('|')})$ {
        content_by_lua_block {
          ngx.req.read_body()
          local name, key = ngx.var[1], ngx.var.http_idempotency_key
          local order = ngx.req.get_body_data():match('"order":"(.-)"')
          local counts = books.orders[order] or { badKeys = 0 }
          books.orders[order] = counts
          if not key or books.keys[key] then counts.badKeys = counts.badKeys + 1 else books.keys[key] = true end
          counts[name] = (counts[name] or 0) + 1
          local reply = '{"id":"' .. name .. '-1"}'
          ngx.header.content_length = #reply
          ngx.print(reply)
        }
      }
      location = /books {
        content_by_lua_block {
          -- The round is over. Keeping its keys would slow the later ones.
          books.keys = {}
          ngx.print(require("cjson").encode(books.orders[ngx.var.arg_order]))
        }
      }`,
  });
}

function sagaWorkflow({ url }, settings) {
  const post = (id, body) => ({
    id,
    type: 'http',
    target: { url: `${url}/${id}`, method: 'POST' },
    input: { body },
    idempotencyKey: true,
  });
  return {
    ...settings,
    steps: [
      post('reserve', { order: '${context.order}' }),
      post('charge', { order: '${context.order}', reservation: '${reserve.id}', amount: '${context.amount}' }),
      post('ship', { order: '${context.order}', payment: '${charge.id}' }),
    ],
    response: { body: { order: '${context.order}', shipment: '${ship.id}' } },
  };
}

/** The load ends with runs in flight. They have no reply, but each must still make all its writes or none. */
async function checkBooks({ url }, order, replies, connections) {
  let before;
  const readIfStill = async () => {
    const books = await (await fetch(`${url}/books?order=${order}`)).json();
    const isStill = books.reserve === before && books.ship === before;
    before = books.reserve;
    return isStill && books;
  };
  const { badKeys, ...counts } = await until('every run that began has made its last write', readIfStill, 150);
  assert.equal(badKeys, 0, 'Writes came with no key, or with one that was used before.');
  assert.deepEqual(counts, Object.fromEntries(WRITES.map((name) => [name, counts.ship])));
  // One more run gave the sample reply.
  const unanswered = counts.ship - replies - 1;
  assert.ok(unanswered >= 0 && unanswered <= connections, `${replies} replies stand for ${counts.ship} runs.`);
}

async function round(upstream, { server, database }, connections, seconds) {
  // Each round has an order of its own, so that a straggler from the round before is not counted in its books.
  const order = `A-${++rounds}`;
  const databaseCpu = database ? await watchDatabaseCpu(database) : () => 0;
  const { rate, cpuMicros, replies } = await load(server, '/execute/saga', {
    body: JSON.stringify({ order, amount: 25 }),
    headers: { ...KEY_HEADER, 'content-type': 'application/json' },
    expected: { order, shipment: 'ship-1' },
    connections,
    seconds,
    core: BOTH_CORES,
  });
  const databaseMicros = ((await databaseCpu()) * 1e6) / replies;
  await checkBooks(upstream, order, replies, connections);
  return { rate, cpuMicros, databaseMicros };
}

async function measure(newDatabase) {
  const upstream = await startBookkeeper();
  // PostgreSQL uses both cores, so all else does too. With the load held to one core, Linux keeps a server on that same
  // one, away from PostgreSQL, and leaves the other half idle.
  const bridgeOn = async (database, settings) => {
    const workflows = { saga: sagaWorkflow(upstream, settings) };
    return { database, server: await startBridge({ config: { store: database }, workflows, core: BOTH_CORES }) };
  };
  const dbosOn = async (database) => ({
    database,
    server: await startHandWritten('dbos', upstream, { DATABASE_URL: database }, BOTH_CORES),
  });
  const contenders = Object.entries({
    'Data folder': await bridgeOn(undefined),
    'Data folder, durable: false': await bridgeOn(undefined, { durable: false }),
    PostgreSQL: await bridgeOn(await newDatabase()),
    'PostgreSQL, durable: false': await bridgeOn(await newDatabase(), { durable: false }),
    DBOS: await dbosOn(await newDatabase()),
  });
  for (const [, each] of contenders) await round(upstream, each, CONNECTIONS, WARM_UP_SECONDS);
  const results = await interleaved(
    Object.fromEntries(contenders.map(([name, each]) => [name, () => round(upstream, each, CONNECTIONS, SECONDS)])),
  );

  const rows = [];
  for (const [name, each] of contenders) {
    const { rate, cpuMicros, databaseMicros } = results[name];
    const alone = await round(upstream, each, 1, 1);
    rows.push(
      { measure: `${name}: rate`, value: rate, unit: 'runs/s' },
      { measure: `${name}: CPU per run`, value: cpuMicros, unit: 'µs' },
      ...(each.database ? [{ measure: `${name}: PostgreSQL's CPU per run`, value: databaseMicros, unit: 'µs' }] : []),
      { measure: `${name}: a run for a lone caller, mean`, value: 1000 / alone.rate, unit: 'ms' },
    );
  }
  for (const store of ['Data folder', 'PostgreSQL']) {
    const against = (other) => ({ value: results[store].rate / results[other].rate, unit: '×' });
    rows.push(
      { measure: `${store}: rate against DBOS's`, ...against('DBOS'), atLeast: 10 },
      { measure: `${store}: rate against durable: false`, ...against(`${store}, durable: false`), atLeast: 0.7 },
    );
  }
  return rows;
}

export default () => withDatabases(measure);
