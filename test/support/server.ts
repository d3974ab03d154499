import { expect, onTestFinished } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { createService } from '../../src/service/create-service.ts';
import { listen } from '../../src/transports/listen.ts';
import { send } from './http-client.ts';

export const ADMIN_KEY = 'test-admin-key-0123456789abcdef';

/**
 * A bridge in this process, on free ports, closed when the test ends. `config` is as it would be written; the other
 * options go to `createService`. With no `dataFolder` or `store`, it keeps everything in memory.
 */
export async function startBridge({ config = {}, grpcPort = 0, ...options } = {}) {
  const service = await createService({ config: parseConfig(config), adminKey: ADMIN_KEY, ...options });
  const listeners = await listen(service, { port: 0, grpcPort });
  service.startTriggers();
  service.startSchedules();
  async function close() {
    await Promise.all([service.drain(), listeners.close()]);
    await service.close();
  }
  onTestFinished(() => {
    for (const run of [...service.launcher.inFlight()]) run.cancel();
    return close();
  });
  return { ...restClient(listeners.url), grpcUrl: listeners.grpcUrl, service, close };
}

/** Calls as the admin, unless `key` is another one or null. Each gives `{ status, headers, bytes, text, json }`. */
export function restClient(url) {
  const api = (method, path, { key = ADMIN_KEY, headers, ...options } = {}) =>
    send(url, method, path, { ...options, headers: { ...(key && { 'bridge-key': key }), ...headers } });
  const execute = (name, body = {}, options = {}) => api('POST', `/execute/${name}`, { body, ...options });

  /** Registers a definition (text, an object, or a list of steps), which must have no findings. */
  async function put(name, definition) {
    const body = Array.isArray(definition) ? { steps: definition } : definition;
    const reply = await api('PUT', `/api/workflows/${name}`, { body });
    expect(reply.status, reply.text).toBeLessThan(300);
    return reply;
  }

  /** Registers a definition as `w`, and executes it. */
  async function run(definition, body, options) {
    await put('w', definition);
    return execute('w', body, options);
  }

  return { url, api, put, execute, run };
}

export { eventually } from './eventually.ts';
