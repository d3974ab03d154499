import { createRequire } from 'node:module';
import type * as JsonP3 from 'json-p3';
import { canonicalDigits } from '../../data/exact-number.ts';
import { quote, ValueMistake } from '../errors.ts';

const QUOTED_OR_ZERO_POINT =
  /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|(?<![\w.+-])0(?=[.eE])(?:\.\d+)?(?:[eE][+-]?\d+)?/gs;

let loaded: typeof JsonP3.jsonpath | undefined;

/** The library parses queries and checks their types. Its evaluator would skip exact numbers and cannot read views. */
export function library(): typeof JsonP3.jsonpath {
  loaded ??= (createRequire(import.meta.url)('json-p3') as typeof JsonP3).jsonpath;
  return loaded;
}

export function parseJsonPath(source: string): JsonP3.JSONPathQuery {
  // The parser refuses 0.5 for its leading zero, so it is given 5e-1.
  const respelt = source.replace(QUOTED_OR_ZERO_POINT, (token) =>
    token.startsWith('0') ? canonicalDigits(token) : token,
  );
  try {
    return library().compile(respelt);
  } catch (error) {
    if (!(error instanceof library().JSONPathError || error instanceof RangeError)) throw error;
    throw invalidQuery(source, error instanceof RangeError ? 'it nests too deep' : error.message);
  }
}

export function invalidQuery(source: string, reason: string): ValueMistake {
  return new ValueMistake(`${quote(source)} is not a valid JSONPath: ${reason}. For literal text, start with $$.`);
}
