import type { Shape } from '../../shapes/shape.ts';
import type { LocalShapes, Signature, UpstreamUse } from '../step-shapes.ts';

/** One way in which a workflow can answer. */
export interface ReplyShape {
  /** Undefined where it is computed. */
  readonly status: number | undefined;
  /** Undefined for JSON that the bridge writes; null where it is computed. */
  readonly contentType: string | null | undefined;
  /** Absent if there is none. */
  readonly body: Shape;
}

export interface StepContract {
  /** What its output is read by. */
  readonly name: string;
  readonly output: Shape;
  readonly locals: LocalShapes;
  readonly uses: readonly UpstreamUse[];
}

/** What a workflow takes, gives and uses, as far as that can be told before it runs. */
export interface Contract extends Signature {
  readonly context: Shape;
  /** Those with which a run can complete. */
  readonly replies: readonly ReplyShape[];
  /** Those that a caller can get while the run waits for a signal. Undefined stands for the usual 202. */
  readonly earlyReplies: readonly (ReplyShape | undefined)[];
  /** By id. */
  readonly steps: ReadonlyMap<string, StepContract>;
}

/** The workflows that a definition may call. */
export interface Callees {
  /** Undefined if it is not there, not valid, or not known at that version. */
  signatureOf(name: string, version: number | undefined): Signature | undefined;
  has(name: string): boolean;
  names(): Iterable<string>;
}
