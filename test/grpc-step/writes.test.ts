import { once } from 'node:events';
import { constants, createServer } from 'node:http2';
import { status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { cli, serveProcess } from '../support/cli.ts';
import { hang } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';
import { bridgeTo, callStep, failing, grpcBank, proto } from './support.ts';

const transfer = (more) => ({
  steps: [callStep('Debit', { compensate: callStep('Refund'), ...more }), callStep('Credit', more)],
  response: { body: '${credit}' },
});

test('a refused write is undone, and one that may have been made is uncertain', async () => {
  const Credit = ({ request }) =>
    failing(status[request.name], request.amount ? 'Sent message larger than max (5 vs. 4)' : '')();
  const bank = await grpcBank({ Debit: () => ({}), Refund: () => ({}), Credit });
  const bridge = await bridgeTo(bank);
  await bridge.put('w', transfer());
  const doubtful = ['CANCELLED', 'UNKNOWN', 'DEADLINE_EXCEEDED', 'INTERNAL', 'UNAVAILABLE', 'DATA_LOSS'];
  for (const name of Object.keys(status).filter((each) => status[each] > 0)) {
    const { uncertain } = (await bridge.execute('w', { name })).json;
    expect([name, uncertain, bank.methods().at(-1)]).toEqual(
      doubtful.includes(name) ? [name, ['credit'], 'Credit'] : [name, undefined, 'Refund'],
    );
  }
  expect((await bridge.execute('w', { name: 'RESOURCE_EXHAUSTED', amount: 1 })).json.uncertain).toEqual(['credit']);
});

test('a write is retried only under a key, which stays the same', async () => {
  const bank = await grpcBank({ Debit: (_, id) => (id < 3 ? failing(status.UNAVAILABLE)() : { id }) });
  const bridge = await bridgeTo(bank);
  const retry = { delay: '1ms' };
  const unsafe = await bridge.api('PUT', '/api/workflows/w', { body: { steps: [callStep('Debit', { retry })] } });
  expect(unsafe.json.findings.map(({ code }) => code)).toEqual(['unsafe_retry']);
  expect((await bridge.run([callStep('Debit', { retry, idempotencyKey: true })])).json.id).toBe(3);
  expect([...new Set(bank.calls.map(({ headers }) => headers['idempotency-key']))]).toEqual([
    expect.stringMatching(/^\w{32}$/),
  ]);
});

test('a call that never left is certain, one that was turned away is sent again, and one that was cut off is not', async () => {
  const fates = [];
  const server = createServer().on('stream', (stream) => {
    stream.on('error', () => {});
    const fate = fates.shift();
    if (fate === 'refuse') return stream.close(constants.NGHTTP2_REFUSED_STREAM);
    if (fate === 'cut') return stream.session.destroy();
    stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: fate !== 'noTrailers' });
    stream
      .on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }))
      .end(Buffer.from([0, 0, 0, 0, 2, 8, 1]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const bridge = await bridgeTo({ baseUrl: `grpc://127.0.0.1:${server.address().port}` });
  await bridge.put('debit', [callStep('Debit')]);
  await bridge.put('get', [callStep('Get')]);
  const meeting = async (name, ...next) => fates.push(...next) && (await bridge.execute(name)).json;
  expect(await meeting('debit', 'refuse')).toEqual({ id: 1, note: '' });
  expect(await meeting('get', 'cut')).toEqual({ id: 1, note: '' });
  expect(await meeting('debit', 'noTrailers')).toMatchObject({
    code: 'upstream_connection_lost',
    uncertain: ['debit'],
  });
  expect(await meeting('debit', 'cut')).toMatchObject({ code: 'upstream_connection_lost', uncertain: ['debit'] });
  server.close();
  const unsent = (await bridge.execute('debit')).json;
  expect([unsent.code, unsent.uncertain]).toEqual(['upstream_unreachable', undefined]);
});

test('after a kill, a write under a key is sent again as it was, and one with none waits for a person', async () => {
  const bank = await grpcBank({ Debit: () => ({ id: 1 }), Credit: (_, id) => (id <= 2 ? hang() : { id }) });
  const cwd = scratchFolder({
    'bridge.yaml': JSON.stringify({ workflows: 'flows', connections: { bank: { baseUrl: bank.baseUrl, proto } } }),
    'flows/keyed.json': JSON.stringify(transfer({ idempotencyKey: true })),
    'flows/bare.json': JSON.stringify(transfer()),
  });
  const first = await serveProcess([], { cwd });
  for (const name of ['keyed', 'bare'])
    first.request('POST', `/execute/${name}`, `{"name":"${name}","amount":9007199254740993}`).catch(() => {});
  await eventually(() => expect(bank.calls).toHaveLength(4));
  await first.stop('SIGKILL');

  const second = await serveProcess([], { cwd });
  await eventually(async () => {
    const { runs } = await (await second.request('GET', '/api/runs')).json();
    expect(runs.map(({ workflow, state }) => `${workflow} ${state}`).sort()).toEqual([
      'bare interrupted',
      'keyed completed',
    ]);
  });
  const sent = ({ method, request, headers }) => [method, request, headers['idempotency-key']];
  const cutOff = bank.calls.find(({ method, request }) => method === 'Credit' && request.name === 'keyed');
  expect(bank.calls.slice(4).map(sent)).toEqual([sent(cutOff)]);
});

test('workflow tests answer with canned messages, and a test run writes such a test', async () => {
  const bank = await grpcBank({
    Debit: () => ({ id: 1 }),
    Refund: () => ({}),
    Credit: failing(status.NOT_FOUND, 'Who?'),
  });
  const source = JSON.stringify(transfer());
  const { testFile } = (
    await (
      await bridgeTo(bank)
    ).api('POST', '/api/test-runs', {
      body: { source, name: 'recorded', request: { body: { name: 'ada', amount: 5 } } },
    })
  ).json;
  const cwd = scratchFolder({
    'config/bridge.yaml': `connections: { bank: { baseUrl: "\${env.NOT_SET}", proto: ../protos/a.proto } }`,
    'protos/a.proto': `syntax = "proto3"; package shop.v1;
      message Entry { string name = 1; int64 amount = 2; } message Receipt { int32 id = 1; string note = 2; }
      service Bank { ${['Debit', 'Credit', 'Refund'].map((name) => `rpc ${name}(Entry) returns (Receipt);`).join(' ')} }`,
    'recorded.json': source,
    'recorded.test.yaml': testFile,
    'written.test.yaml': `
workflow: recorded.json
cases:
  - name: defaults are filled in
    request: { body: { name: ada } }
    upstreams:
      - { request: { url: /shop.v1.Bank/Debit, body: { name: ada } } }
      - { request: { url: /shop.v1.Bank/Credit }, response: { body: { id: 2 } } }
    expect: { body: { id: 2, note: "" } }
  - name: a code fails the step
    upstreams:
      - { request: { url: /shop.v1.Bank/Debit }, response: { status: ABORTED } }
    expect: { problem: { upstreamStatus: 409, detail: The upstream answered ABORTED. } }
  - name: a reply with a slip
    upstreams:
      - { request: { url: /shop.v1.Bank/Debit }, response: { body: { idd: 2 } } }
`,
  });
  const { stdout } = await cli(['test', '.', '--config', 'config/bridge.yaml'], { cwd });
  expect(stdout).toMatch('body.idd is no field of shop.v1.Receipt');
  expect(stdout).toMatch(/3 passed.*1 failed/);
});
