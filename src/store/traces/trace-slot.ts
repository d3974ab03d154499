import type { RunTrace, StepTrace } from '../../engine/trace.ts';

/** Every field, so that the type checker notices one that is added and not copied. */
type Whole<T> = { [Key in keyof Required<T>]: T[Key] };
type KeptStep = Whole<Omit<StepTrace, 'inspection' | 'replayed'>>;

/**
 * One place in a ring of traces, overwritten field by field. Keeping the run's own objects would have the garbage
 * collector copy each trace twice and then sweep it from the old heap, which cost 8% of a request.
 */
export class TraceSlot implements Whole<Omit<RunTrace, 'steps'>> {
  id = '';
  workflow = '';
  version = 0;
  state: RunTrace['state'] = 'running';
  caller: RunTrace['caller'] = null;
  tenant: RunTrace['tenant'];
  startedAt = Number.NaN;
  durationMs = Number.NaN;
  status: RunTrace['status'];
  error: RunTrace['error'];
  written: RunTrace['written'];
  uncertain: RunTrace['uncertain'];
  attention: RunTrace['attention'];
  compensations: RunTrace['compensations'];
  omittedSteps: RunTrace['omittedSteps'];
  readonly #steps: StepSlot[] = [];
  #stepCount = 0;

  fill(trace: RunTrace): void {
    this.id = trace.id;
    this.workflow = trace.workflow;
    this.version = trace.version;
    this.state = trace.state;
    this.caller = trace.caller;
    this.tenant = trace.tenant;
    this.startedAt = trace.startedAt;
    this.durationMs = trace.durationMs;
    this.status = trace.status;
    this.error = trace.error;
    this.written = trace.written;
    this.uncertain = trace.uncertain;
    this.attention = trace.attention;
    this.compensations = trace.compensations;
    this.omittedSteps = trace.omittedSteps;
    this.#stepCount = trace.steps.length;
    while (this.#steps.length < this.#stepCount) this.#steps.push(new StepSlot());
    for (let at = 0; at < this.#stepCount; at++) this.#steps[at]?.fill(trace.steps[at] as StepTrace);
  }

  /** A copy, which later runs leave alone. */
  read(): RunTrace {
    return { ...this, steps: this.#steps.slice(0, this.#stepCount).map((step) => ({ ...step })) };
  }
}

class StepSlot implements KeptStep {
  id = '';
  type = '';
  state: StepTrace['state'] = 'running';
  parent: StepTrace['parent'];
  index: StepTrace['index'];
  startMs = Number.NaN;
  durationMs = Number.NaN;
  method: StepTrace['method'];
  url: StepTrace['url'];
  connection: StepTrace['connection'];
  status: StepTrace['status'];
  attempts: StepTrace['attempts'];
  pages: StepTrace['pages'];
  items: StepTrace['items'];
  retries: StepTrace['retries'];
  error: StepTrace['error'];

  fill(step: StepTrace): void {
    this.id = step.id;
    this.type = step.type;
    this.state = step.state;
    this.parent = step.parent;
    this.index = step.index;
    this.startMs = step.startMs;
    this.durationMs = step.durationMs;
    this.method = step.method;
    this.url = step.url;
    this.connection = step.connection;
    this.status = step.status;
    this.attempts = step.attempts;
    this.pages = step.pages;
    this.items = step.items;
    this.retries = step.retries;
    this.error = step.error;
  }
}
