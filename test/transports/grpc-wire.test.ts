// What a gRPC library would not send, or would hide, on bare HTTP/2.
import { once } from 'node:events';
import { connect, constants } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { ADMIN_KEY, startBridge } from '../support/server.ts';

const EXECUTE = '/apibridge.v1.BridgeService/Execute';

function frame(message, { gzip = false } = {}) {
  const bytes = gzip ? gzipSync(JSON.stringify(message)) : Buffer.from(JSON.stringify(message));
  const prefix = Buffer.from([gzip ? 1 : 0, 0, 0, 0, 0]);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}

/** Gives a function that opens a call. Its `outcome` reads the call to its end. */
function callsTo(bridge) {
  const session = connect(bridge.grpcUrl.replace('grpc:', 'http:'));
  onTestFinished(() => session.destroy());
  return (path, metadata) => {
    const headers = { 'content-type': 'application/grpc+json', te: 'trailers', 'bridge-key': ADMIN_KEY, ...metadata };
    const stream = session.request({ ':method': 'POST', ':path': path, ...headers });
    const fields = {};
    for (const event of ['response', 'trailers']) stream.on(event, (received) => Object.assign(fields, received));
    async function outcome() {
      const bytes = Buffer.concat(await stream.toArray());
      const message = bytes.length > 0 ? JSON.parse(bytes.subarray(5)) : undefined;
      return { status: status[fields['grpc-status']], contentType: fields['content-type'], message };
    }
    return Object.assign(stream, { outcome });
  };
}

/** A bridge whose workflow `pay` makes one write, which `answer` answers. */
async function payingBridge(answer = { paid: true }) {
  const upstream = await mockUpstream({ '/pay': answer });
  const bridge = await startBridge();
  await bridge.put('pay', [{ id: 'pay', type: 'http', target: { url: `${upstream.url}/pay`, method: 'POST' } }]);
  return { bridge, upstream, open: callsTo(bridge) };
}

const bodyOf = ({ message }) => JSON.parse(Buffer.from(message.body, 'base64'));

test.each([
  ['/apibridge.v1.BridgeService/ListWorkflows', 'OK', { workflows: [] }],
  ['/grpc.health.v1.Health/Check', 'OK', { status: 'SERVING' }],
  [EXECUTE, 'INVALID_ARGUMENT', undefined],
])('%s answers application/grpc+json in kind', async (path, status, message) => {
  const open = callsTo(await startBridge());
  expect(await open(path).end(frame({})).outcome()).toEqual({ status, contentType: 'application/grpc+json', message });
});

test('a message may be compressed, or come a byte at a time', async () => {
  const { open } = await payingBridge();
  const compressed = open(EXECUTE, { 'grpc-encoding': 'gzip' }).end(frame({ name: 'pay' }, { gzip: true }));
  expect(bodyOf(await compressed.outcome())).toEqual({ paid: true });
  const slow = open(EXECUTE);
  for (const byte of frame({ name: 'pay' })) await new Promise((resolve) => slow.write(Buffer.of(byte), resolve));
  expect(bodyOf(await slow.end().outcome())).toEqual({ paid: true });
});

test('a call that is not one whole message, sent in time, starts no run', async () => {
  const { bridge, upstream, open } = await payingBridge();
  const request = frame({ name: 'pay' });
  for (const bytes of [Buffer.alloc(0), request.subarray(0, -1), Buffer.concat([request, request])]) {
    expect(await open(EXECUTE).end(bytes).outcome()).toMatchObject({ status: 'UNIMPLEMENTED' });
  }

  const late = open(EXECUTE, { 'grpc-timeout': '50m' });
  late.write(request);
  await once(late, 'response');
  expect(await late.end().outcome()).toMatchObject({ status: 'DEADLINE_EXCEEDED' });

  for (let attempt = 0; attempt < 20; attempt++) {
    const expired = open(EXECUTE, { 'grpc-timeout': '1n' }).end(request);
    expect(await expired.outcome()).toMatchObject({ status: 'DEADLINE_EXCEEDED' });
  }

  // Unlike `close`, this resets the stream without ending it first.
  const broken = open(EXECUTE).on('error', () => {});
  await new Promise((resolve) => broken.write(request, resolve));
  broken.destroy(new Error('The client failed.'));
  expect(broken.rstCode).toBe(constants.NGHTTP2_INTERNAL_ERROR);

  expect(await open(EXECUTE).end(request).outcome()).toMatchObject({ status: 'OK' });
  expect((await bridge.api('GET', '/api/runs')).json.runs).toHaveLength(1);
  expect(upstream.calls).toHaveLength(1);
});

test('a response that is still being sent at its deadline arrives whole', async () => {
  const large = { text: 'x'.repeat(300_000) };
  const { open } = await payingBridge(large);
  await open(EXECUTE)
    .end(frame({ name: 'pay' }))
    .outcome();
  const unread = open(EXECUTE, { 'grpc-timeout': '2S' }).end(frame({ name: 'pay' }));
  await once(unread, 'response');
  await sleep(2000);
  const outcome = await unread.outcome();
  expect([outcome.status, bodyOf(outcome)]).toEqual(['OK', large]);
});

test.each(['500H', '600H', '2592000S', '99999999H'])('a deadline of %s does not cut a run short', async (timeout) => {
  const { open } = await payingBridge(() => sleep(30, { paid: true }));
  const outcome = await open(EXECUTE, { 'grpc-timeout': timeout })
    .end(frame({ name: 'pay' }))
    .outcome();
  expect([outcome.status, outcome.message?.status]).toEqual(['OK', 200]);
});

test('a watch with a deadline of a month lasts until the bridge closes', async () => {
  const bridge = await startBridge();
  const watch = callsTo(bridge)('/grpc.health.v1.Health/Watch', { 'grpc-timeout': '720H' }).end(frame({}));
  const [trailers] = [once(watch, 'trailers'), await once(watch, 'data')];
  await sleep(30);
  await bridge.close();
  expect((await trailers)[0]['grpc-status']).toBe('0');
});

test('closing waits for a client that is still reading, and drops one that is not', async () => {
  const large = { text: 'x'.repeat(800_000) };
  const { bridge, open } = await payingBridge(large);
  const [reading, stalled] = [open, callsTo(bridge)].map((each) => each(EXECUTE).end(frame({ name: 'pay' })));
  await Promise.all([reading, stalled.on('error', () => {})].map((stream) => once(stream, 'response')));
  const closed = bridge.close();
  const chunks = [];
  for await (const chunk of reading) {
    chunks.push(chunk);
    // About seven seconds in all, which is longer than a stalled client is given.
    await sleep(chunk.length / 150);
  }
  expect(bodyOf({ message: JSON.parse(Buffer.concat(chunks).subarray(5)) })).toEqual(large);
  await closed;
});
