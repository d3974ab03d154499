import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { onTestFinished } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { startBridge } from '../support/server.ts';

export const proto = packageFile('test/grpc-step/protos/shop/v1/shop.proto');
export const definitions = loadSync(proto, { includeDirs: [packageFile('test/grpc-step/protos')], longs: String });

/** A grpc-js server of shop.v1.Bank. A handler takes the call and its number, and gives the reply or throws a status. */
export async function grpcBank(
  handlers,
  { credentials = ServerCredentials.createInsecure(), options, port: wanted = 0 } = {},
) {
  const calls = [];
  const server = new Server(options);
  const serve = (method, handle) => (call, answer) => {
    calls.push(Object.assign(call, { method, headers: call.metadata.getMap() }));
    const count = calls.filter((each) => each.method === method).length;
    new Promise((resolve) => resolve(handle(call, count))).then((reply) => answer(null, reply), answer);
  };
  const methods = Object.entries(handlers).map(([method, handle]) => [method, serve(method, handle)]);
  server.addService(definitions['shop.v1.Bank'], Object.fromEntries(methods));
  const port = await promisify(server.bindAsync).call(server, `127.0.0.1:${wanted}`, credentials);
  onTestFinished(() => server.forceShutdown());
  return { baseUrl: `grpc://127.0.0.1:${port}`, port, calls, server, methods: () => calls.map(({ method }) => method) };
}

export const failing =
  (code, details = '', metadata) =>
  () =>
    Promise.reject({ code, details, metadata });

export function bridgeTo({ baseUrl }, settings, config) {
  return startBridge({ config: { connections: { bank: { baseUrl, proto, ...settings } }, ...config } });
}

export const callStep = (method, more) => ({
  id: method.toLowerCase(),
  type: 'grpc',
  target: { connection: 'bank', method: `shop.v1.Bank/${method}` },
  input: { message: { name: '${context.name?}', amount: '${context.amount?}' } },
  ...(method === 'Get' && { readOnly: true }),
  ...more,
});
