import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { Worker } from 'node:worker_threads';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { afterRunning } from '../../src/base/event-loop-round.ts';
import { makeCertificates } from '../support/certificates.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { cancellable, client, closedUrl, listening, rawServer } from './client.ts';

const ours = await makeCertificates();
const foreign = await makeCertificates();
const mutual = { ca: ours.ca, ...ours.client };

/** Answers with the name in the client's certificate, which serves as a token reply too. */
function secureServer(options) {
  const server = https.createServer(
    { ...ours.server, ca: ours.ca, requestCert: true, ...options },
    (request, response) =>
      response.end(JSON.stringify({ access_token: request.socket.getPeerCertificate().subject?.CN })),
  );
  return listening(server, 'https');
}
const nameSeen = async (sending) => JSON.parse((await sending).body).access_token;

describe('TLS', () => {
  test('a private authority is trusted, and the client certificate stays on its origin', async () => {
    const [home, abroad] = [await secureServer(), await secureServer({ rejectUnauthorized: false })];
    const { send } = client({ baseUrl: home.url, tls: mutual });
    expect([await nameSeen(send(home.url)), await nameSeen(send(abroad.url))]).toEqual(['Test client', undefined]);
  });

  test('a socket is used again though its reply was there by the next round of the event loop', async () => {
    const replies = new Int32Array(new SharedArrayBuffer(4));
    const server = `
      const { parentPort, workerData: { identity, replies } } = require('node:worker_threads');
      const server = require('node:https').createServer(identity, (request, response) =>
        response.end(String(request.socket.remotePort), () => {
          Atomics.add(replies, 0, 1);
          Atomics.notify(replies, 0);
        }));
      server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));`;
    const worker = new Worker(server, { eval: true, execArgv: [], workerData: { identity: ours.server, replies } });
    onTestFinished(() => worker.terminate());
    const url = `https://127.0.0.1:${(await once(worker, 'message'))[0]}`;
    const { send } = client({ baseUrl: url, tls: { ca: ours.ca } });
    const ports = new Set([String((await send(url)).body)]);
    Atomics.wait(replies, 0, 0);
    for (const answered of [1, 2, 3]) {
      const sending = send(url);
      // This comes just after the request is written, and keeps the process busy until it is answered.
      afterRunning(() => Atomics.wait(replies, 0, answered, 20_000));
      ports.add(String((await sending).body));
    }
    expect(ports.size).toBe(1);
  });

  test('the token endpoint gets the client certificate', async () => {
    const [login, api] = [await secureServer(), await mockUpstream({ '*': {} })];
    await client({ baseUrl: api.url, tls: mutual, auth: { type: 'oauth2', tokenUrl: login.url, clientId: 'a' } }).send(
      api.url,
    );
    expect(api.calls[0].headers.authorization).toBe('Bearer Test client');
  });

  test.each([
    ['no authority', {}, undefined, 'not signed by a trusted authority'],
    ['another authority', {}, { ca: foreign.ca }, 'not signed by a trusted authority'],
    ['no client certificate', {}, { ca: ours.ca }, 'requires a TLS client certificate'],
  ])('%s is named, without the host', async (_, serverOptions, tls, cause) => {
    const { url } = await secureServer(serverOptions);
    const { message } = await client({ baseUrl: url, tls }).failure(url);
    expect(message).toMatch(cause);
    expect(message).not.toContain('127.0.0.1');
  });

  test('a port that speaks plain HTTP is named', async () => {
    const url = (await mockUpstream({})).url.replace('http', 'https');
    expect(await client().failure(url)).toMatchObject({
      message: expect.stringContaining('does not speak TLS'),
      facts: { harmless: true },
    });
  });
});

describe('proxies', () => {
  const login = `Basic ${btoa('ann:p@ss')}`;

  /** Tunnels to `target` whatever it is asked for, and answers plain requests itself. */
  async function proxyTo(target) {
    const asked = [];
    const isAllowed = ({ method, url, headers }) => {
      asked.push(`${method} ${url} ${headers.host}`);
      return headers['proxy-authorization'] === login;
    };
    const server = http.createServer((request, response) => response.writeHead(isAllowed(request) ? 200 : 407).end());
    server.on('connect', (request, socket) => {
      if (!isAllowed(request)) return socket.end('HTTP/1.1 407 Login\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(target.port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    const { url } = await listening(server);
    return { asked, url, withLogin: url.replace('//', '//ann:p%40ss@') };
  }

  test('https goes through a tunnel, with TLS from end to end', async () => {
    const target = await secureServer();
    const proxy = await proxyTo(target);
    const { send } = client({ baseUrl: target.url, tls: mutual }, { env: { HTTPS_PROXY: proxy.withLogin } });
    expect([await nameSeen(send(target.url)), await nameSeen(send(target.url))]).toEqual([
      'Test client',
      'Test client',
    ]);
    expect(proxy.asked).toEqual([`CONNECT 127.0.0.1:${target.port} 127.0.0.1:${target.port}`]);
  });

  test("the certificate behind a tunnel must be for the upstream's name", async () => {
    const proxy = await proxyTo(await secureServer());
    const { failure } = client(
      { baseUrl: 'https://crm.invalid', tls: mutual },
      { env: { https_proxy: proxy.withLogin } },
    );
    expect((await failure('https://crm.invalid')).message).toContain('for another host name');
    expect(proxy.asked).toEqual(['CONNECT crm.invalid:443 crm.invalid:443']);
  });

  test('http is forwarded, unless NO_PROXY covers it', async () => {
    const [proxy, direct] = [await proxyTo(), await mockUpstream({ '*': {} })];
    const { send } = client(undefined, { env: { HTTP_PROXY: proxy.withLogin, NO_PROXY: '127.0.0.1' } });
    expect((await send('http://crm.invalid/a?b=1')).status).toBe(200);
    await send(direct.url);
    expect(proxy.asked).toEqual(['GET http://crm.invalid/a?b=1 crm.invalid']);
    expect(direct.calls[0].headers['proxy-authorization']).toBeUndefined();
  });

  test.each(['http', 'https'])('a proxy that refuses or is down is named (%s)', async (scheme) => {
    const through = (proxy) =>
      client(undefined, { env: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } }).failure(`${scheme}://crm.invalid`);
    expect((await through((await proxyTo()).url)).message).toBe(
      'The proxy refused to reach the upstream, with status 407.',
    );
    expect((await through(await closedUrl())).message).toBe('The proxy cannot be reached: the connection was refused.');
  });

  test('a proxy that never answers is given up on, like any host that does not connect', async () => {
    let onAsked = () => {};
    const asked = new Promise((resolve) => {
      onAsked = resolve;
    });
    const proxy = await rawServer(() => onAsked());
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const failed = client(undefined, { env: { HTTPS_PROXY: proxy.url } }).failure('https://crm.invalid');
    await asked;
    vi.advanceTimersByTime(10_000);
    expect(await failed).toMatchObject({
      message: 'The proxy cannot be reached: the connection timed out.',
      facts: { harmless: true },
    });
  });

  test.each([
    ['for the tunnel', ''],
    ['for the handshake inside it', 'HTTP/1.1 200 OK\r\n\r\n'],
  ])('cancelling the wait %s closes the socket', async (_, answer) => {
    let chunks = 0;
    const proxy = await rawServer((socket) => ++chunks === 1 && socket.write(answer));
    const cancellation = cancellable();
    const failed = client(undefined, { env: { HTTPS_PROXY: proxy.url } }).failure('https://crm.invalid', {
      cancellation,
    });
    await vi.waitFor(() => expect(chunks).toBe(answer ? 2 : 1), { timeout: 5000 });
    cancellation.cancel();
    expect((await failed).facts.harmless).toBe(true);
    await vi.waitFor(() => expect(proxy.sockets.size).toBe(0), { timeout: 5000 });
  });
});
