import { BUCKETS, type Histogram, type Metrics, type Tally } from './metrics.ts';
import type { TraceEvents } from './trace-events.ts';

/** What follows a family's name on one line: a suffix, labels and the value. */
type Sample = string;
type Labelled<T> = [labels: string, series: T][];

/** Prometheus's text format, version 0.0.4. */
export function metricsText(metrics: Metrics, events: TraceEvents | undefined): string {
  return [
    runFamilies(metrics),
    connectionFamilies(metrics),
    triggerFamily(metrics),
    scheduleFamily(metrics),
    events ? eventFamilies(events) : [],
    processFamilies(),
  ]
    .flat()
    .join('');
}

function runFamilies(metrics: Metrics): string[] {
  const workflows = labelled('workflow', metrics.workflows);
  const steps = workflows.flatMap(([labels, series]) => labelled('step', series.steps, `${labels},`));
  return [
    family('bridge_runs_in_flight', 'gauge', 'Runs in progress.', [` ${metrics.runsInFlight}`]),
    family('bridge_runs_needing_attention', 'gauge', 'Runs in the store that need a person.', [
      ` ${metrics.runsNeedingAttention}`,
    ]),
    family('bridge_runs_waiting_for_turn', 'gauge', 'Runs in the store that oneAtATime holds back.', [
      ` ${metrics.runsWaitingForTurn}`,
    ]),
    family('bridge_runs_refused_total', 'counter', 'Calls refused by limits.runsInFlight or limits.memory.', [
      ` ${metrics.runsRefused}`,
    ]),
    family(
      'bridge_runs_total',
      'counter',
      'Finished runs.',
      tallies(workflows, 'state', (series) => series.states),
    ),
    family(
      'bridge_run_errors_total',
      'counter',
      'Runs that ended with an error.',
      tallies(workflows, 'code', (series) => series.errors),
    ),
    family('bridge_run_duration_seconds', 'histogram', 'How long runs took.', workflows.flatMap(histogram)),
    family(
      'bridge_steps_total',
      'counter',
      'Finished steps.',
      tallies(steps, 'state', (series) => series.states),
    ),
    family(
      'bridge_step_duration_seconds',
      'summary',
      'How long steps took.',
      steps.flatMap(([labels, { states, totalMs }]) => sumAndCount(labels, totalMs, states.values())),
    ),
  ];
}

function connectionFamilies(metrics: Metrics): string[] {
  const connections = labelled('connection', metrics.connections);
  const outcomes = tallies(connections, 'outcome', (series) => series.outcomes);
  return [
    family('bridge_connection_steps_total', 'counter', 'Finished HTTP steps.', outcomes),
    family(
      'bridge_connection_duration_seconds',
      'histogram',
      'How long HTTP steps took.',
      connections.flatMap(histogram),
    ),
  ];
}

function triggerFamily({ triggers }: Metrics): string {
  const all: Labelled<Tally> = triggers.map(({ name: { broker, from, workflow }, outcomes }) => [
    [label('broker', broker), label('from', from), label('workflow', workflow)].join(','),
    outcomes,
  ]);
  const samples = tallies(all, 'outcome', (outcomes) => outcomes);
  return family('bridge_trigger_messages_total', 'counter', 'Messages that triggers have settled.', samples);
}

function scheduleFamily({ ticks }: Metrics): string {
  const samples = tallies(labelled('workflow', ticks), 'outcome', (outcomes) => outcomes);
  return family(
    'bridge_schedule_ticks_total',
    'counter',
    'What this instance did about the ticks of schedules.',
    samples,
  );
}

function eventFamilies({ published, dropped, buffered }: TraceEvents): string[] {
  return [
    family('bridge_trace_events_published_total', 'counter', 'Trace events that the broker confirmed.', [
      ` ${published}`,
    ]),
    family('bridge_trace_events_dropped_total', 'counter', 'Trace events that were given up.', [` ${dropped}`]),
    family('bridge_trace_events_buffered', 'gauge', 'Trace events waiting for the broker.', [` ${buffered}`]),
  ];
}

function processFamilies(): string[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    family('process_cpu_seconds_total', 'counter', 'User and system CPU time.', [` ${(user + system) / 1e6}`]),
    family('process_resident_memory_bytes', 'gauge', 'Resident memory.', [` ${rss}`]),
    family('process_start_time_seconds', 'gauge', 'When the process started.', [` ${performance.timeOrigin / 1000}`]),
    family('nodejs_heap_size_used_bytes', 'gauge', 'JavaScript heap in use.', [` ${heapUsed}`]),
  ];
}

function family(name: string, type: string, help: string, samples: Sample[]): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.map((sample) => `${name}${sample}\n`).join('')}`;
}

function label(name: string, value: string): string {
  return `${name}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

function labelled<T>(name: string, all: ReadonlyMap<string, T>, before = ''): Labelled<T> {
  return [...all].map(([value, series]) => [before + label(name, value), series]);
}

function tallies<T>(all: Labelled<T>, name: string, pick: (series: T) => Tally): Sample[] {
  return all.flatMap(([before, series]) =>
    labelled(name, pick(series), `${before},`).map(([labels, count]) => `{${labels}} ${count}`),
  );
}

function histogram([labels, { duration }]: [string, { duration: Histogram }]): Sample[] {
  let soFar = 0;
  const buckets = Array.from(duration.counts, (count, index) => {
    const bound = BUCKETS[index];
    soFar += count;
    return `_bucket{${labels},le="${bound === undefined ? '+Inf' : bound / 1000}"} ${soFar}`;
  });
  return [...buckets, ...sumAndCount(labels, duration.totalMs, duration.counts)];
}

function sumAndCount(labels: string, totalMs: number, counts: Iterable<number>): Sample[] {
  return [
    `_sum{${labels}} ${totalMs / 1000}`,
    `_count{${labels}} ${[...counts].reduce((sum, count) => sum + count, 0)}`,
  ];
}
