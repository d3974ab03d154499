import type { ASTNode } from '@marcbachmann/cel-js';
import { ABSENT, BOOLEAN, itemsOf, listOf, NEVER, type Shape, TEXT, UNKNOWN, union } from '../../shapes/shape.ts';
import { argumentsOf, type Call } from '../cel/calls.ts';
import { LOOP_NAMES } from '../cel/loops.ts';
import { isOptional } from '../cel/optional.ts';
import { expectKinds, type Labelled, refuseDigits, type ShapeSite, testing } from './checker.ts';
import { type Argument, functionShape } from './function-shapes.ts';

export type Infer = (node: ASTNode, site: ShapeSite) => Labelled;

const KEYED_LOOPS = ['indexBy', 'groupBy', 'sortBy'];

/** Follows `compileCall`: the parts of the language itself, and then the functions. */
export function callShape(node: Call, site: ShapeSite, infer: Infer): Shape {
  const [name] = node.args;
  const args = argumentsOf(node);
  const [receiver, variable, ...bodies] = args;
  if (receiver && (name === 'has' || name === 'hasValue')) {
    infer(receiver, testing(site));
    return BOOLEAN;
  }
  if (receiver && node.op === 'rcall' && (isOptional(node) || isOptional(receiver))) {
    if (name === 'none') return ABSENT;
    const present = name === 'of' ? NEVER : infer(receiver, site).shape.without('absent');
    return union([present, variable ? infer(variable, site).shape : NEVER]);
  }
  if (receiver && variable?.op === 'id' && bodies[0]) {
    if (name === 'bind' && bodies[1])
      return infer(bodies[1], withName(site, variable.args, infer(bodies[0], site).shape)).shape;
    if (LOOP_NAMES.includes(name) || KEYED_LOOPS.includes(name))
      return loopShape(name, infer(receiver, site), variable.args, bodies, site, infer);
  }
  const given = args.map((argument): Argument => ({ ...infer(argument, site), texts: textsIn(argument) }));
  return site.isPluginFunction(name) ? UNKNOWN : functionShape(name, given, site);
}

function loopShape(
  name: string,
  list: Labelled,
  variable: string,
  bodies: readonly ASTNode[],
  site: ShapeSite,
  infer: Infer,
): Shape {
  const fits = expectKinds(list, ['list', 'object'], `${name}()`, site);
  // A loop over an object visits its keys.
  const item = fits ? union([itemsOf(list.shape), list.shape.can('object') ? TEXT : NEVER]) : UNKNOWN;
  const results = bodies.map((body) => infer(body, withName(site, variable, item)));
  if (name === 'sortBy') refuseDigits(results, 'sortBy()', site);
  if (KEYED_LOOPS.includes(name)) return functionShape(name, [{ shape: listOf(item), label: list.label }], site);
  const tests = name === 'map' ? results.slice(0, -1) : results;
  for (const test of tests) expectKinds(test, ['boolean'], `The test of ${name}()`, site);
  if (name === 'map') return listOf(results.at(-1)?.shape ?? UNKNOWN);
  return name === 'filter' ? listOf(item) : BOOLEAN;
}

function withName(site: ShapeSite, name: string, shape: Shape): ShapeSite {
  return { ...site, read: (other) => (other === name ? shape : site.read(other)) };
}

function textsIn(node: ASTNode): string[] | undefined {
  const texts = (node.op === 'list' ? node.args : [node]).map(({ op, args }) => (op === 'value' ? args : undefined));
  return texts.every((text) => typeof text === 'string') ? texts : undefined;
}
