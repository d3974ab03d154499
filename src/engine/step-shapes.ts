import type { Mistake, Path } from '../document/finding.ts';
import type { Kind, Shape } from '../shapes/shape.ts';
import type { Condition, Value } from '../values/value.ts';
import type { ChildWorkflow } from './plan.ts';
import type { Block } from './program.ts';
import type { KnownNames } from './step-kind.ts';

/** The shapes of names that are in scope only in some fields or steps, such as `item`. Any other is unknown. */
export type LocalShapes = Readonly<Record<string, Shape>>;

/** What a workflow needs of the run that calls it. */
export interface Needs {
  /** A `perTenant` connection for which it relies on that run's tenant. */
  readonly tenantFor: string | undefined;
  /** The longest that it waits for one signal, in milliseconds. */
  readonly longestAwait: number;
  /** It can make a write that is undone if that run fails. */
  readonly isUndoable: boolean;
  /** It can wait under a key that is the same whenever its input is. */
  readonly awaitsByInput: boolean;
}

/** What one workflow promises another that calls it. */
export interface Signature extends Needs {
  /** What its `context` may be. */
  readonly input: Shape;
  readonly output: Shape;
}

/** Something of an upstream's that a step uses. */
export interface UpstreamUse {
  readonly connection: string;
  /** Its name in the contract. */
  readonly operation?: string | undefined;
  readonly method?: string;
  readonly path?: string;
}

export interface ReplyFields {
  readonly status?: Value | undefined;
  readonly headers?: Value | undefined;
  readonly body?: Value | undefined;
}

/**
 * What a step type works out its output's shape with. Whatever it leaves alone is checked afterwards. Paths start at
 * the step, and what is reported here refuses a save but never stops a stored workflow.
 */
export interface StepShapes {
  readonly known: KnownNames;
  /** The step has an `outputSchema`, which takes the place of its upstream's contract. */
  readonly hasOwnSchema: boolean;
  /** Checks one of the step's fields, and gives its shape. A field that is not written is absent. */
  of(field: Value | Condition | undefined, locals?: LocalShapes): Shape;
  /** As `of`, and reports a value that can never be one of `kinds`. */
  expect(field: Value | undefined, kinds: readonly Kind[], locals?: LocalShapes): Shape;
  /** Gives local names their shapes in these of the step's own fields, such as `expect`. */
  provide(locals: LocalShapes, fields: readonly string[]): void;
  /** Checks a list of steps, and gives the last one's output. */
  run(block: Block | undefined, locals?: LocalShapes): Shape;
  /** Checks steps that run at once, and gives the object of their outputs. */
  gather(block: Block, allOptional: boolean): Shape;
  /** The shape of what a loop hands from pass to pass, where `pass` gives the next from the one before. */
  settle(start: Shape, pass: (carried: Shape) => Shape): Shape;
  /** Reports how a value can never be what `taker`, such as `The workflow "x"`, wants. */
  fit(given: Shape, wanted: Shape, path: Path, taker: string): void;
  /** Undefined if that workflow is not known. */
  signatureOf(child: Pick<ChildWorkflow, 'name' | 'version'>): Signature | undefined;
  /** The step can end the run with this reply, or with the workflow's own. */
  ends(reply: ReplyFields | undefined): void;
  /** The step can give this reply, or the usual 202, to a caller while the run goes on. */
  answersEarly(reply: ReplyFields | undefined): void;
  uses(use: UpstreamUse): void;
  report(mistake: Mistake): void;
  /** For what may well be right. A warning refuses nothing. */
  warn(mistake: Mistake): void;
}
