import type { Cancellation } from '../../base/cancellation.ts';
import type { JsonObject } from '../../data/json.ts';
import { formatSize } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import type { Limits } from '../limits.ts';
import type { Ports } from '../ports/ports.ts';
import type { RunOptions } from '../run-options.ts';
import type { CompensationReport } from '../trace.ts';
import type { Recorder } from './recorder.ts';

/** What a bridge gives every run. */
export interface RunEnvironment {
  readonly ports: Ports;
  readonly limits: Limits;
  readonly secrets: JsonObject;
}

/** What a run has in common with the workflows that it calls. */
export class SharedRunState {
  readonly ports: Ports;
  readonly limits: Limits;
  readonly secrets: JsonObject;
  readonly options: RunOptions;
  readonly recorder: Recorder;
  readonly traceHeaders: Readonly<Record<string, string>> | undefined;
  /** Writes begun, less those still queued. Once there is one, a caller that hangs up no longer cancels the run. */
  writesUnderWay = 0;
  /** A write succeeded, or may have. */
  wrote = false;
  /** Ids of the optional steps that failed. */
  partial: Set<string> | undefined;
  compensationReports: CompensationReport[] | undefined;
  undone: Record<string, number> | undefined;
  /** Counts completions, so that compensations from called workflows fall into one order. */
  completions = 0;
  callsInFlight = 0;
  /** How many compensations are running. */
  undoing = 0;
  #heldBytes = 0;
  #claims: Map<string, string> | undefined;

  constructor(
    environment: RunEnvironment,
    options: RunOptions,
    recorder: Recorder,
    traceHeaders: Record<string, string> | undefined,
  ) {
    this.ports = environment.ports;
    this.limits = environment.limits;
    this.secrets = environment.secrets;
    this.options = options;
    this.undone = options.undone && { ...options.undone };
    this.recorder = recorder;
    this.traceHeaders = traceHeaders;
  }

  hold(bytes: number): void {
    this.#heldBytes += bytes;
  }

  /** Throws if `bytes` more would pass `limits.runData`. A rollback is never cut short by it. */
  checkRoom(bytes: number): void {
    if (this.#heldBytes + bytes <= this.limits.runData || this.undoing > 0) return;
    const limit = formatSize(this.limits.runData);
    throw new Failure(
      'upstream_too_large',
      `The run holds more upstream data than limits.runData (${limit}). With perBatch, pages are not kept.`,
    );
  }

  /** `cancellation`, for a write that has not left yet: as long as anything listens to it, that write is not under way. */
  queued(cancellation: Cancellation): Cancellation {
    return {
      deadline: cancellation.deadline,
      get reason() {
        return cancellation.reason;
      },
      subscribe: (listener) => {
        const unsubscribe = cancellation.subscribe(listener);
        this.writesUnderWay--;
        return () => {
          unsubscribe();
          this.writesUnderWay++;
        };
      },
    };
  }

  claim(key: string, fingerprint: string): boolean {
    this.#claims ??= new Map();
    if (!this.#claims.has(key)) this.#claims.set(key, fingerprint);
    return this.#claims.get(key) === fingerprint;
  }

  markPartial(step: string): void {
    this.partial ??= new Set();
    this.partial.add(step);
  }

  markUndone(place: string): void {
    this.undone ??= {};
    this.undone[place] = (this.undone[place] ?? 0) + 1;
  }

  report(compensation: CompensationReport): void {
    this.compensationReports ??= [];
    this.compensationReports.push(compensation);
  }
}
