// What could end a bridge in a container of 1 GB, where Node takes a heap of 512 MB. Settings are the defaults.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { KEY, KEY_HEADER, startBridge } from '../support/bridge.js';
import { memoryMb, stopAll } from '../support/processes.js';

const CONTAINER_MB = 1000;
const MB = 1e6;
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const repeated = (bytes, row) => Array.from({ length: bytes / row(100_000).length }, (_, id) => row(id));
const jsonRow = (id) => `{"id":${id},"name":"Customer ${id}","total":100.25,"tags":["a","b"]},`;
const json = (bytes) => `[${repeated(bytes, jsonRow).join('')}0]`;
const xml = (bytes) =>
  `<r>${repeated(bytes, (id) => `<row id="${id}"><name>Customer ${id}</name></row>`).join('')}</r>`;

const open = { access: 'anonymous', steps: [{ id: 'a', type: 'transform', value: 1 }] };
const read = (url) => ({ id: 'data', type: 'http', target: { url } });
const counting = (url) => ({
  steps: [
    read(url),
    { id: 'pause', type: 'wait', duration: '200ms' },
    { id: 'count', type: 'transform', value: '${size(data)}' },
  ],
});

/** Gives the reply's status, or 0 if the connection broke. */
function post(url, headers, body) {
  return new Promise((resolve) => {
    const sent = request(url, { method: 'POST', headers, agent: false }, (reply) => resolve(reply.resume().statusCode));
    sent.on('error', () => resolve(0)).end(body);
  });
}

/** Sends `head` and `body` on each of `count` connections, and neither ends nor reads any for a while. */
async function linger(port, count, head, body = '', apart = 0) {
  const sockets = [];
  while (sockets.length < count) {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.write(head);
    socket.write(body);
    sockets.push(socket);
    await sleep(apart);
  }
  await sleep(3000);
  for (const socket of sockets) socket.destroy();
}

async function lingerOverGrpc(port, count, frame) {
  const headers = {
    ':method': 'POST',
    ':path': '/apibridge.v1.BridgeService/Execute',
    'content-type': 'application/grpc',
  };
  const session = connectHttp2(`http://127.0.0.1:${port}`, { maxSessionMemory: 10_000 }).on('error', () => {});
  for (let n = 0; n < count; n++)
    session
      .request(headers)
      .on('error', () => {})
      .write(frame);
  await sleep(8000);
  session.destroy();
}

function framed(isCompressed, length, bytes) {
  const prefix = Buffer.from([Number(isCompressed), 0, 0, 0, 0]);
  prefix.writeUInt32BE(length, 1);
  return Buffer.concat([prefix, bytes]);
}

const upload = (path) => `POST ${path} HTTP/1.1\r\nhost: b\r\ncontent-length: ${10 * MB}\r\n\r\n`;
const unfinished = () => Buffer.alloc(10 * MB - 1, 32);
const share = (statuses, status) => statuses.filter((each) => each === status).length;

/** `load` may give a row of its own. */
const CASES = {
  '400 gzip bodies, no key': {
    workflow: () => open,
    async load({ url }) {
      const [headers, body] = [{ 'content-encoding': 'gzip' }, gzipSync(unfinished())];
      await times(400, (n) => post(url + (n % 2 ? '/nothing' : '/execute/w'), headers, body));
    },
  },
  '100 unfinished uploads, no key, no such path': {
    workflow: () => open,
    load: ({ port }) => linger(port, 100, upload('/nothing'), unfinished()),
  },
  '100 unfinished uploads to an anonymous workflow': {
    workflow: () => open,
    load: ({ port }) => linger(port, 100, upload('/execute/w'), unfinished()),
  },
  '100 unfinished gRPC messages, no key': {
    workflow: () => open,
    load: ({ grpcPort }) => lingerOverGrpc(grpcPort, 100, framed(false, 10 * MB, unfinished())),
  },
  '100 background runs that read 20 MB': {
    serves: ['application/json', () => json(20 * MB)],
    workflow: counting,
    async load({ call }) {
      const runs = await times(100, () => call('POST', '/execute/w', {}, { prefer: 'respond-async' }));
      const states = [];
      while (states.length < runs.length) {
        const { state } = await call('GET', `/api/runs/${runs[states.length].runId}`);
        if (state === 'queued' || state === 'running') await sleep(200);
        else states.push(state);
      }
      return { measure: 'completed', value: share(states, 'completed'), atLeast: 100 };
    },
  },
  'Eight reads of 50 MB': {
    serves: ['application/json', () => json(50 * MB)],
    workflow: counting,
    async load({ url }) {
      const statuses = await times(8, () => post(`${url}/execute/w`, KEY_HEADER));
      const value = share(statuses, 200) && share(statuses, 200) + share(statuses, 503);
      return { measure: 'answered, some with 200 and the rest 503', value, atLeast: 8 };
    },
  },
  'One XML reply of 50 MB': {
    serves: ['application/xml', () => xml(50 * MB)],
    workflow: counting,
    load: async ({ url }) => ({ measure: 'status', value: await post(`${url}/execute/w`, KEY_HEADER) }),
  },
  '60 replies of 20 MB that nobody reads': {
    serves: ['text/plain', () => 'x'.repeat(20 * MB)],
    workflow: (url) => ({ steps: [read(url)] }),
    load: ({ port }) => linger(port, 60, `GET /execute/w HTTP/1.1\r\nhost: b\r\nbridge-key: ${KEY}\r\n\r\n`, '', 100),
  },
  '60 cached slices of 20 MB texts': {
    serves: ['text/plain', () => 'x'.repeat(20 * MB)],
    workflow: (url) => ({
      steps: [
        read(url),
        { id: 'keep', type: 'cache', action: 'put', key: '${uuid()}', value: '${data.substring(0, 40)}' },
      ],
    }),
    async load({ call }) {
      for (let n = 0; n < 60; n++) await call('POST', '/execute/w', {});
    },
  },
};

async function measure(name, { serves: [type, make] = ['text/plain', String], workflow, load }) {
  const body = Buffer.from(make());
  const upstream = createServer((_, response) => response.setHeader('content-type', type).end(body));
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  const bridge = await startBridge({
    env: { NODE_OPTIONS: '--max-old-space-size=512' },
    workflows: { w: workflow(`http://127.0.0.1:${upstream.address().port}/`) },
  });
  const measure = `${name}: peak`;
  try {
    const own = await load(bridge);
    await bridge.call('GET', '/healthz');
    const peak = { measure, value: memoryMb(bridge.pid, { peak: true }), unit: 'MB', atMost: CONTAINER_MB };
    return own ? [peak, { ...own, measure: `  ${own.measure}` }] : [peak];
  } catch (error) {
    if (!bridge.output().includes('heap out of memory')) throw error;
    return [{ measure, value: Infinity, unit: 'MB', atMost: CONTAINER_MB }];
  } finally {
    upstream.close().closeAllConnections();
    await stopAll();
  }
}

export default async function () {
  const rows = [];
  for (const [name, each] of Object.entries(CASES)) rows.push(...(await measure(name, each)));
  return rows;
}
