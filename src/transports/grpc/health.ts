import { Metadata, type ServerWritableStream } from '@grpc/grpc-js';
import { protoPath } from 'grpc-health-check';
import type { Service } from 'protobufjs';
import { Failure } from '../../failure/failure.ts';
import { codecOf } from './codecs.ts';
import { bridgeService, loadService, methodOf } from './contract.ts';
import { type Dispatcher, sameBytes } from './dispatcher.ts';
import { received } from './methods.ts';
import { toStatus } from './status.ts';

const KNOWN_SERVICES = ['', bridgeService.fullName.slice(1)];
const [SERVING, NOT_SERVING, SERVICE_UNKNOWN] = [1, 2, 3];
const WATCH_EVERY_MS = 250;

export const healthService = withoutList(loadService(protoPath, 'grpc.health.v1.Health'));

/**
 * Serves grpc.health.v1 in both codecs, which the ready-made service cannot.
 * Gives what to call at shutdown: it ends the streams of watchers.
 */
export function serveHealth(dispatcher: Dispatcher, isReady: () => boolean): () => void {
  let isClosing = false;
  const statusOf = (service: string): number => {
    if (!KNOWN_SERVICES.includes(service)) return SERVICE_UNKNOWN;
    return isReady() && !isClosing ? SERVING : NOT_SERVING;
  };
  dispatcher.add<{ service: string }>(methodOf(healthService, 'Check'), async (incoming) => {
    const status = statusOf((await received(incoming)).service);
    if (status === SERVICE_UNKNOWN) throw new Failure('not_found', 'There is no such service.');
    return { status };
  });

  const { path, requestType, responseType } = methodOf(healthService, 'Watch');
  const watch = (call: ServerWritableStream<Buffer, Buffer>): void => {
    try {
      const codec = codecOf(call.request);
      call.sendMetadata(Metadata.fromHttp2Headers({ 'content-type': codec.contentType }));
      const { service } = codec.decode<{ service: string }>(requestType, call.request);
      let told: number | undefined;
      const update = (): void => {
        const status = statusOf(service);
        if (status !== told) call.write(codec.encode(responseType, { status }));
        told = status;
        if (isClosing && !call.writableEnded) call.end();
      };
      const timer = setInterval(update, WATCH_EVERY_MS);
      call.on('cancelled', () => clearInterval(timer));
      update();
    } catch (error) {
      call.emit('error', toStatus(Failure.from(error)));
    }
  };
  dispatcher.server.register(path, watch, sameBytes, sameBytes, 'serverStream');
  return () => {
    isClosing = true;
  };
}

/** `List` is not served, and protobufjs describes its map in a way that makes reflection clients refuse the file. */
function withoutList(health: Service): Service {
  for (const name of ['Health.List', 'HealthListResponse', 'HealthListRequest']) {
    const part = health.root.lookup(`grpc.health.v1.${name}`);
    part?.parent?.remove(part);
  }
  return health;
}
