import type { Path } from '../../document/finding.ts';
import { Failure } from '../../failure/failure.ts';
import { type Computation, constant, EMPTY_SCOPE, type Evaluate } from '../compiled-value.ts';
import { quote, ValueMistake } from '../errors.ts';
import type { FunctionTable } from '../functions/built-in.ts';
import { guard } from '../guard.ts';
import { withoutQuotedText } from '../template.ts';
import type { Facts, TermSite } from './compilation.ts';
import { toJson } from './operand.ts';
import { compileMaybe } from './optional.ts';
import { parseExpression } from './parse.ts';
import { compileTerm } from './terms.ts';

const WORD = /[\w-]+/g;

/** Compiles CEL to closures. Throws a ValueMistake if the rest cannot be checked; other mistakes go to `report`. */
export function compileExpression(
  code: string,
  at: Path,
  functions: FunctionTable,
  report: (mistake: ValueMistake) => void,
): Computation {
  refuseHyphenatedName(code);
  const facts: Facts = {
    reads: [],
    localReads: [],
    slotCount: 0,
    volatileCalls: 0,
    doesWork: false,
    backtracks: false,
    repeatsData: false,
  };
  let isSound = true;
  const site: TermSite = {
    at,
    functions,
    facts,
    local: undefined,
    isCertain: true,
    compile: compileTerm,
    refuse(mistake) {
      isSound = false;
      report(mistake);
      return { run: () => null };
    },
  };
  const { run } = compileMaybe(parseExpression(code), site);
  const compute: Evaluate = (scope) => {
    const result = run({ scope, slots: [] });
    return result === undefined ? undefined : toJson(result);
  };
  const computation = { evaluate: guard(compute, at, facts), reads: facts.reads, isVolatile: facts.volatileCalls > 0 };
  return isSound && facts.reads.length === 0 && !facts.doesWork ? computedAhead(computation) : computation;
}

function computedAhead(computation: Computation): Computation {
  try {
    return constant(computation.evaluate(EMPTY_SCOPE));
  } catch (error) {
    // It fails in the same way when its step runs, and only if it does.
    if (error instanceof Failure) return computation;
    throw error;
  }
}

/** In a reference `a-b` is one name, and to CEL it is a subtraction. Neither reading may be chosen quietly. */
function refuseHyphenatedName(code: string): void {
  const bare = withoutQuotedText(code);
  for (const { 0: word, index } of bare.matchAll(WORD)) {
    const name = word.replace(/^-+/, '');
    if (!/^[A-Za-z_]/.test(name) || !/\w-[A-Za-z_]/.test(name)) continue;
    const fix =
      bare[index - 1] === '.' ? `Write the key as ["${name}"]` : 'Give the step an output.saveas with no hyphen';
    throw new ValueMistake(
      `An expression cannot see ${quote(name)}: it would read a subtraction. ${fix}, or to subtract, put spaces around the "-".`,
      'name_in_scope',
    );
  }
}
