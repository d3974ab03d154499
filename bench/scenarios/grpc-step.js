import { once } from 'node:events';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { atEnd, freePort, memoryMb, moveToLoadCore, startServer } from '../support/processes.js';
import { interleaved } from '../support/stats.js';
import { load } from '../support/wrk.js';

const SECONDS = 5;
const proto = join(import.meta.dirname, '../support/stock.proto');
const shelves = Array.from({ length: 10 }, (_, count) => ({
  site: `site-${count}`,
  count,
  isCold: count > 6,
  weight: count / 4,
}));
const level = { sku: 'A-1', onHand: '9007199254740993', shelves };

/** On bare HTTP/2 with a fixed answer, since a full gRPC server would cost as much as what is measured. */
async function startStock() {
  const message = loadSync(proto)['shop.v1.Stock'].Get.responseSerialize(level);
  const frame = Buffer.concat([Buffer.alloc(5), message]);
  frame.writeUInt32BE(message.length, 1);
  const server = createServer().on('stream', (stream) => {
    stream.on('error', () => {}).on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    stream.resume().respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.end(frame);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

export default async function () {
  moveToLoadCore();
  const address = await startStock();
  const target = { connection: 'stock', method: 'shop.v1.Stock/Get' };
  const step = { id: 'level', type: 'grpc', target, input: { message: { sku: '${context.sku}' } }, readOnly: true };
  const bridge = await startBridge({
    config: { connections: { stock: { baseUrl: `grpc://${address}`, proto } } },
    workflows: { stock: { route: 'GET /stock/{sku}', steps: [step] } },
  });
  const port = await freePort();
  const peer = await startServer([process.execPath, join(import.meta.dirname, '../peers/grpc-js.js'), port, address], {
    port,
  });
  const measure = (server) => () =>
    load(server, '/stock/A-1', { expected: level, headers: KEY_HEADER, seconds: SECONDS });
  const { ours, byHand } = await interleaved({ ours: measure(bridge), byHand: measure(peer) });
  return [
    { measure: 'A grpc step: rate', value: ours.rate, unit: 'req/s' },
    { measure: 'A grpc step: CPU per request', value: ours.cpuMicros, unit: 'µs' },
    { measure: 'A grpc step: peak memory', value: memoryMb(bridge.pid, { peak: true }), unit: 'MB' },
    { measure: 'grpc-js by hand: rate', value: byHand.rate, unit: 'req/s' },
    { measure: 'grpc-js by hand: CPU per request', value: byHand.cpuMicros, unit: 'µs' },
    {
      measure: "A grpc step's CPU against grpc-js by hand",
      value: ours.cpuMicros / byHand.cpuMicros,
      unit: '×',
      atMost: 1.3,
    },
  ];
}
