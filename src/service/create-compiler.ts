import { Compiler } from '../engine/compile/compiler.ts';
import type { Limits } from '../engine/limits.ts';
import type { DefinitionCompiler } from '../engine/plan.ts';
import type { KnownNames, StepKind } from '../engine/step-kind.ts';
import { StartError } from '../failure/start-error.ts';
import { builtInClash } from '../registry/built-in-paths.ts';
import { builtInSteps } from '../steps/index.ts';
import { createValueCompiler } from '../values/compiler.ts';
import type { ExpressionFunction } from '../values/value.ts';
import { guardStep } from './plugins/guard-step.ts';
import type { Extension } from './plugins/load-plugins.ts';

/** These names were free for plugins in release 0.1.0, so a plugin that has one keeps it. */
const YIELDING_STEPS = ['await', 'signal', 'loop', 'state', 'grpc'];

/** A compiler for the built-in language and `extensions`. Throws a StartError if two of them share a name. */
export function createCompiler(
  known: KnownNames,
  limits: Limits,
  extensions: readonly Extension[] = [],
): DefinitionCompiler {
  const added = extensions.filter((each): each is StepKind => 'compile' in each);
  const functions = extensions.filter((each): each is ExpressionFunction => 'call' in each);
  const isTaken = ({ type }: StepKind): boolean =>
    YIELDING_STEPS.includes(type) && added.some((kind) => kind.type === type);
  const kinds = [...builtInSteps.filter((kind) => !isTaken(kind)), ...added.map(guardStep)];
  const repeated = kinds.find((kind, index) => kinds.findIndex((other) => other.type === kind.type) !== index);
  if (repeated) throw new StartError(`A plugin adds the step type "${repeated.type}", which already exists.`);
  const pluginFunctions = functions.map(({ name }) => name);
  return new Compiler({
    kinds,
    values: createValueCompiler(functions),
    pluginFunctions,
    known,
    limits,
    reservedRoutes: builtInClash,
  });
}
