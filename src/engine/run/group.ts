import { Lifetime } from '../../base/lifetime.ts';
import { Failure } from '../../failure/failure.ts';
import { Branch, type HaltHandler } from '../branch.ts';
import { failureOf, type Halt } from '../halt.ts';

/** Steps that run at the same time. The first halt stops the others; the group ends only once all have. */
export class Group implements HaltHandler {
  readonly branch: Branch;
  readonly lifetime: Lifetime;
  halt: Halt | undefined;

  constructor(parent: Branch, outer: Lifetime) {
    this.branch = new Branch(parent, '', this);
    this.lifetime = new Lifetime(outer);
  }

  hearHalt(halt: Halt): Halt | undefined {
    if (this.halt && !outranks(halt, this.halt)) return undefined;
    this.halt = halt;
    this.lifetime.stop(
      new Failure('cancelled', 'The step was cancelled, because another one ended the run or failed.'),
    );
    return halt;
  }

  /** Throws the halt, if there was one. */
  finish(): void {
    this.lifetime.close();
    if (this.halt) throw this.halt;
  }
}

/** A write that fails after a sibling has declared success must not go unreported. */
function outranks(later: Halt, first: Halt): boolean {
  const failure = failureOf(later);
  return failureOf(first) === undefined && failure !== undefined && failure.code !== 'cancelled';
}
