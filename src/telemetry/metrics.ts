import type { TriggerConfig } from '../config/sections/brokers.ts';
import type { RunTrace, StepTrace } from '../engine/trace.ts';
import type { Catalog } from '../registry/catalog.ts';

/** Upper bounds in milliseconds. */
export const BUCKETS: readonly number[] = [1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 300_000];

/** Labels that no workflow, step or connection can be named. */
const DRAFT = '(draft)';
const OTHER = '(other)';
const NO_CONNECTION = '(none)';
const STATUS_CLASSES = ['0xx', '1xx', '2xx', '3xx', '4xx', '5xx'];

export type MessageOutcome = 'completed' | 'dead_lettered';
export type TickOutcome = 'started' | 'rerun' | 'skipped';
export type TriggerName = Pick<TriggerConfig, 'broker' | 'from' | 'workflow'>;

export class Tally extends Map<string, number> {
  add(key: string): void {
    this.set(key, (this.get(key) ?? 0) + 1);
  }
}

export class Histogram {
  /** Not cumulative. The last is for what passes every bound. */
  readonly counts = new Float64Array(BUCKETS.length + 1);
  totalMs = 0;

  add(milliseconds: number): void {
    let bucket = 0;
    while (milliseconds > (BUCKETS[bucket] ?? Number.POSITIVE_INFINITY)) bucket++;
    this.counts[bucket] = (this.counts[bucket] ?? 0) + 1;
    this.totalMs += milliseconds;
  }
}

export class StepSeries {
  readonly states = new Tally();
  totalMs = 0;
}

export class WorkflowSeries {
  readonly states = new Tally();
  readonly errors = new Tally();
  readonly duration = new Histogram();
  readonly steps = new Map<string, StepSeries>();
  version = 0;
}

export class ConnectionSeries {
  /** By class of status, or by error code where there was no reply. */
  readonly outcomes = new Tally();
  readonly duration = new Histogram();
}

/** Counts, kept under the strings that a trace already holds, so that recording builds nothing. */
export class Metrics {
  readonly workflows = new Map<string, WorkflowSeries>();
  readonly connections = new Map<string, ConnectionSeries>();
  readonly triggers: { name: TriggerName; outcomes: Tally }[] = [];
  /** By workflow. */
  readonly ticks = new Map<string, Tally>();
  runsInFlight = 0;
  runsRefused = 0;
  runsNeedingAttention = 0;
  runsWaitingForTurn = 0;
  readonly #catalog: Pick<Catalog, 'has'>;
  readonly #mostSteps: number;
  /** Deleted workflows are looked for whenever the series have doubled, in case nobody scrapes. */
  #sweepAt = 0;

  constructor(catalog: Pick<Catalog, 'has'>, mostSteps: number) {
    this.#catalog = catalog;
    this.#mostSteps = mostSteps;
  }

  readonly stepEnded = (step: StepTrace, run: RunTrace): void => {
    if (step.method !== undefined && step.state !== 'skipped') this.#countCall(step);
    if (run.version === 0) return;
    const { steps } = this.#seriesOf(run);
    const series = steps.get(step.id) ?? seriesIn(steps, steps.size < this.#mostSteps ? step.id : OTHER, StepSeries);
    series.states.add(step.state);
    series.totalMs += step.durationMs;
  };

  runEnded(run: RunTrace): void {
    this.runsInFlight--;
    const series = this.#seriesOf(run);
    series.states.add(run.state);
    series.duration.add(run.durationMs);
    if (run.error) series.errors.add(run.error.code);
  }

  /** Its series start at zero, so that an alert sees the first dead letter as a rise. */
  messageCounter(name: TriggerName): (outcome: MessageOutcome) => void {
    const isSame = ({ broker, from, workflow }: TriggerName): boolean =>
      broker === name.broker && from === name.from && workflow === name.workflow;
    let outcomes = this.triggers.find((trigger) => isSame(trigger.name))?.outcomes;
    if (!outcomes) {
      outcomes = new Tally().set('completed', 0).set('dead_lettered', 0);
      this.triggers.push({ name, outcomes });
    }
    return outcomes.add.bind(outcomes);
  }

  /** All of a schedule's series start together, so that an alert sees the first skip as a rise. */
  ticked(workflow: string, outcome: TickOutcome): void {
    if (!this.ticks.has(workflow))
      this.ticks.set(workflow, new Tally().set('started', 0).set('rerun', 0).set('skipped', 0));
    this.ticks.get(workflow)?.add(outcome);
  }

  forgetDeleted(): void {
    for (const name of this.ticks.keys()) if (!this.#catalog.has(name)) this.ticks.delete(name);
    for (const name of this.workflows.keys())
      if (name !== DRAFT && !this.#catalog.has(name)) this.workflows.delete(name);
    this.#sweepAt = 2 * this.workflows.size + 100;
  }

  #countCall({ connection = NO_CONNECTION, status, error, state, durationMs }: StepTrace): void {
    const series = seriesIn(this.connections, connection, ConnectionSeries);
    series.outcomes.add(
      status === undefined ? (error?.code ?? state) : (STATUS_CLASSES[Math.floor(status / 100)] ?? OTHER),
    );
    series.duration.add(durationMs);
  }

  #seriesOf({ workflow, version }: RunTrace): WorkflowSeries {
    if (this.workflows.size > this.#sweepAt) this.forgetDeleted();
    const series = seriesIn(this.workflows, version === 0 ? DRAFT : workflow, WorkflowSeries);
    // A new version may have other steps. Prometheus takes counters that start again in its stride.
    if (version > series.version) {
      series.version = version;
      series.steps.clear();
    }
    return series;
  }
}

function seriesIn<T>(all: Map<string, T>, label: string, Series: new () => T): T {
  let series = all.get(label);
  if (!series) {
    series = new Series();
    all.set(label, series);
  }
  return series;
}
