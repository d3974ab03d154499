import type { ExpressionFunction } from '../../values/value.ts';

const definedFunctions = new WeakSet<object>();

/** Declares a function that expressions can call. */
export function defineFunction(declaration: ExpressionFunction): ExpressionFunction {
  definedFunctions.add(declaration);
  return declaration;
}

export function isDefinedFunction(candidate: object): candidate is ExpressionFunction {
  return definedFunctions.has(candidate);
}
