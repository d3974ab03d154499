import assert from 'node:assert/strict';
import { startHandWritten } from '../peers/start.js';
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { startNginx } from '../support/nginx.js';
import { cpuSeconds, memoryMb, moveToLoadCore } from '../support/processes.js';
import { interleaved } from '../support/stats.js';

const ROW_BYTES = 200;
const PAGE_ROWS = 1000;

function row(n) {
  const fields = {
    id: 100_000 + n,
    name: `Customer ${n}`,
    email: `customer${n}@example.com`,
    active: n % 2 === 0,
    note: '',
  };
  return { ...fields, note: 'x'.repeat(ROW_BYTES - JSON.stringify(fields).length) };
}

function workflows({ url }) {
  const read = {
    id: 'rows',
    type: 'http',
    target: { url: `${url}/rows` },
    input: { query: { end: '${context.end}' } },
    paginate: { type: 'page', param: 'page', items: '${response.body.rows}' },
  };
  const save = {
    id: 'save',
    type: 'http',
    target: { url: `${url}/sink`, method: 'POST' },
    input: { body: '${batch}' },
  };
  const copy = { timeout: '5m', steps: [{ ...read, perBatch: [save] }] };
  return {
    collect: { timeout: '5m', steps: [read], response: { body: { items: '${size(rows)}' } } },
    copy,
    unjournalled: { ...copy, durable: false },
  };
}

async function read(server, job, rows) {
  const [startedAt, cpuBefore] = [performance.now(), cpuSeconds(server.pid)];
  const response = await fetch(`${server.url}/execute/${job}?end=${rows / PAGE_ROWS + 1}`, { headers: KEY_HEADER });
  assert.equal((await response.json()).items, rows);
  return {
    rate: (rows * 1000) / (performance.now() - startedAt),
    cpuMicros: ((cpuSeconds(server.pid) - cpuBefore) * 1e6) / rows,
  };
}

export default async function () {
  moveToLoadCore();
  const pageFrom = (first) => JSON.stringify({ rows: Array.from({ length: PAGE_ROWS }, (_, n) => row(first + n)) });
  // Two pages take turns, because the bridge refuses a page that is the same as the one before.
  const upstream = await startNginx({
    files: { odd: pageFrom(0), even: pageFrom(PAGE_ROWS) },
    http: 'map $arg_page $page_file { ~[13579]$ /odd; default /even; }',
    server: `
      location = /rows { if ($arg_page = $arg_end) { return 200 '{"rows":[]}'; } try_files $page_file =404; }
      location = /sink { return 200 '{}'; }`,
  });
  const newBridge = () => startBridge({ workflows: workflows(upstream) });

  const peaks = [];
  for (const rows of [200_000, 2_000_000]) {
    const bridge = await newBridge();
    await read(bridge, 'copy', rows);
    peaks.push(memoryMb(bridge.pid, { peak: true }));
    await bridge.stop();
  }
  const results = [
    { measure: 'perBatch over 200,000 rows: peak memory', value: peaks[0], unit: 'MB' },
    { measure: 'perBatch over 2,000,000 rows: peak memory', value: peaks[1], unit: 'MB', atMost: 250 },
    { measure: 'The larger peak against the smaller', value: peaks[1] / peaks[0], unit: '×', atMost: 1.2 },
  ];

  const servers = { bridge: await newBridge(), loop: await startHandWritten('paging', upstream) };
  for (const [job, loopJob, title] of [
    ['collect', 'collect', 'Collecting 200,000 rows'],
    ['copy', 'copy', 'Posting on 200,000 rows'],
    ['unjournalled', 'copy', 'The same with durable: false'],
  ]) {
    const { bridge, loop } = await interleaved(
      { bridge: () => read(servers.bridge, job, 200_000), loop: () => read(servers.loop, loopJob, 200_000) },
      5,
    );
    results.push(
      { measure: `${title}: API Bridge`, value: bridge.rate, unit: 'rows/s' },
      { measure: `${title}: a loop over undici`, value: loop.rate, unit: 'rows/s' },
      { measure: `${title}: CPU time against the loop's`, value: bridge.cpuMicros / loop.cpuMicros, unit: '×' },
      { measure: `${title}: rate against the loop's`, value: bridge.rate / loop.rate, unit: '×', atLeast: 0.8 },
    );
  }
  return results;
}
