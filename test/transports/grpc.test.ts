import { credentials, status } from '@grpc/grpc-js';
import { service as health } from 'grpc-health-check';
import { expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { ADMIN_KEY, eventually, startBridge } from '../support/server.ts';
import { grpcClient } from './grpc-client.ts';

const says = (value) => JSON.stringify({ steps: [{ id: 'say', type: 'transform', value }] });
const fetches = (url) => ({ steps: [{ id: 'fetch', type: 'http', target: { url } }] });

test('an inline definition runs for an editor only, and is not registered', async () => {
  const keys = [{ name: 'web', key: 'web-key', role: 'caller' }];
  const { call } = grpcClient((await startBridge({ config: { auth: { keys } } })).grpcUrl);
  const request = { definition: says('${context.n}'), body: Buffer.from('{"n":1}') };
  const { body, runId } = await call('Execute', request);
  expect([body.toString(), runId]).toEqual(['1', expect.stringMatching(/^[\da-f-]{36}$/)]);
  await expect(call('Execute', request, { key: 'web-key' })).rejects.toMatchObject({ code: status.PERMISSION_DENIED });
  expect((await call('ListWorkflows')).workflows).toEqual([]);
});

test('refusals have the status that a gRPC client expects', async () => {
  const { call } = grpcClient((await startBridge()).grpcUrl);
  const codeOf = (request, options) => call('Execute', request, options).catch(({ code }) => status[code]);
  expect(await codeOf({ name: 'nowhere' })).toBe('NOT_FOUND');
  expect(await codeOf({ name: 'nowhere' }, { key: 'wrong' })).toBe('UNAUTHENTICATED');
  expect(await codeOf({ method: 'GET', path: '/api/workflows' })).toBe('NOT_FOUND');
  for (const request of [{}, { name: 'a', definition: says(1) }, { path: '/a' }, { definition: 'steps: 1' }]) {
    expect(await codeOf(request)).toBe('INVALID_ARGUMENT');
  }
});

test('a message too large to be read names the limit', async () => {
  const { call } = grpcClient((await startBridge({ config: { limits: { requestBody: '1KiB' } } })).grpcUrl);
  const error = await call('Transform', { payload: Buffer.alloc(3e6) }).catch((refusal) => refusal);
  expect([error.code, error.metadata.get('bridge-code')]).toEqual([status.RESOURCE_EXHAUSTED, ['body_too_large']]);
  expect(error.details).toContain('limits.requestBody (1KiB)');
});

test("a key in the metadata is hidden, and an upstream's own Authorization gets through beside it", async () => {
  const { call } = grpcClient((await startBridge()).grpcUrl);
  const request = { definition: says('${request.headers}'), headers: [{ name: 'Authorization', value: 'Basic x' }] };
  const { body } = await call('Execute', request, { key: null, metadata: { authorization: `Bearer ${ADMIN_KEY}` } });
  expect(JSON.parse(body)).toEqual({ authorization: 'Basic x' });
});

test.each([
  ['Execute', { name: 'w' }],
  ['Forward', { method: 'POST', url: '/execute/w', headers: [{ name: 'bridge-key', value: ADMIN_KEY }] }],
])('the deadline of %s bounds even a run that has written', async (method, request) => {
  const upstream = await mockUpstream({ '/pay': {}, '/slow': hang });
  const bridge = await startBridge();
  const pay = { id: 'pay', type: 'http', target: { url: `${upstream.url}/pay`, method: 'POST' } };
  await bridge.put('w', { timeout: '1h', steps: [pay, ...fetches(`${upstream.url}/slow`).steps] });
  const { call } = grpcClient(bridge.grpcUrl);
  await call('ListWorkflows');
  await call(method, request, { deadline: Date.now() + 1500 }).catch(() => {});
  await eventually(async () => {
    const [run] = (await bridge.api('GET', '/api/runs')).json.runs;
    expect(run).toMatchObject({ state: 'failed', error: { code: 'timeout' } });
  });
});

test('closing finishes calls in flight and tells health watchers', async () => {
  let release = null;
  const upstream = await mockUpstream({ '/held': () => new Promise((resolve) => (release = resolve)) });
  const bridge = await startBridge();
  await bridge.put('w', fetches(`${upstream.url}/held`));
  const { call, client } = grpcClient(bridge.grpcUrl);
  const { path, requestSerialize, responseDeserialize } = health.Watch;
  const watch = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, { service: '' });
  const [updates, held] = [watch.toArray(), call('Execute', { name: 'w' })];
  await eventually(() => expect(upstream.calls).toHaveLength(1));
  const closed = bridge.close();
  expect(await updates).toEqual([{ status: 'SERVING' }, { status: 'NOT_SERVING' }]);
  release({ done: true });
  expect((await held).body.toString()).toBe('{"done":true}');
  await closed;
});

test('with mTLS, a call needs a certificate from the authority, and still a key', async () => {
  const [{ ca, server, client }, other] = await Promise.all([makeCertificates(), makeCertificates()]);
  const bridge = await startBridge({ config: { tls: { ...server, clientCa: ca } } });
  const list = (pair, options) => {
    const files = [ca, pair?.key, pair?.cert].map((text) => text && Buffer.from(text));
    const url = bridge.grpcUrl.replace('127.0.0.1', 'localhost');
    return grpcClient(url, { channelCredentials: credentials.createSsl(...files) }).call('ListWorkflows', {}, options);
  };
  expect(await list(client)).toEqual({ workflows: [] });
  await expect(list(client, { key: null })).rejects.toMatchObject({ code: status.UNAUTHENTICATED });
  for (const pair of [undefined, other.client])
    await expect(list(pair)).rejects.toMatchObject({ code: status.UNAVAILABLE });
});
