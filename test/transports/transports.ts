import { onTestFinished } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { RemoteApi } from '../../src/transports/grpc/remote-api.ts';
import { listenRest } from '../../src/transports/rest/server.ts';
import { readable } from '../support/http-client.ts';
import { restClient } from '../support/server.ts';
import { grpcClient } from './grpc-client.ts';

/** An adapter in this process, and a client of it. */
export async function startAdapter(grpcUrl, tls) {
  const api = new RemoteApi({ address: new URL(grpcUrl).host, tls, log: silentLog });
  const listener = await listenRest(api, { host: '127.0.0.1', port: 0, log: silentLog });
  onTestFinished(() => listener.close().finally(() => api.close()));
  return restClient(listener.url);
}

/**
 * The calls that every transport has, in one shape. A call that the bridge refuses gives `{ refused: code, detail }`.
 * `execute` takes a name or `[method, path]`.
 */
export const transports = {
  REST: async (bridge) => overRest(bridge),
  'the adapter': async (bridge) => overRest(await startAdapter(bridge.grpcUrl)),
  'gRPC with protobuf': async (bridge) => overGrpc(grpcClient(bridge.grpcUrl)),
  'gRPC with JSON': async (bridge) => overGrpc(grpcClient(bridge.grpcUrl, { codec: 'json' })),
};

function overRest({ api }) {
  async function call(method, path, options, read = ({ json }) => json) {
    const reply = await api(method, path, options);
    const isRefusal = reply.status >= 400 && !reply.headers['bridge-run-id'];
    return isRefusal ? { refused: reply.json.code, detail: reply.text } : read(reply);
  }
  const at = (name) => `/api/workflows/${name}`;
  const ifMatch = (version) => version && { 'if-match': `"${version}"` };
  return {
    register: (name, body, { key, version } = {}) => call('PUT', at(name), { key, body, headers: ifMatch(version) }),
    get: (name, version = '') =>
      call('GET', `${at(name)}?version=${version}`, {}, ({ json }) => ({ version: json.version, text: json.source })),
    list: (options) => call('GET', '/api/workflows', options, ({ json }) => json.workflows),
    delete: (name) => call('DELETE', at(name), {}, () => ({})),
    transform: (body, source, options) =>
      call('POST', '/transform', { ...options, body, headers: { 'content-type': source } }, ({ text }) => text),
    execute(target, { query = [], contentType, headers, ...options } = {}) {
      const [method, path] = Array.isArray(target) ? target : ['POST', `/execute/${target}`];
      const all = { ...headers, ...(contentType && { 'content-type': contentType }) };
      return call(method, `${path}?${new URLSearchParams(query)}`, { ...options, headers: all }, (reply) => reply);
    },
  };
}

function overGrpc(client) {
  function call(name, request, { key, signal } = {}, read = (response) => response) {
    const pending = client.call(name, request, { key });
    signal?.addEventListener('abort', pending.cancel);
    return pending.then(read, (error) => ({ refused: error.metadata.get('bridge-code')[0], detail: error.details }));
  }
  const pairs = (entries) => entries.map(([name, value]) => ({ name, value }));
  return {
    register: (name, definition, { key, version } = {}) =>
      call('RegisterWorkflow', { name, definition, expectedVersion: version }, { key }),
    get: (name, version) =>
      call('GetWorkflow', { name, version }, {}, (found) => ({ version: found.version, text: found.definition })),
    list: (options) => call('ListWorkflows', {}, options, ({ workflows }) => workflows),
    delete: (name) => call('DeleteWorkflow', { name }),
    transform: (text, sourceFormat, options) =>
      call('Transform', { payload: Buffer.from(text), sourceFormat }, options, ({ payload }) => payload.toString()),
    execute(target, { query = [], headers = {}, body = '', contentType, ...options } = {}) {
      const chosen = Array.isArray(target) ? { method: target[0], path: target[1] } : { name: target };
      const parts = {
        body: Buffer.from(body),
        contentType,
        query: pairs(query),
        headers: pairs(Object.entries(headers)),
      };
      return call('Execute', { ...chosen, ...parts }, options, (response) => {
        const fields = {};
        for (const { name, value } of response.headers)
          fields[name] = name in fields ? [fields[name], value].flat() : value;
        return readable(response.status, fields, response.body);
      });
    },
  };
}
