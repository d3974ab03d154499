import type { RunTrace, StepTrace } from '../engine/trace.ts';

export interface Figures {
  calls: number;
  errors: number;
  /** Estimates, within about 12%. Absent where there was no call. */
  medianMs?: number;
  p95Ms?: number;
}

export interface ActivitySeries extends Figures {
  /** One for each minute, oldest first. */
  minutes: Figures[];
}

export interface ActivityReport {
  /** When the first of the minutes began, and when counting did. Milliseconds since the epoch. */
  from: number;
  countedSince: number;
  total: ActivitySeries;
  /** Those with errors first, and then the busiest. HTTP steps with no connection share the name `(none)`. */
  workflows: (ActivitySeries & { name: string })[];
  connections: (ActivitySeries & { name: string })[];
}

const MINUTE_MS = 60_000;
const MINUTES_KEPT = 60;
/** A report is made on the thread that serves calls, so it must stay small. */
const NAMES_REPORTED = 100;
/** The buckets reach from a quarter of a millisecond to about an hour. */
const BUCKETS = { count: 72, perDoubling: 3, shortestMs: 0.25 };

class Counts {
  calls = 0;
  errors = 0;
  readonly durations = new Uint32Array(BUCKETS.count);

  add(durationMs: number, isError: boolean): void {
    const position = Math.round(BUCKETS.perDoubling * Math.log2(durationMs / BUCKETS.shortestMs));
    const bucket = Math.min(Math.max(position, 0), BUCKETS.count - 1);
    this.durations[bucket] = (this.durations[bucket] as number) + 1;
    this.calls++;
    if (isError) this.errors++;
  }
}

interface Minute {
  workflows: Map<string, Counts>;
  connections: Map<string, Counts>;
}

/** What this instance's saved workflows did in each minute of the last hour. Counting reads no clock and builds nothing. */
export class Activity {
  readonly #since = Date.now();
  /** By minutes since the epoch. */
  readonly #minutes = new Map<number, Minute>();
  #current!: Minute;
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    this.#turnMinute();
  }

  runEnded({ workflow, version, state, durationMs }: RunTrace): void {
    if (version > 0) countsIn(this.#current.workflows, workflow).add(durationMs, isFailure(state));
  }

  stepEnded({ method, connection = '(none)', state, error, durationMs }: StepTrace, run: RunTrace): void {
    if (method === undefined || state === 'skipped' || run.version === 0) return;
    // A step that `catch` has completed still met an error.
    countsIn(this.#current.connections, connection).add(durationMs, error !== undefined && state !== 'cancelled');
  }

  report(): ActivityReport {
    const first = this.#turnMinute() - MINUTES_KEPT + 1;
    const minutes = Array.from({ length: MINUTES_KEPT }, (_, offset) => this.#minutes.get(first + offset));
    const byName = (kind: keyof Minute): ActivityReport['workflows'] =>
      mostTelling(minutes.flatMap((minute) => minute?.[kind] ?? [])).map((name) => ({
        name,
        ...seriesOf(minutes.map((minute) => minute?.[kind].get(name))),
      }));
    return {
      from: first * MINUTE_MS,
      countedSince: this.#since,
      total: seriesOf(minutes.map((minute) => minute && sum(minute.workflows.values()))),
      workflows: byName('workflows'),
      connections: byName('connections'),
    };
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #turnMinute(): number {
    const now = Date.now();
    const number = Math.floor(now / MINUTE_MS);
    this.#current = this.#minutes.get(number) ?? { workflows: new Map(), connections: new Map() };
    this.#minutes.set(number, this.#current);
    for (const kept of this.#minutes.keys()) if (kept <= number - MINUTES_KEPT) this.#minutes.delete(kept);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#turnMinute(), MINUTE_MS - (now % MINUTE_MS)).unref();
    return number;
  }
}

function isFailure(state: RunTrace['state']): boolean {
  return state === 'failed' || state === 'interrupted';
}

function countsIn(all: Map<string, Counts>, name: string): Counts {
  let counts = all.get(name);
  if (!counts) {
    counts = new Counts();
    all.set(name, counts);
  }
  return counts;
}

function mostTelling(minutes: Map<string, Counts>[]): string[] {
  const calls = new Map<string, number>();
  const failing = new Set<string>();
  for (const minute of minutes) {
    for (const [name, counts] of minute) {
      calls.set(name, (calls.get(name) ?? 0) + counts.calls);
      if (counts.errors > 0) failing.add(name);
    }
  }
  return [...calls]
    .sort(([a, callsOfA], [b, callsOfB]) => Number(failing.has(b)) - Number(failing.has(a)) || callsOfB - callsOfA)
    .slice(0, NAMES_REPORTED)
    .map(([name]) => name);
}

function sum(parts: Iterable<Counts | undefined>): Counts {
  const total = new Counts();
  for (const part of parts) {
    if (!part) continue;
    total.calls += part.calls;
    total.errors += part.errors;
    for (let bucket = 0; bucket < BUCKETS.count; bucket++)
      total.durations[bucket] = (total.durations[bucket] as number) + (part.durations[bucket] as number);
  }
  return total;
}

function seriesOf(minutes: (Counts | undefined)[]): ActivitySeries {
  return { ...figuresOf(sum(minutes)), minutes: minutes.map(figuresOf) };
}

function figuresOf(counts: Counts | undefined): Figures {
  if (!counts?.calls) return { calls: 0, errors: 0 };
  const { calls, errors } = counts;
  return { calls, errors, medianMs: percentile(counts, 0.5), p95Ms: percentile(counts, 0.95) };
}

function percentile({ calls, durations }: Counts, share: number): number {
  let passed = 0;
  const bucket = durations.findIndex((count) => {
    passed += count;
    return passed >= calls * share;
  });
  return Number((BUCKETS.shortestMs * 2 ** (bucket / BUCKETS.perDoubling)).toPrecision(2));
}
