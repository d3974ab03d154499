import type { Json, JsonObject } from '../data/json.ts';
import type { Path, Report } from '../document/finding.ts';

/** The names that values can read. */
export interface Scope {
  /** Undefined if the name has no value. */
  read(name: string): Readable | undefined;
  /** Computes a value that could be different the next time, such as `now()`; `site` says where. Absent outside a run. */
  recall?<T extends Json>(site: string, compute: () => T): T;
}

/** A name that no value can spell. A scope that has it sets what `now()` gives, in milliseconds since the epoch. */
export const CURRENT_TIME = '(now)';

export type Readable = Json | View;

/**
 * An object whose fields are worked out when they are read, such as `context` or headers in any letter case.
 * A view may hold views; plain data never does. It becomes plain data before it leaves a value.
 */
export abstract class View {
  /** Undefined if there is no such field. May throw a Failure. */
  abstract get(key: string): Readable | undefined;
  abstract toJson(): JsonObject;
  /** For a field of text that came as bytes: those bytes. */
  bytesOf?(key: string): Uint8Array | undefined;
}

/** One use of a name in a value, for the checks at registration. */
export interface Read {
  /** The name in scope. */
  readonly root: string;
  /** The keys below it, as far as they are written out. */
  readonly keys: Path;
  /** Evaluating the value is sure to fail if `root` and `keys` lead nowhere: no `?`, `??`, `has` or short circuit guards it. */
  readonly required: boolean;
  /** Where the string that holds it stands in the definition. */
  readonly at: Path;
}

/** A compiled value position. Evaluation throws a Failure, never anything else. */
export interface Value {
  /** The value as written. */
  readonly source: Json;
  readonly reads: readonly Read[];
  /** Gives the same result every time: it reads nothing and calls nothing like `now` or `uuid`. */
  readonly isConstant: boolean;
  /** Calls a function whose result can differ between two evaluations. */
  readonly isVolatile: boolean;
  /** For an object as written: its fields' values. */
  readonly fields?: ReadonlyMap<string, Value>;
  /** For a list as written: its items' values. */
  readonly items?: readonly Value[];
  /** For a lone `${x?}` (with no value) or `${x ?? 20}`: what stands in for a missing value. */
  readonly whenMissing?: { readonly value: Json | undefined };
  /** For a string as written: its literal text (unescaped) and the values between. A lone `${…}` or JSONPath is one value. */
  readonly parts?: readonly (string | Value)[];
  /** Undefined only for a lone `${x?}` that is missing or null: the field is to be left out. */
  evaluate(scope: Scope): Json | undefined;
  /** As `evaluate`, as text. Null, an object or a list is a Failure that names `place`, such as "a URL". */
  text(scope: Scope, place: string): string | undefined;
  /**
   * The Failure for a result that cannot be used, worded as "`customer.id` {complaint}". It is the caller's fault
   * (`invalid_input`) if the value reads only `context` and `request`, and `unusable_value` otherwise.
   */
  refuse(complaint: string): Error;
}

export interface Condition {
  readonly reads: readonly Read[];
  holds(scope: Scope): boolean;
}

/** An expression function, built in or from a plugin. */
export interface ExpressionFunction {
  readonly name: string;
  readonly summary: string;
  /** Its parameters' names, which also give their number. One ending in `?` may be left out; one starting with `...` takes the rest. */
  readonly parameters: readonly string[];
  /** Its result can differ between two calls with the same arguments. */
  readonly volatile?: boolean;
  call(...values: Json[]): Json;
}

/** Turns written values into functions. Mistakes go to `report`; the result then must not be evaluated. */
export interface ValueCompiler {
  value(source: Json, at: Path, report: Report): Value;
  condition(source: Json, at: Path, report: Report): Condition;
}
