import { describeType, type Json, scalarText } from '../data/json.ts';
import { formatPath, type Path } from '../document/finding.ts';
import { Failure } from '../failure/failure.ts';
import { isCallerInput, pathOfRead } from './paths.ts';
import type { Read, Scope, Value } from './value.ts';

export type Evaluate = (scope: Scope) => Json | undefined;

/** What compiling one form of value gives. */
export interface Computation {
  evaluate: Evaluate;
  /** As `evaluate`, but undefined where that would fail for a missing value. Only references have it. */
  probe?: Evaluate;
  reads: readonly Read[];
  isConstant?: boolean;
  isVolatile?: boolean;
  /** How messages name it, if not by its place. */
  label?: string;
  fields?: ReadonlyMap<string, Value>;
  items?: readonly Value[];
  whenMissing?: Value['whenMissing'];
  parts?: readonly (string | Value)[];
}

export const EMPTY_SCOPE: Scope = { read: () => undefined };

export function constant(value: Json | undefined): Computation {
  return { evaluate: () => value, reads: [], isConstant: true };
}

export class CompiledValue implements Value {
  readonly source: Json;
  readonly reads: readonly Read[];
  readonly isConstant: boolean;
  readonly isVolatile: boolean;
  readonly fields: ReadonlyMap<string, Value> | undefined;
  readonly items: readonly Value[] | undefined;
  readonly whenMissing: Value['whenMissing'];
  readonly parts: readonly (string | Value)[] | undefined;
  readonly evaluate: Evaluate;
  readonly probe: Evaluate | undefined;
  readonly #label: string | undefined;
  readonly #at: Path;

  constructor(source: Json, at: Path, computation: Computation) {
    this.source = source;
    this.reads = computation.reads;
    this.isConstant = computation.isConstant ?? false;
    this.isVolatile = computation.isVolatile ?? false;
    this.fields = computation.fields;
    this.items = computation.items;
    this.whenMissing = computation.whenMissing;
    this.parts = computation.parts;
    this.evaluate = computation.evaluate;
    this.probe = computation.probe;
    this.#label = computation.label;
    this.#at = at;
  }

  text(scope: Scope, place: string): string | undefined {
    const result = this.evaluate(scope);
    if (typeof result === 'string' || result === undefined) return result;
    const text = scalarText(result);
    if (text === undefined) throw this.refuse(`is ${describeType(result)}, which cannot stand in ${place}`);
    return text;
  }

  refuse(complaint: string): Failure {
    const isCallersFault = this.reads.length > 0 && this.reads.every(({ root }) => isCallerInput(root));
    const sentence = `${this.#subject()} ${complaint}${complaint.endsWith('.') ? '' : '.'}`;
    if (!isCallersFault) return new Failure('unusable_value', sentence);
    const paths = this.reads.map(pathOfRead);
    // Where several values made it, any one of them can be at fault.
    return new Failure('invalid_input', sentence, { inputs: new Set(paths).size === 1 ? paths : ['context'] });
  }

  /** Literal text is left out: callers see the message, and the text may be part of an upstream's URL. */
  #subject(): string {
    if (this.#label !== undefined) return `\`${this.#label}\``;
    const paths = new Set(this.reads.slice(0, 5).map((read) => `\`${pathOfRead(read)}\``));
    return `The value at ${formatPath(this.#at)}${paths.size > 0 ? `, made from ${[...paths].join(', ')},` : ''}`;
  }
}
