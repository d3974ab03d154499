import type { ASTNode } from '@marcbachmann/cel-js';
import type { Path } from '../../document/finding.ts';
import type { ValueMistake } from '../errors.ts';
import type { FunctionTable } from '../functions/built-in.ts';
import type { Hazards } from '../guard.ts';
import type { ValueOrigin } from '../paths.ts';
import type { Read, Scope } from '../value.ts';
import type { Operand } from './operand.ts';

/** The state of one evaluation. */
export interface Evaluation {
  readonly scope: Scope;
  /** Loop variables, and results that are kept between the passes of a loop. */
  readonly slots: (Operand | undefined)[];
}

export type Compute<T = Operand> = (frame: Evaluation) => T;

/** A compiled part of an expression. */
export interface Term<T = Operand> {
  readonly run: Compute<T>;
  /** Where its value is read from, if it is read and not computed. */
  readonly place?: ValueOrigin;
}

export interface Local {
  readonly name: string;
  readonly slot: number;
  readonly place: ValueOrigin;
  readonly outer: Local | undefined;
}

/** What is learnt about the whole expression while its parts are compiled. */
export interface Facts extends Hazards {
  readonly reads: Read[];
  /** The slot of each local that has been read, in the order met. */
  readonly localReads: number[];
  slotCount: number;
  volatileCalls: number;
  /** It calls a function or loops, so its cost is not bounded by its length. */
  doesWork: boolean;
}

/** Where a part stands within its expression. */
export interface TermSite {
  readonly at: Path;
  readonly functions: FunctionTable;
  readonly facts: Facts;
  /** The innermost local in scope. */
  readonly local: Local | undefined;
  /** Every evaluation of the expression that does not fail earlier reaches this part. */
  readonly isCertain: boolean;
  /** Records a mistake, and gives a stand-in so that the rest can be checked too. */
  refuse(mistake: ValueMistake): Term;
  compile(node: ASTNode, site: TermSite): Term;
}

export function uncertain(site: TermSite): TermSite {
  return { ...site, isCertain: false };
}

export function findVariable({ local }: TermSite, name: string): Local | undefined {
  let found = local;
  while (found && found.name !== name) found = found.outer;
  return found;
}
