// All that the bridge uses of the OpenTelemetry SDK. Its packages take 25 MB, mostly for metrics, logs and other module
// formats, so they are not installed: the build replaces this file with a bundle (scripts/bundle-otel-sdk.js).
export { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
export { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
export { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
export { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
