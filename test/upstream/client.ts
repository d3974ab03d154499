import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import { systemClock } from '../../src/base/clock.ts';
import { connectionSection } from '../../src/config/sections/connections.ts';
import { Failure } from '../../src/failure/failure.ts';
import { createUpstream } from '../../src/upstream/upstream.ts';

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

export function cancellable() {
  const listeners = new Set();
  return {
    reason: undefined,
    deadline: Infinity,
    listeners,
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    cancel(code = 'cancelled', facts = {}) {
      this.reason = new Failure(code, 'Stopped.', facts);
      for (const listener of [...listeners]) listener(this.reason);
    },
  };
}

/** Shared state in memory, whose methods fail while `isDown`. */
export function sharedState() {
  const values = new Map();
  let lock = Promise.resolve();
  const state = {
    values,
    isDown: false,
    get: async (key) => whileUp(() => values.get(key)),
    set: async (key, value) => whileUp(() => void values.set(key, value)),
    withLock(_key, work) {
      const result = lock.then(() => whileUp(work));
      lock = result.catch(() => {});
      return result;
    },
  };
  function whileUp(work) {
    if (state.isDown) throw new Error('the store is down');
    return work();
  }
  return state;
}

/** The client under test. With `settings` it has one connection, `api`, which every call then uses. */
export function client(settings, { env = {}, responseBody = 2 ** 24, state = sharedState() } = {}) {
  const logged = [];
  const line = (fields, message) => logged.push({ ...fields, message });
  let skipped = 0;
  const upstream = createUpstream({
    connections: settings ? { api: connectionSection.parse(settings) } : {},
    limits: { responseBody },
    state,
    env,
    log: { info: line, warn: line },
    clock: { ...systemClock, now: () => systemClock.now() + skipped },
  });
  onTestFinished(() => upstream.close());
  function send(url, { method = 'GET', cancellation = cancellable(), ...more } = {}) {
    const [, origin, path] = /^(\w+:\/\/[^/]+)(.*)$/.exec(url);
    const request = { origin, path: path || '/', method, headers: {}, isRead: method === 'GET', ...more };
    return upstream.send({ connection: settings && 'api', ...request }, cancellation);
  }
  return {
    upstream,
    logged,
    send,
    failure: (url, options) =>
      send(url, options).then(
        (response) => Promise.reject(new Error(`It succeeded with ${response.status}`)),
        (failure) => failure,
      ),
    skip(milliseconds) {
      skipped += milliseconds;
    },
  };
}

/** Starts `server` on loopback until the test ends. `sockets` are those that it has open. */
export async function listening(server, scheme = 'http') {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { url: `${scheme}://127.0.0.1:${port}`, port, sockets };
}

/** A server that is given each chunk that it receives, and writes whatever bytes it likes. */
export function rawServer(onData, scheme) {
  return listening(
    createServer((socket) => socket.on('data', (chunk) => onData(socket, chunk))),
    scheme,
  );
}

/** The address of a server of ours that has just stopped. */
export async function closedUrl() {
  const server = createServer();
  const { url } = await listening(server);
  await once(server.close(), 'close');
  return url;
}
