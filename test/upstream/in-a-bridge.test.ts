import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { cli } from '../support/cli.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { startBridge } from '../support/server.ts';
import { eventually, listening } from './client.ts';

const via = (url, more) => ({ id: 'a', type: 'http', target: { connection: 'api', url }, ...more });

test("a step's timeout opens the breaker, but a sibling's does not", async () => {
  const up = await mockUpstream({ '*': hang });
  const { run } = await startBridge({
    config: { connections: { api: { baseUrl: up.url, breaker: { failures: 1 } } } },
  });
  const sibling = { id: 'b', type: 'http', target: { url: up.url }, timeout: '50ms' };
  const codes = [];
  for (const step of [
    { id: 'both', type: 'parallel', children: [via('/'), sibling] },
    via('/', { timeout: '50ms' }),
    via('/', { timeout: '50ms' }),
  ]) {
    codes.push((await run([step])).json.code);
  }
  expect(codes).toEqual(['timeout', 'timeout', 'circuit_open']);
});

test("a step's retry covers a token endpoint that is busy", async () => {
  const up = await mockUpstream({
    '/token': (_, count) => (count < 3 ? respond(count === 1 ? 429 : 503) : { access_token: 't1' }),
    '/me': { id: 1 },
  });
  const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', clientSecret: 'hush' };
  const { run } = await startBridge({ config: { connections: { api: { baseUrl: up.url, auth } } } });
  expect((await run([via('/me', { retry: { attempts: 3, delay: '1ms' } })])).json).toEqual({ id: 1 });
});

test('the command line uses PEM files and a proxy that itself speaks TLS', async () => {
  const { ca, server, client } = await makeCertificates();
  const ledger = https.createServer({ ...server, ca, requestCert: true }, (_, response) => response.end('balanced'));
  const { port } = await listening(ledger);
  const asked = [];
  const proxy = https.createServer(server).on('connect', (request, socket) => {
    asked.push(request.url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  const tls = { ca: 'tls/ca.pem', cert: 'tls/cert.pem', key: 'tls/key.pem' };
  const cwd = scratchFolder({
    'bridge.yaml': JSON.stringify({ connections: { api: { baseUrl: `https://localhost:${port}`, tls } } }),
    'w.json': JSON.stringify({ steps: [via('/')] }),
    [tls.ca]: ca,
    [tls.cert]: client.cert,
    [tls.key]: client.key,
  });
  const { url } = await listening(proxy, 'https');
  const env = { https_proxy: url, no_proxy: '', NO_PROXY: '', NODE_EXTRA_CA_CERTS: join(cwd, tls.ca) };
  expect(await cli(['run', 'w.json'], { cwd, env })).toMatchObject({ code: 0, stdout: 'balanced' });
  expect(asked).toEqual([`localhost:${port}`]);
});

describe.runIf(hasPostgres)('two instances on PostgreSQL', () => {
  test('use each rotated refresh token once', async () => {
    let issued = 0;
    let valid = 1;
    const up = await mockUpstream({
      '/token': ({ text }) =>
        new URLSearchParams(text).get('refresh_token') === `r${issued}`
          ? { access_token: `a${++issued}`, refresh_token: `r${issued}` }
          : respond(400, { error: 'invalid_grant' }),
      '/data': ({ headers }) => respond(headers.authorization === `Bearer a${valid}` ? 200 : 401),
    });
    const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', refreshToken: 'r0' };
    const config = { store: await scratchStore(), connections: { api: { baseUrl: up.url, auth } } };
    const instances = [await startBridge({ config }), await startBridge({ config })];
    await instances[0].put('w', [via('/data')]);
    await eventually(() => expect(instances[1].service.catalog.current('w')).toBeDefined());
    for (; valid <= 3; valid++) {
      const replies = await Promise.all([...instances, ...instances].map(({ execute }) => execute('w')));
      expect(replies.map((reply) => reply.status)).toEqual([200, 200, 200, 200]);
    }
    expect(up.paths().filter((path) => path === '/token')).toHaveLength(3);
  });
});
