import { resolve } from 'node:path';
import { isJsonObject } from '../data/json.ts';
import { type RpcMethods, readProtos } from '../protobuf/read-protos.ts';

/** The methods of each connection that has a `proto`. `connections` may be as written. Throws a StartError. */
export function readUpstreamProtos(connections: readonly [string, unknown][], folder: string): Map<string, RpcMethods> {
  return new Map(
    connections.flatMap(([name, settings]) => {
      if (!isJsonObject(settings) || settings.proto === undefined) return [];
      return [[name, readProtos([settings.proto].flat().map((file) => resolve(folder, String(file))))]];
    }),
  );
}
