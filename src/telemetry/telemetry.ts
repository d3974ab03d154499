import { type Caller, permit } from '../access/caller.ts';
import type { Log } from '../base/log.ts';
import type { Brokers } from '../brokers/brokers.ts';
import type { Config } from '../config/schema.ts';
import type { Environment } from '../config/substitute.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import type { RunObserver } from '../engine/run-options.ts';
import type { RunTrace } from '../engine/trace.ts';
import type { Catalog } from '../registry/catalog.ts';
import { Activity } from './activity.ts';
import { type MessageOutcome, Metrics, type TickOutcome, type TriggerName } from './metrics.ts';
import { otlpProtocol } from './otel-settings.ts';
import { TraceEvents } from './trace-events.ts';

export interface TelemetryParts {
  config: Config;
  log: Log;
  env: Environment;
  brokers: Pick<Brokers, 'publish'>;
  catalog: Pick<Catalog, 'has'>;
  history: { readonly needingAttention: number; readonly waitingForTurn: number };
}

/** Follows one run. */
export interface RunWatch {
  /** What upstreams are to be sent instead of the caller's own, while spans are on. */
  readonly traceparent: string | undefined;
  readonly observer: Required<Pick<RunObserver, 'stepEnded'>>;
  ended(trace: RunTrace): void;
  /** In place of `ended`, for a run that goes on later or elsewhere. */
  left(): void;
}

/** Metrics, spans and trace events. None of them holds a value, waits for anything on the request path, or throws. */
export interface Telemetry {
  readonly activity: Pick<Activity, 'report'>;
  /** Called as a run starts. */
  watch(workflow: Workflow, request: RunRequest): RunWatch;
  /** Counts a call that `limits.runsInFlight` or `limits.memory` refused. */
  refused(): void;
  /** Gives what a trigger calls for each message that it settles. */
  messageCounter(trigger: TriggerName): (outcome: MessageOutcome) => void;
  /** Counts what this instance did about a schedule's tick. */
  ticked(workflow: string, outcome: TickOutcome): void;
  /** In Prometheus's text format. */
  metrics(caller: Caller): Promise<string>;
  /** Sends what is still buffered, for a few seconds at most. */
  close(): Promise<void>;
}

export async function openTelemetry({
  config,
  log,
  env,
  brokers,
  catalog,
  history,
}: TelemetryParts): Promise<Telemetry> {
  const metrics = new Metrics(catalog, config.limits.steps);
  const events = config.traces.publish && new TraceEvents(config.traces.publish, brokers, log);
  const protocol = otlpProtocol(env);
  const spans = protocol && (await import('./spans.ts')).openSpans(protocol, log);

  const activity = new Activity();

  const withoutSpans: RunWatch = {
    traceparent: undefined,
    observer: {
      stepEnded(step, run) {
        metrics.stepEnded(step, run);
        activity.stepEnded(step, run);
      },
    },
    left() {
      metrics.runsInFlight--;
    },
    ended(trace) {
      metrics.runEnded(trace);
      activity.runEnded(trace);
      events?.add(trace);
    },
  };
  return {
    activity,
    watch(workflow, request) {
      metrics.runsInFlight++;
      if (!spans) return withoutSpans;
      const span = spans.start(workflow, request);
      return {
        traceparent: span.traceparent,
        observer: withoutSpans.observer,
        left: withoutSpans.left,
        ended(trace) {
          withoutSpans.ended(trace);
          span.end(trace);
        },
      };
    },
    refused() {
      metrics.runsRefused++;
    },
    messageCounter: (trigger) => metrics.messageCounter(trigger),
    ticked: (workflow, outcome) => metrics.ticked(workflow, outcome),
    async metrics(caller) {
      permit(caller, 'view');
      const { metricsText } = await import('./metrics-text.ts');
      metrics.forgetDeleted();
      metrics.runsNeedingAttention = history.needingAttention;
      metrics.runsWaitingForTurn = history.waitingForTurn;
      return metricsText(metrics, events);
    },
    async close() {
      activity.close();
      await Promise.all([events?.close(), spans?.close()]);
    },
  };
}
