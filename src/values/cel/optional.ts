import type { ASTNode } from '@marcbachmann/cel-js';
import { ValueMistake } from '../errors.ts';
import { missingFailure } from '../paths.ts';
import { compileAccess, hasOptionalHop, isAccess } from './access.ts';
import { type Term, type TermSite, uncertain } from './compilation.ts';
import type { Operand } from './operand.ts';

/** CEL's optionals are told apart when compiling, so at run time an absent one is simply undefined. */
export function isOptional(node: ASTNode): boolean {
  if (node.op !== 'rcall') return hasOptionalHop(node);
  const [name, receiver, args] = node.args;
  if (receiver.op === 'id' && receiver.args === 'optional')
    return args.length === (name === 'of' ? 1 : name === 'none' ? 0 : -1);
  return name === 'or' && args.length === 1 && isOptional(receiver);
}

/** For the places that can do without a value: a whole expression, a list item, a field, and the methods below. */
export function compileMaybe(node: ASTNode, site: TermSite): Term<Operand | undefined> {
  if (!isOptional(node)) return site.compile(node, site);
  if (node.op !== 'rcall') return compileAccess(node, site);
  const [name, receiver, [argument]] = node.args;
  if (argument === undefined) return { run: () => undefined };
  return name === 'of'
    ? site.compile(argument, site)
    : either(compileMaybe(receiver, site), compileMaybe(argument, uncertain(site)));
}

/** Undefined if this is not a method of an optional. */
export function compileOptionalMethod(
  name: string,
  receiver: ASTNode,
  args: ASTNode[],
  site: TermSite,
): Term | undefined {
  if (!isOptional(receiver)) {
    if (name !== 'orValue' && name !== 'hasValue') return undefined;
    const example = isAccess(receiver) ? 'a.?b' : 'an optional field, such as a.?b';
    return site.refuse(
      new ValueMistake(`${name}() needs a ? before the key that may be missing: ${example}.${name}(…).`),
    );
  }
  const optional = compileMaybe(receiver, site);
  const [argument] = args;
  if (name === 'orValue' && argument && args.length === 1)
    return either(optional, site.compile(argument, uncertain(site)));
  if (name === 'hasValue' && !argument) return { run: (frame) => optional.run(frame) !== undefined };
  if (name !== 'value' || argument) return refuseOptional(site);
  return either(optional, {
    run(): never {
      throw missingFailure(optional.place ?? { root: undefined, label: 'value()' });
    },
  });
}

export function refuseOptional(site: TermSite): Term {
  return site.refuse(
    new ValueMistake('A field read with .? may have no value. End it with .orValue(default) or .hasValue().'),
  );
}

function either<T>(first: Term<Operand | undefined>, second: Term<T>): Term<Operand | T> {
  return {
    place: first.place,
    run(frame): Operand | T {
      const value = first.run(frame);
      return value === undefined ? second.run(frame) : value;
    },
  };
}
