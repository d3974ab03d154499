// A paged copy that stops at page 100, and one that stops at page 10,000: how soon each asks for that page again.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startBridge } from '../support/bridge.js';
import { withDatabases } from '../support/postgres.js';
import { moveToLoadCore } from '../support/processes.js';
import { interleaved } from '../support/stats.js';
import { until } from '../support/until.js';
import { startOwnUpstream } from '../support/upstream.js';

const [EARLY, LATE] = [100, 10_000];
const PAGE_ROWS = 10;

function copyWorkflow(url) {
  const save = {
    id: 'save',
    type: 'http',
    target: { url, method: 'POST' },
    input: { body: '${batch}' },
    idempotencyKey: true,
  };
  const paginate = { type: 'page', param: 'page', items: '${response.body.rows}', maxPages: 2 * LATE };
  return { timeout: '30m', steps: [{ id: 'rows', type: 'http', target: { url }, paginate, perBatch: [save] }] };
}

/** The source and the sink of one copy. A request for `stopPage` is left open, in `held`. */
async function startSource(stopPage) {
  const source = { held: undefined, saved: [] };
  const rowsOf = (page) => Array.from({ length: PAGE_ROWS }, (_, n) => ({ page, n, name: `Customer ${page}-${n}` }));
  source.url = await startOwnUpstream(({ query, body }) => {
    if (body) {
      source.saved.push(body[0].page);
      return {};
    }
    const page = Number(query.get('page'));
    if (page !== stopPage) return { body: { rows: rowsOf(page) } };
    return new Promise((answer) => {
      source.held = { answer, since: performance.now() };
    });
  });
  return source;
}

/** A bridge whose one run has got as far as `stopPage`. Each way to resume gives the time until it is there again. */
async function copyUpTo(stopPage, store) {
  const source = await startSource(stopPage);
  const config = { store };
  let bridge = await startBridge({ config, workflows: { copy: copyWorkflow(source.url) } });
  const { runId } = await bridge.call('POST', '/execute/copy', {}, { prefer: 'respond-async' });
  const reaches = (state) =>
    until(`the run is ${state}`, async () => (await bridge.call('GET', `/api/runs/${runId}`)).state === state);
  await until(`page ${stopPage} is asked for`, () => source.held && source.saved.length === stopPage - 1);

  async function timeResuming(resume) {
    source.held = undefined;
    const startedAt = performance.now();
    await resume();
    const { since } = await until(`page ${stopPage} is asked for again`, () => source.held);
    return { ms: since - startedAt };
  }
  return {
    async rerun() {
      source.held.answer({ status: 400 });
      await reaches('failed');
      return timeResuming(() => bridge.call('POST', `/api/runs/${runId}/rerun`));
    },
    async restart() {
      // Lets the last write's outcome be stored. Otherwise it would rightly be sent again, and be in the books twice.
      await sleep(100);
      await bridge.stop('SIGKILL');
      return timeResuming(async () => {
        bridge = await startBridge({ config, folder: bridge.folder });
      });
    },
    async finish() {
      source.held.answer({ body: { rows: [] } });
      await reaches('completed');
      const everyPageOnce = Array.from({ length: stopPage - 1 }, (_, n) => n + 1);
      assert.deepEqual(source.saved, everyPageOnce);
      await bridge.stop();
    },
  };
}

async function compare(title, early, late, rounds) {
  const times = await interleaved({ early, late }, rounds);
  return [
    { measure: `${title} at page 100`, value: times.early.ms, unit: 'ms' },
    { measure: `${title} at page 10,000`, value: times.late.ms, unit: 'ms' },
    { measure: `${title}, the later against the earlier`, value: times.late.ms / times.early.ms, unit: '×', atMost: 2 },
  ];
}

async function measure(kind, newStore) {
  const store = await newStore();
  const [early, late] = [await copyUpTo(EARLY, store), await copyUpTo(LATE, await newStore())];
  // On PostgreSQL this would only time the lapse of the killed instance's lease.
  const restarts = store ? [] : await compare(`${kind}: a start after a kill`, early.restart, late.restart, 3);
  const reruns = await compare(`${kind}: a rerun`, early.rerun, late.rerun, 15);
  await early.finish();
  await late.finish();
  return [...restarts, ...reruns];
}

export default async function () {
  moveToLoadCore();
  const onFiles = await measure('Data folder', () => undefined);
  return [...onFiles, ...(await withDatabases((newDatabase) => measure('PostgreSQL', newDatabase)))];
}
