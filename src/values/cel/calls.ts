import type { ASTNode } from '@marcbachmann/cel-js';
import type { Json } from '../../data/json.ts';
import { formatPath } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import { spendWork } from '../budget.ts';
import { ExpressionError, ValueMistake } from '../errors.ts';
import type { BuiltInFunction } from '../functions/built-in.ts';
import { compilePattern } from '../functions/text.ts';
import { CURRENT_TIME, type Scope } from '../value.ts';
import { compileHas } from './access.ts';
import type { Compute, Term, TermSite } from './compilation.ts';
import { compileBinding, compileKeyedLoop, compileLoop, LOOP_NAMES } from './loops.ts';
import { type Operand, toJson } from './operand.ts';
import { compileOptionalMethod } from './optional.ts';
import { compileBytes } from './raw-bytes.ts';

export type Call = Extract<ASTNode, { op: 'call' | 'rcall' }>;

/** `a.f(b)` is `f(a, b)`, for every function. */
export function argumentsOf(node: Call): ASTNode[] {
  return node.op === 'call' ? node.args[1] : [node.args[1], ...node.args[2]];
}

export function compileCall(node: Call, site: TermSite): Term {
  const [name] = node.args;
  const args = argumentsOf(node);
  const [receiver, ...rest] = args;
  if (name === 'has') return compileHas(args, site);
  if (receiver) {
    if (name === 'bind' && receiver.op === 'id' && receiver.args === 'cel' && rest.length === 3)
      return compileBinding(rest, site);
    const method = node.op === 'rcall' ? compileOptionalMethod(name, receiver, rest, site) : undefined;
    if (method) return method;
    if (LOOP_NAMES.includes(name)) return compileLoop(name, receiver, rest, site);
  }
  const callee = site.functions.get(name);
  if (callee)
    return callee.buildsIndex
      ? keptBetweenPasses(site, () => compileFunction(callee, args, site))
      : compileFunction(callee, args, site);
  // Later arguments may use a loop variable of the function that was meant.
  if (receiver) site.compile(receiver, site);
  const suggestion =
    name === 'length' || name === 'len' ? 'size' : nearestName(name, ['has', ...LOOP_NAMES, ...site.functions.keys()]);
  return site.refuse(new ValueMistake(`There is no function "${name}".`, 'unknown_name', suggestion));
}

function compileFunction(callee: BuiltInFunction, args: readonly ASTNode[], site: TermSite): Term {
  const { name, parameters } = callee;
  site.facts.doesWork = true;
  if (callee.volatile) site.facts.volatileCalls++;
  if (callee.takesKeyLoop && args.length === 3)
    return compileKeyedLoop(name, args, site, (items, keys) => callee.call(items, keys));
  const runs = args.map(
    (argument) => (callee.readsBytes ? compileBytes(argument, site) : site.compile(argument, site)).run,
  );
  if (!accepts(parameters, args.length)) {
    const given = `${args.length} argument${args.length === 1 ? '' : 's'}`;
    return site.refuse(new ValueMistake(`${name}(${parameters.join(', ')}) cannot take ${given}.`));
  }
  if (name === 'matches') checkPattern(args[1], site);
  if (callee.takesOperands && callee.takesTime)
    runs.push(({ scope }) => (scope.read(CURRENT_TIME) as Json | undefined) ?? null);
  return { run: invoke(callee, runs, `${name} ${formatPath(site.at)}`) };
}

function invoke(callee: BuiltInFunction, runs: readonly Compute[], where: string): Compute {
  const call = callee.call as (...values: Operand[]) => Operand;
  return (frame) => {
    const values = runs.map((run) => (callee.takesOperands ? run(frame) : toJson(run(frame))));
    for (const value of values) spendWork(workToRead(value));
    try {
      return callee.volatile ? recalled(frame.scope, where, () => call(...values)) : call(...values);
    } catch (error) {
      throw error instanceof ExpressionError
        ? new ExpressionError(`in ${callee.name}(), ${error.message}`, error.privateDetail)
        : error;
    }
  };
}

/** Lets the run own the result of a volatile function, which is JSON or a timestamp. */
function recalled(scope: Scope, where: string, compute: () => Operand): Operand {
  if (!scope.recall) return compute();
  const kept = scope.recall<Json[] | number>(where, () => {
    const result = compute();
    return result instanceof Date ? result.getTime() : [toJson(result)];
  });
  return typeof kept === 'number' ? new Date(kept) : (kept[0] as Json);
}

/** An object's size costs as much to learn as to read, so a generous guess stands in for it. */
function workToRead(value: Operand): number {
  if (typeof value === 'string') return 1 + (value.length >> 4);
  if (Array.isArray(value)) return 1 + value.length;
  return typeof value === 'object' ? 512 : 1;
}

function accepts(parameters: readonly string[], count: number): boolean {
  const required = parameters.filter((parameter) => !parameter.endsWith('?')).length;
  return (
    count >= required && (count <= parameters.length || parameters.some((parameter) => parameter.startsWith('...')))
  );
}

function checkPattern(pattern: ASTNode | undefined, site: TermSite): void {
  site.facts.backtracks = true;
  if (pattern?.op !== 'value' || typeof pattern.args !== 'string') return;
  try {
    compilePattern(pattern.args);
  } catch (error) {
    site.refuse(new ValueMistake(`${(error as ExpressionError).privateDetail}.`));
  }
}

/** A join such as `orders.map(o, indexBy(users, 'id')[o.user])` builds its index once, not once for each order. */
function keptBetweenPasses(site: TermSite, compile: () => Term): Term {
  const { facts } = site;
  const { slotCount, volatileCalls } = facts;
  const readsBefore = facts.localReads.length;
  const term = compile();
  const varies =
    facts.volatileCalls > volatileCalls || facts.localReads.slice(readsBefore).some((slot) => slot < slotCount);
  if (varies) return term;
  const slot = facts.slotCount++;
  return { run: (frame) => (frame.slots[slot] ??= term.run(frame)) };
}
