import type { Clock } from '../../base/clock.ts';
import type { Failure } from '../../failure/failure.ts';
import type { Journal } from '../journal/journal.ts';
import type { StepNode } from '../program.ts';
import type { RunObserver } from '../run-options.ts';
import type { RunTrace, StepState, StepTrace, TracedError } from '../trace.ts';

/** A thousand traces are kept, so loops must not fill them. Steps outside loops are always recorded. */
const MAX_LOOP_STEPS = 200;
const MAX_LOOP_FAILURES = 20;
const MAX_LOG_LINES = 1000;

/** Writes the trace of one run, and of the workflows that it calls. */
export class Recorder {
  readonly trace: RunTrace;
  readonly #clock: Clock;
  readonly #inspect: boolean;
  readonly #observer: RunObserver | undefined;
  readonly #journal: Journal | undefined;
  #loopSteps = 0;
  #lateFailures = 0;

  constructor(trace: RunTrace, clock: Clock, inspect: boolean, observer: RunObserver | undefined, journal?: Journal) {
    this.#journal = journal;
    this.trace = trace;
    this.#clock = clock;
    this.#inspect = inspect;
    this.#observer = observer;
  }

  elapsed(): number {
    return this.#clock.now() - this.trace.startedAt;
  }

  create(node: StepNode, parent: number | undefined, index: number | undefined): StepTrace {
    const traced = node.action?.traced;
    return {
      id: node.id,
      type: node.type,
      state: 'running',
      parent,
      index,
      startMs: roundMilliseconds(this.elapsed()),
      durationMs: 0,
      method: traced?.method,
      url: traced?.url,
      connection: traced?.connection,
      status: undefined,
      attempts: undefined,
      inspection: this.#inspect ? { exchanges: [], logs: [] } : undefined,
    };
  }

  /** Gives the step's position in the trace; undefined if it is left out. */
  started(step: StepTrace): number | undefined {
    this.#observer?.stepStarted?.(step, this.trace);
    if (step.index === undefined || ++this.#loopSteps <= MAX_LOOP_STEPS) return this.trace.steps.push(step) - 1;
    this.trace.omittedSteps = (this.trace.omittedSteps ?? 0) + 1;
    return undefined;
  }

  ended(step: StepTrace, state: StepState, wasLeftOut: boolean): void {
    step.state = state;
    step.durationMs = roundMilliseconds(this.elapsed() - step.startMs);
    if (wasLeftOut && state === 'failed' && ++this.#lateFailures <= MAX_LOOP_FAILURES) {
      this.trace.steps.push(step);
      this.trace.omittedSteps = (this.trace.omittedSteps ?? 1) - 1;
    }
    // A step that is replayed was counted when it really ran.
    if (this.#journal?.replaying) step.replayed = true;
    else this.#observer?.stepEnded?.(step, this.trace);
  }

  logger(step: StepTrace): ((line: string) => void) | undefined {
    const logs = step.inspection?.logs;
    if (!logs && !this.#observer?.logged) return undefined;
    return (line) => {
      if (logs && logs.length < MAX_LOG_LINES) logs.push(line);
      this.#observer?.logged?.(line, step);
    };
  }
}

/** To the nearest microsecond. */
export function roundMilliseconds(milliseconds: number): number {
  return Math.max(0, Math.round(milliseconds * 1000) / 1000);
}

export function tracedError({ code, message, facts }: Failure): TracedError {
  return { code, detail: message, step: facts.step, upstreamStatus: facts.upstreamStatus };
}
