import { AggregatorRegistry } from 'prom-client';
import { BUCKETS, type Histogram, type Metrics, type Tally } from './metrics.ts';
import type { TraceEvents } from './trace-events.ts';

type Labels = Record<string, string | number>;
type Labelled<T> = [labels: Labels, series: T][];

interface Sample {
  labels: Labels;
  value: number;
  /** Follows the family's name, as `_sum` does. */
  suffix?: string;
}

type Family = [name: string, type: string, help: string, samples: Sample[] | number];

/**
 * Runs count in plain numbers, since prom-client's own metrics would hash their labels on every request. They are
 * handed over at each scrape, in the form in which it takes a cluster worker's.
 */
export function metricsText(metrics: Metrics, events: TraceEvents | undefined): Promise<string> {
  const families = [...bridgeFamilies(metrics), ...(events ? eventFamilies(events) : []), ...processFamilies()];
  const reported = families.map(([name, type, help, given]) => {
    const samples: Sample[] = typeof given === 'number' ? [{ labels: {}, value: given }] : given;
    const values = samples.map(({ labels, value, suffix = '' }) => ({ metricName: name + suffix, labels, value }));
    return { name, type, help, values, aggregator: 'first' };
  });
  return AggregatorRegistry.aggregate([reported]).metrics();
}

function bridgeFamilies(metrics: Metrics): Family[] {
  const workflows = labelled('workflow', metrics.workflows);
  const steps = workflows.flatMap(([labels, series]) => labelled('step', series.steps, labels));
  const connections = labelled('connection', metrics.connections);
  const triggers: Labelled<Tally> = metrics.triggers.map(({ name: { broker, from, workflow }, outcomes }) => [
    { broker, from, workflow },
    outcomes,
  ]);
  const runs = tallies(workflows, 'state', ({ states }) => states);
  const errors = tallies(workflows, 'code', ({ errors }) => errors);
  const stepStates = tallies(steps, 'state', ({ states }) => states);
  const stepTimes = steps.flatMap(([labels, { states, totalMs }]) => sumAndCount(labels, totalMs, states.values()));
  const calls = tallies(connections, 'outcome', ({ outcomes }) => outcomes);
  const messages = tallies(triggers, 'outcome', (outcomes) => outcomes);
  const ticks = tallies(labelled('workflow', metrics.ticks), 'outcome', (outcomes) => outcomes);
  const { runsInFlight, runsNeedingAttention, runsWaitingForTurn, runsRefused } = metrics;
  return [
    ['bridge_runs_in_flight', 'gauge', 'Runs in progress.', runsInFlight],
    ['bridge_runs_needing_attention', 'gauge', 'Runs in the store that need a person.', runsNeedingAttention],
    ['bridge_runs_waiting_for_turn', 'gauge', 'Runs in the store that oneAtATime holds back.', runsWaitingForTurn],
    ['bridge_runs_refused_total', 'counter', 'Calls refused by limits.runsInFlight or limits.memory.', runsRefused],
    ['bridge_runs_total', 'counter', 'Finished runs.', runs],
    ['bridge_run_errors_total', 'counter', 'Runs that ended with an error.', errors],
    ['bridge_run_duration_seconds', 'histogram', 'How long runs took.', workflows.flatMap(histogram)],
    ['bridge_steps_total', 'counter', 'Finished steps.', stepStates],
    ['bridge_step_duration_seconds', 'summary', 'How long steps took.', stepTimes],
    ['bridge_connection_steps_total', 'counter', 'Finished HTTP steps.', calls],
    ['bridge_connection_duration_seconds', 'histogram', 'How long HTTP steps took.', connections.flatMap(histogram)],
    ['bridge_trigger_messages_total', 'counter', 'Messages that triggers have settled.', messages],
    ['bridge_schedule_ticks_total', 'counter', 'What this instance did about the ticks of schedules.', ticks],
  ];
}

function eventFamilies({ published, dropped, buffered }: TraceEvents): Family[] {
  return [
    ['bridge_trace_events_published_total', 'counter', 'Trace events that the broker confirmed.', published],
    ['bridge_trace_events_dropped_total', 'counter', 'Trace events that were given up.', dropped],
    ['bridge_trace_events_buffered', 'gauge', 'Trace events waiting for the broker.', buffered],
  ];
}

/** prom-client's default metrics would leave a timer and an observer running in a program that only hosts a bridge. */
function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    ['process_cpu_seconds_total', 'counter', 'User and system CPU time.', (user + system) / 1e6],
    ['process_resident_memory_bytes', 'gauge', 'Resident memory.', rss],
    ['process_start_time_seconds', 'gauge', 'When the process started.', performance.timeOrigin / 1000],
    ['nodejs_heap_size_used_bytes', 'gauge', 'JavaScript heap in use.', heapUsed],
  ];
}

function labelled<T>(name: string, all: ReadonlyMap<string, T>, outer?: Labels): Labelled<T> {
  return Array.from(all, ([value, series]) => [{ ...outer, [name]: value }, series]);
}

function tallies<T>(all: Labelled<T>, name: string, pick: (series: T) => Tally): Sample[] {
  return all.flatMap(([outer, series]) =>
    labelled(name, pick(series), outer).map(([labels, value]) => ({ labels, value })),
  );
}

function histogram([labels, { duration }]: [Labels, { duration: Histogram }]): Sample[] {
  let soFar = 0;
  const buckets = Array.from(duration.counts, (count, index) => {
    const bound = BUCKETS[index];
    soFar += count;
    return { suffix: '_bucket', labels: { ...labels, le: bound === undefined ? '+Inf' : bound / 1000 }, value: soFar };
  });
  return [...buckets, ...sumAndCount(labels, duration.totalMs, duration.counts)];
}

function sumAndCount(labels: Labels, totalMs: number, counts: Iterable<number>): Sample[] {
  return [
    { suffix: '_sum', labels, value: totalMs / 1000 },
    { suffix: '_count', labels, value: [...counts].reduce((sum, count) => sum + count, 0) },
  ];
}
