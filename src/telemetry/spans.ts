import {
  type Attributes,
  type Context,
  createTraceState,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace as tracing,
} from '@opentelemetry/api';
import { systemClock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import { within } from '../base/waiting.ts';
import { patience } from '../brokers/patience.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import type { RunTrace, StepTrace, TracedError } from '../engine/trace.ts';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  defaultResource,
  detectResources,
  envDetector,
  JsonExporter,
  ProtobufExporter,
  resourceFromAttributes,
  type SpanExporter,
} from './otel-sdk.ts';
import type { OtlpProtocol } from './otel-settings.ts';

export interface Spans {
  /** Decides now whether the run is sampled, since upstreams must be told. Its steps' spans are made from its trace. */
  start(workflow: Workflow, request: RunRequest): { traceparent: string; end(trace: RunTrace): void };
  close(): Promise<void>;
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;

/** Nothing is registered globally, so a program that embeds the bridge keeps its own OpenTelemetry setup. */
export function openSpans(protocol: OtlpProtocol, log: Log): Spans {
  const exporter = protocol === 'http/json' ? new JsonExporter() : new ProtobufExporter();
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'api-bridge' }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(loggingFailures(exporter, log))],
  });
  const tracer = provider.getTracer('api-bridge');
  return {
    start(workflow, request) {
      const name = workflow.version === 0 ? '(draft)' : workflow.name;
      const span = tracer.startSpan(
        name,
        { kind: SpanKind.SERVER, startTime: systemClock.now() },
        callersContext(request),
      );
      const { traceId, spanId, traceFlags } = span.spanContext();
      return {
        traceparent: `00-${traceId}-${spanId}-0${traceFlags & 1}`,
        end(trace) {
          if (span.isRecording()) record(tracer, span, trace);
        },
      };
    },
    close: () => within(patience.close, provider.shutdown()).catch(() => {}),
  };
}

function callersContext({ headers: { traceparent, tracestate } }: RunRequest): Context {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(String(traceparent)) ?? [];
  if (!traceId || !spanId) return ROOT_CONTEXT;
  const traceState = tracestate ? createTraceState(String(tracestate)) : undefined;
  return tracing.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId,
    traceFlags: Number(`0x${flags}`),
    traceState,
    isRemote: true,
  });
}

function record(tracer: Tracer, runSpan: Span, trace: RunTrace): void {
  const spans: Span[] = [];
  for (const step of trace.steps) {
    const parent = tracing.setSpan(ROOT_CONTEXT, spans[step.parent ?? -1] ?? runSpan);
    const startTime = trace.startedAt + step.startMs;
    const kind = step.method ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = tracer.startSpan(step.id, { kind, startTime, attributes: stepAttributes(step) }, parent);
    spans.push(span);
    finish(span, step.state === 'failed' ? step.error : undefined, startTime + step.durationMs);
  }
  runSpan.setAttributes({
    'bridge.run.id': trace.id,
    'bridge.run.state': trace.state,
    'bridge.workflow.version': trace.version,
    'bridge.run.omitted_steps': trace.omittedSteps,
    'http.response.status_code': trace.status,
  });
  finish(runSpan, trace.error, trace.startedAt + trace.durationMs);
}

function stepAttributes(step: StepTrace): Attributes {
  return {
    'bridge.step.type': step.type,
    'bridge.step.state': step.state,
    'bridge.step.index': step.index,
    'bridge.step.attempts': step.attempts,
    'bridge.step.pages': step.pages,
    'bridge.step.items': step.items,
    'bridge.connection': step.connection,
    'http.request.method': step.method,
    'http.response.status_code': step.status,
    'url.template': step.url,
  };
}

function finish(span: Span, error: TracedError | undefined, endTime: number): void {
  if (error) span.setAttribute('error.type', error.code).setStatus({ code: SpanStatusCode.ERROR, message: error.code });
  span.end(endTime);
}

/** The SDK is silent about a collector that cannot be reached. This logs each outage once. */
function loggingFailures(exporter: SpanExporter, log: Log): SpanExporter {
  let isFailing = false;
  return {
    export(spans, done) {
      exporter.export(spans, (result) => {
        const error: NodeJS.ErrnoException | undefined = result.error;
        if (error && !isFailing) log.warn({ cause: error.code ?? error.name }, 'Cannot export spans');
        isFailing = error !== undefined;
        done(result);
      });
    },
    shutdown: () => exporter.shutdown(),
  };
}
