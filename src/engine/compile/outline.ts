import type { Json, JsonObject } from '../../data/json.ts';
import type { Mistake, Path } from '../../document/finding.ts';
import type { Shape } from '../../shapes/shape.ts';
import type { Condition, Read, Scope, Value } from '../../values/value.ts';
import type { Block, StepNode } from '../program.ts';
import type { KnownNames } from '../step-kind.ts';
import type { StepShapes } from '../step-shapes.ts';

/** Where in the tree a value stands. */
export interface FieldSite {
  /** Undefined in the workflow's `response`. */
  readonly node: StepNode | undefined;
  /** The step's own field that holds it, such as `when`. */
  readonly field: string;
  /** Names in scope in this field alone. */
  readonly locals: readonly string[];
  readonly conditional: boolean;
  /** The step's own loop, if the value is evaluated at the end of each pass. */
  readonly endsPassOf?: Block;
}

export interface Use extends FieldSite {
  readonly read: Read;
  /** It decides whether the step, or some of its children, run. */
  readonly gates: boolean;
}

export interface EarlyCheck {
  readonly node?: StepNode;
  readonly value: Pick<Value, 'reads'> & Partial<Value>;
  readonly check: (scope: Scope) => unknown;
}

/** A value or condition that fills a whole field. */
export interface CompiledField {
  readonly node: StepNode | undefined;
  readonly field: string;
  readonly compiled: Value | Condition;
  readonly source: Json;
  readonly at: Path;
  readonly site: FieldSite;
}

/** What the rules need to know of a step, and a run does not. */
export interface OutlinedStep {
  readonly node: StepNode;
  /** Where its output's name is written. */
  readonly namePath: Path;
  readonly dependsOn: readonly string[];
  /** In its own fields, not its children's. */
  readonly uses: Use[];
  readonly hasWhen: boolean;
  /** Equal reads give an equal output. */
  isPure: boolean;
  /** Works out its output's shape. Undefined if its type does not say, or its fields cannot be read. */
  shape?: ((flow: StepShapes) => Shape) | undefined;
  outputSchema?: JsonObject | undefined;
}

/** All that reading a definition has learned of it, valid or not. The rules work on this. */
export class Outline {
  readonly known: KnownNames;
  readonly mistakes: Mistake[] = [];
  /** In the order written. */
  readonly steps = new Map<StepNode, OutlinedStep>();
  readonly byId = new Map<string, StepNode>();
  readonly byOutputName = new Map<string, StepNode>();
  /** In the workflow's own fields, such as `response`. */
  readonly responseUses: Use[] = [];
  readonly compiled: CompiledField[] = [];
  readonly earlyChecks: EarlyCheck[] = [];
  readonly passDemands: { node: StepNode; value: Value; path: Path }[] = [];

  constructor(known: KnownNames) {
    this.known = known;
  }

  readonly report = (mistake: Mistake): void => {
    this.mistakes.push(mistake);
  };

  *uses(): Generator<Use> {
    for (const step of this.steps.values()) yield* step.uses;
    yield* this.responseUses;
  }
}

/** It calls a function such as `uuid()`. A condition does not say, and counts as not. */
export function isVolatile(compiled: CompiledField['compiled']): boolean {
  return 'isVolatile' in compiled && compiled.isVolatile;
}
