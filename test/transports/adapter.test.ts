import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { makeCertificates } from '../support/certificates.ts';
import { cli, serveProcess } from '../support/cli.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, restClient, startBridge } from '../support/server.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { startAdapter } from './transports.ts';

const pays = (url) => [{ id: 'pay', type: 'http', target: { url, method: 'POST' } }];

test('it answers 503 while the bridge is away, and recovers by itself', async () => {
  const proxy = await tcpProxy((await startBridge()).grpcUrl);
  proxy.cut();
  const { api, execute, run } = await startAdapter(proxy.url);
  for (const reply of [await api('GET', '/readyz'), await execute('w')]) {
    expect(reply).toMatchObject({ status: 503, headers: { 'retry-after': '1' }, json: { code: 'unavailable' } });
  }
  expect((await api('GET', '/healthz')).status).toBe(200);
  proxy.restore();
  await eventually(async () => expect((await api('GET', '/readyz')).status).toBe(200));
  expect((await run([{ id: 'a', type: 'transform', value: 1 }])).json).toBe(1);
});

test('a call that is cut off is not sent again, and does not invite a retry', async () => {
  const upstream = await mockUpstream({ '/pay': hang });
  const bridge = await startBridge();
  const proxy = await tcpProxy(bridge.grpcUrl);
  const { api, run } = await startAdapter(proxy.url);
  const paying = run(pays(`${upstream.url}/pay`));
  await eventually(() => expect(upstream.calls).toHaveLength(1));
  proxy.cut();
  proxy.restore();
  const { status, headers, json } = await paying;
  expect([status, headers['retry-after']]).toEqual([503, undefined]);
  expect(json.detail).toContain('may have been carried out');
  await eventually(async () => expect((await api('GET', '/readyz')).status).toBe(200));
  expect([upstream.calls.length, [...bridge.service.launcher.inFlight()].length]).toEqual([1, 1]);
  upstream.server.closeAllConnections();
});

test('a bridge that has gone silent is not ready, and is sent no body', async () => {
  const proxy = await tcpProxy((await startBridge()).grpcUrl);
  const { api, execute } = await startAdapter(proxy.url);
  await eventually(async () => expect((await api('GET', '/readyz')).status).toBe(200));
  proxy.freeze();
  for (const reply of await Promise.all([api('GET', '/readyz'), execute('w')])) {
    expect(reply).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  }
  expect((await api('GET', '/healthz?from=probe')).status).toBe(200);
});

test('a crowd of callers who hang up does not cut off another call', async () => {
  let finishPayment = null;
  const upstream = await mockUpstream({ '/pay': () => new Promise((resolve) => (finishPayment = resolve)) });
  const bridge = await startBridge();
  const { url, put, run } = await startAdapter(bridge.grpcUrl);
  await put('slow', {
    route: 'GET /slow',
    access: 'anonymous',
    timeout: '1h',
    steps: [{ id: 'wait', type: 'wait', duration: '50m' }],
  });
  const paying = run({ timeout: '1h', steps: [{ ...pays(`${upstream.url}/pay`)[0], timeout: '1h' }] });
  const runsReach = (count) => eventually(() => expect([...bridge.service.launcher.inFlight()]).toHaveLength(count));
  await runsReach(1);
  for (let wave = 0; wave < 6; wave++) {
    const crowd = Array.from({ length: 300 }, () => get(`${url}/slow`, { agent: false }).on('error', () => {}));
    await runsReach(301);
    for (const request of crowd) request.destroy();
    await runsReach(1);
  }
  finishPayment({ paid: true });
  expect((await paying).json).toEqual({ paid: true });
});

test('as two processes with TLS on both sides, and draining on SIGTERM', async () => {
  const { ca, server, client } = await makeCertificates();
  const cwd = scratchFolder({
    'ca.pem': ca,
    'server.pem': server.cert,
    'server.key': server.key,
    'client.pem': client.cert,
    'client.key': client.key,
    'bridge.yaml': 'tls: { cert: server.pem, key: server.key, clientCa: ca.pem }',
  });
  const { grpcUrl } = await serveProcess(['--no-http'], { cwd });
  const flags = '--port 0 --ca ca.pem --cert client.pem --key client.key --tls-cert server.pem --tls-key server.key';
  const args = [packageFile('dist/cli/main.js'), 'adapter', '--bridge', grpcUrl, ...flags.split(' ')];
  const adapter = spawn(process.execPath, args, { cwd });
  const exited = once(adapter, 'exit');
  onTestFinished(() => void adapter.kill('SIGKILL'));
  const [ready] = await once(createInterface(adapter.stderr), 'line');
  const { api, execute } = restClient(JSON.parse(ready).url);
  await eventually(async () => expect((await api('GET', '/readyz', { ca })).status).toBe(200));

  const upstream = await mockUpstream({
    '/pay': async () => {
      adapter.kill('SIGTERM');
      await eventually(() => expect(api('GET', '/healthz', { ca })).rejects.toThrow());
      return { paid: true };
    },
  });
  await api('PUT', '/api/workflows/w', { ca, body: { steps: pays(`${upstream.url}/pay`) } });
  expect((await execute('w', {}, { ca })).json).toEqual({ paid: true });
  expect(await exited).toEqual([0, null]);
});

test.each([
  ['--bridge example.com', 'grpc://host:port'],
  ['--bridge grpc://127.0.0.1:1 --ca ca.pem', 'must start with grpcs://'],
  ['--bridge grpcs://127.0.0.1:1 --cert a.pem', '--cert and --key go together'],
])('adapter %s is wrong usage', async (args, complaint) => {
  expect(await cli(['adapter', ...args.split(' ')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(complaint),
  });
});
