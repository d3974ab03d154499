import { FileInJson } from '../data/files/file-value.ts';
import type { Json } from '../data/json.ts';
import { formatPath, type Path } from '../document/finding.ts';
import { Failure } from '../failure/failure.ts';
import { messageOf } from '../failure/message-of.ts';
import { checkWrittenSize, openBudget } from './budget.ts';
import type { Evaluate } from './compiled-value.ts';
import { ExpressionError } from './errors.ts';
import type { Scope } from './value.ts';
import { underWatchdog } from './watchdog.ts';

/** What a computation can do that counting its work does not bound. */
export interface Hazards {
  /** It runs a regular expression. */
  backtracks: boolean;
  /** Its result can hold one piece of data many times over. */
  repeatsData: boolean;
}

/** Runs an expression or a query within the limits, and turns whatever goes wrong into a Failure. */
export function guard(compute: Evaluate, at: Path, { backtracks, repeatsData }: Hazards): Evaluate {
  return (scope): Json | undefined => {
    try {
      openBudget();
      const result = backtracks ? underWatchdog(repeatable(compute, scope)) : compute(scope);
      if (repeatsData && result !== undefined) checkWrittenSize(result);
      return result;
    } catch (error) {
      throw error instanceof Failure ? error : expressionFailure(error, at);
    }
  };
}

/** The watchdog may start a computation again. It then gets the same volatile values, as the run has recorded those. */
function repeatable(compute: Evaluate, scope: Scope): () => Json | undefined {
  const given: Json[] = [];
  return () => {
    let next = 0;
    const recall = <T extends Json>(site: string, fresh: () => T): T => {
      if (next === given.length) given.push(scope.recall ? scope.recall(site, fresh) : fresh());
      return given[next++] as T;
    };
    return compute({ read: (name) => scope.read(name), recall });
  };
}

function expressionFailure(error: unknown, at: Path): Failure {
  if (error instanceof FileInJson) return expressionFailure(new ExpressionError(error.message), at);
  const isExplained = error instanceof ExpressionError;
  const reason = isExplained ? error.message : 'its data cannot be computed with';
  return new Failure('expression_error', `The expression at ${formatPath(at)} failed: ${reason}.`, {
    privateDetail: isExplained ? error.privateDetail : messageOf(error),
  });
}
