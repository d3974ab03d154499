import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { protobufCodec } from '../../dist/transports/grpc/codecs.js';
import { bridgeService, methodOf } from '../../dist/transports/grpc/contract.js';
import { KEY_HEADER } from '../support/bridge.js';
import { enrichData, loadEnrich, startEnrichBridge, startEnrichUpstream } from '../support/enrich.js';
import { cpuSeconds, memoryMb, moveToLoadCore } from '../support/processes.js';
import { interleaved } from '../support/stats.js';

const CALLS_AT_ONCE = 64;
const CHANNELS = 4;
const SECONDS = 8;
const FRAME_HEADER = 5;
const { path, requestType, responseType } = methodOf(bridgeService, 'Execute');
const HEADERS = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers', ...KEY_HEADER };

const message = protobufCodec.encode(requestType, { name: 'enrich', query: [{ name: 'customerId', value: 'c-1001' }] });
const frame = Buffer.concat([Buffer.alloc(FRAME_HEADER), message]);
frame.writeUInt32BE(message.length, 1);

/** Gives the reply's body. It is on bare HTTP/2, since a full gRPC client would cost as much as the server. */
async function execute(channel) {
  const chunks = [];
  const stream = channel.request(HEADERS).end(frame);
  await once(
    stream.on('data', (chunk) => chunks.push(chunk)),
    'end',
  );
  const { status, body } = responseType.decode(Buffer.concat(chunks).subarray(FRAME_HEADER));
  assert.equal(status, 200);
  return body;
}

async function loadOverGrpc({ grpcPort, pid }) {
  const channels = Array.from({ length: CHANNELS }, () => connect(`http://127.0.0.1:${grpcPort}`));
  const expected = await execute(channels[0]);
  assert.deepEqual(JSON.parse(expected), enrichData());
  const [startedAt, cpuBefore] = [performance.now(), cpuSeconds(pid)];
  let calls = 0;
  const keepCalling = async (_, index) => {
    for (; performance.now() - startedAt < SECONDS * 1000; calls++) {
      assert.ok(expected.equals(await execute(channels[index % CHANNELS])), 'A reply was wrong');
    }
  };
  await Promise.all(Array.from({ length: CALLS_AT_ONCE }, keepCalling));
  const seconds = (performance.now() - startedAt) / 1000;
  for (const channel of channels) channel.close();
  return { rate: calls / seconds, cpuMicros: ((cpuSeconds(pid) - cpuBefore) * 1e6) / calls };
}

export default async function () {
  moveToLoadCore();
  const upstream = await startEnrichUpstream();
  const [forRest, forGrpc] = [await startEnrichBridge(upstream), await startEnrichBridge(upstream)];
  const { rest, grpc } = await interleaved({
    rest: () => loadEnrich(forRest, { seconds: SECONDS, connections: CALLS_AT_ONCE }),
    grpc: () => loadOverGrpc(forGrpc),
  });
  return [
    { measure: 'Enrich over REST: rate', value: rest.rate, unit: 'req/s' },
    { measure: 'Enrich over REST: CPU per request', value: rest.cpuMicros, unit: 'µs' },
    { measure: 'Enrich over gRPC: rate', value: grpc.rate, unit: 'req/s' },
    { measure: 'Enrich over gRPC: CPU per request', value: grpc.cpuMicros, unit: 'µs' },
    { measure: 'Enrich over gRPC: peak memory', value: memoryMb(forGrpc.pid, { peak: true }), unit: 'MB' },
    { measure: "gRPC's rate against REST's", value: grpc.rate / rest.rate, unit: '×', atLeast: 0.8 },
  ];
}
