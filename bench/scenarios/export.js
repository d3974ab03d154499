import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { startHandWritten } from '../peers/start.js';
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { atEnd, cpuSeconds, memoryMb, moveToLoadCore } from '../support/processes.js';

const LARGE_MB = Number(process.env.EXPORT_MB ?? 1000);
const SMALL_MB = LARGE_MB / 10;
const BLOCK_ROWS = 1000;

const block = Array.from({ length: BLOCK_ROWS }, (_, n) => ({
  id: 100_000 + n,
  name: `Customer ${n}`,
  email: `customer${n}@example.com`,
  city: n % 10 === 0 ? 'Zürich, ZH' : 'Leeds',
  balance: (n * 37) / 100,
  note: 'x'.repeat(100),
}));
const csvField = (value) => (String(value).includes(',') ? `"${value}"` : value);
const FORMATS = {
  csv: { head: `${Object.keys(block[0])}\n`, line: (row) => `${Object.values(row).map(csvField)}\n` },
  ndjson: { head: '', line: (row) => `${JSON.stringify(row)}\n` },
};

/** `100.csv` is one block of rows, as often as makes 100 MB. */
function exportOf(file) {
  const [megabytes, format] = file.split('.');
  const { head, line } = FORMATS[format];
  const bytes = Buffer.from(block.map(line).join(''));
  const blocks = Math.ceil((megabytes * 1e6) / bytes.length);
  const pieces = [Buffer.from(head), ...Array(blocks).fill(bytes)];
  return { pieces, size: head.length + blocks * bytes.length, rows: blocks * BLOCK_ROWS };
}

async function startUpstream() {
  const server = createServer((request, response) => {
    if (request.method === 'POST') return request.resume().on('end', () => response.end());
    const { pieces, size } = exportOf(request.url.slice(1));
    Readable.from(pieces).pipe(response.writeHead(200, { 'content-length': size }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}` };
}

function workflows({ url }) {
  const reading = (step) => ({
    timeout: '30m',
    steps: [{ id: 'rows', type: 'http', target: { url: `${url}/\${context.file}` }, perBatch: [step] }],
  });
  return {
    count: reading({ id: 'size', type: 'transform', value: '${size(batch)}' }),
    copy: reading({ id: 'save', type: 'http', target: { url, method: 'POST' }, input: { body: '${batch}' } }),
  };
}

/** Each read gets a new server, so that its peak is its own. */
async function read(starting, job, file) {
  const server = await starting;
  const { size, rows } = exportOf(file);
  const [startedAt, cpuBefore] = [performance.now(), cpuSeconds(server.pid)];
  const response = await fetch(`${server.url}/execute/${job}?file=${file}`, { headers: KEY_HEADER });
  assert.equal((await response.json()).items, rows);
  const rate = size / 1000 / (performance.now() - startedAt);
  const result = { rate, cpu: cpuSeconds(server.pid) - cpuBefore, peak: memoryMb(server.pid, { peak: true }) };
  await server.stop();
  return result;
}

export default async function () {
  moveToLoadCore();
  const upstream = await startUpstream();
  const newBridge = () => startBridge({ workflows: workflows(upstream) });
  const results = [];
  for (const format of Object.keys(FORMATS)) {
    const [small, large] = [SMALL_MB, LARGE_MB].map((megabytes) => `${megabytes}.${format}`);
    const bridge = await read(newBridge(), 'count', large);
    const bare = await read(startHandWritten('export', upstream), 'count', large);
    const { peak: smallPeak } = await read(newBridge(), 'copy', small);
    const { peak } = await read(newBridge(), 'copy', large);
    const title = `${LARGE_MB} MB of ${format.toUpperCase()}`;
    results.push(
      { measure: `${title} through perBatch`, value: bridge.rate, unit: 'MB/s' },
      { measure: `${title} through a bare streaming parser`, value: bare.rate, unit: 'MB/s' },
      { measure: `${title}: CPU time against the parser's`, value: bridge.cpu / bare.cpu, unit: '×' },
      { measure: `${title}: rate against the parser's`, value: bridge.rate / bare.rate, unit: '×', atLeast: 0.7 },
      { measure: `${title}, posted on with a journal: peak memory`, value: peak, unit: 'MB', atMost: 250 },
      { measure: `That peak against the one for ${SMALL_MB} MB`, value: peak / smallPeak, unit: '×', atMost: 1.2 },
    );
  }
  return results;
}
