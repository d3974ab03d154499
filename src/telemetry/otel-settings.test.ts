import { expect, test } from 'vitest';
import { otlpProtocol } from './otel-settings.ts';

const on = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };

test.each([
  [{}, undefined],
  [{ OTEL_SERVICE_NAME: 'a', OTEL_EXPORTER_OTLP_ENDPOINT: '' }, undefined],
  [{ ...on, OTEL_SDK_DISABLED: 'TRUE' }, undefined],
  [{ ...on, OTEL_TRACES_EXPORTER: 'none' }, undefined],
  [on, 'http/protobuf'],
  [{ OTEL_TRACES_EXPORTER: 'otlp' }, 'http/protobuf'],
  [{ ...on, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json' }, 'http/json'],
])('%j gives %s', (env, protocol) => {
  expect(otlpProtocol(env)).toBe(protocol);
});

test('what cannot be honoured stops the start, and is named', () => {
  expect(() => otlpProtocol({ ...on, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' })).toThrow('OTEL_EXPORTER_OTLP_PROTOCOL');
  expect(() => otlpProtocol({ OTEL_TRACES_EXPORTER: 'zipkin' })).toThrow('OTEL_TRACES_EXPORTER');
});
