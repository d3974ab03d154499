// A 1 GB file, passed from an upstream to the caller, and from one upstream to another.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { BIN, KEY_HEADER, startBridge } from '../support/bridge.js';
import { atEnd, cpuSeconds, freePort, memoryMb, moveToLoadCore, startServer } from '../support/processes.js';

const MEGABYTE = randomBytes(1e6);
const MOST_MB = 200;

function* content(megabytes) {
  for (let sent = 0; sent < megabytes; sent++) yield MEGABYTE;
}

async function measured(pieces) {
  const hash = createHash('sha256');
  let size = 0;
  for await (const piece of pieces) {
    size += piece.length;
    hash.update(piece);
  }
  return { size, digest: hash.digest('hex') };
}

/** Serves `/file/MEGABYTES`, and answers a POST with the size and digest of what it was sent. */
async function startFileUpstream() {
  const server = createServer(async (incoming, response) => {
    if (incoming.method === 'POST') return response.end(JSON.stringify(await measured(incoming)));
    const megabytes = Number(incoming.url.split('/').at(-1));
    response.writeHead(200, { 'content-type': 'application/octet-stream', 'content-length': megabytes * 1e6 });
    await pipeline(content(megabytes), response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

function workflowsFor(url) {
  const download = { id: 'doc', type: 'http', target: { url: `${url}/file/\${context.megabytes}` } };
  const upload = (input) => ({ id: 'sent', type: 'http', target: { url, method: 'POST' }, input });
  const workflow = (...steps) => ({ timeout: '10m', steps });
  return {
    reply: workflow(download),
    body: workflow(download, upload({ body: '${doc}' })),
    part: workflow(download, upload({ format: 'multipart', body: { doc: '${doc}' } })),
  };
}

/** Gives the size and digest of what arrived at the far end. */
async function relay(url, name, megabytes) {
  const options = { method: 'POST', headers: KEY_HEADER };
  const [response] = await once(request(`${url}/execute/${name}?megabytes=${megabytes}`, options).end(), 'response');
  if (name === 'reply' && response.statusCode === 200) return measured(response);
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode !== 200) throw new Error(text);
  return JSON.parse(text);
}

async function startAdapter({ grpcPort }) {
  const port = await freePort();
  return startServer([process.execPath, BIN, 'adapter', '--bridge', `grpc://127.0.0.1:${grpcPort}`, '--port', port], {
    port,
  });
}

export default async function () {
  moveToLoadCore();
  const workflows = workflowsFor(await startFileUpstream());
  const rows = [];
  for (const [title, name, megabytes, hasAdapter] of [
    ['100 MB to the caller', 'reply', 100],
    ['1 GB to the caller', 'reply', 1000],
    ['1 GB to another upstream', 'body', 1000],
    ['1 GB as a multipart part', 'part', 1000],
    ['1 GB to the caller, through the adapter', 'reply', 1000, true],
  ]) {
    const bridge = await startBridge({ workflows });
    const adapter = hasAdapter && (await startAdapter(bridge));
    const [cpuBefore, startedAt] = [cpuSeconds(bridge.pid), performance.now()];
    const arrived = await relay((adapter || bridge).url, name, megabytes);
    const seconds = (performance.now() - startedAt) / 1000;
    const sent = await measured(content(megabytes));
    if (name === 'part' ? arrived.size <= sent.size : arrived.digest !== sent.digest)
      throw new Error(`${title}: other bytes arrived.`);
    const peak = (whose, { pid }) => ({
      measure: `${title}: ${whose}peak memory`,
      value: memoryMb(pid, { peak: true }),
      unit: 'MB',
      atMost: MOST_MB,
    });
    rows.push(
      peak('', bridge),
      ...(adapter ? [peak("the adapter's ", adapter)] : []),
      { measure: `${title}: rate`, value: megabytes / seconds, unit: 'MB/s' },
      { measure: `${title}: the bridge's CPU`, value: cpuSeconds(bridge.pid) - cpuBefore, unit: 's' },
    );
    if (adapter) await adapter.stop();
    await bridge.stop();
  }
  return rows;
}
