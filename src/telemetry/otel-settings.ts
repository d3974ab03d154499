import type { Environment } from '../config/substitute.ts';
import { StartError } from '../failure/start-error.ts';

export type OtlpProtocol = 'http/protobuf' | 'http/json';

/** How spans are to be sent, or undefined if they are off. The SDK reads the other OTEL_* variables itself. */
export function otlpProtocol(env: Environment): OtlpProtocol | undefined {
  const exporter = env.OTEL_TRACES_EXPORTER?.trim().toLowerCase();
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true' || exporter === 'none') return undefined;
  if (exporter && exporter !== 'otlp') throw new StartError('OTEL_TRACES_EXPORTER must be otlp or none.');
  if (!(exporter || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT)) return undefined;
  const variable = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL
    ? 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL'
    : 'OTEL_EXPORTER_OTLP_PROTOCOL';
  const protocol = env[variable]?.trim() || 'http/protobuf';
  if (protocol === 'http/protobuf' || protocol === 'http/json') return protocol;
  throw new StartError(`${variable} must be http/protobuf or http/json. Collectors take both on port 4318.`);
}
