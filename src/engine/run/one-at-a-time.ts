import { hash } from 'node:crypto';
import { type Cancellation, untilCancelled } from '../../base/cancellation.ts';
import { canonicalText } from '../../data/json.ts';
import type { Scope } from '../../values/value.ts';
import type { Workflow } from '../plan.ts';

/** Undefined if this run of the workflow takes no turn. */
export function turnKey({ name, plan }: Workflow, scope: Scope, tenant: string | undefined): string | undefined {
  const { oneAtATime } = plan.program;
  const given = oneAtATime?.evaluate(scope);
  if (!oneAtATime || given === undefined || given === false) return undefined;
  const text = given === true ? 'true' : canonicalText(given);
  if (!text) throw oneAtATime.refuse('must be a number or text that is not empty, for "oneAtATime"');
  return hash('sha256', JSON.stringify([name, text, tenant]), 'base64url');
}

/** A turn belongs to a whole run, so the calls that one run makes side by side have to take turns among themselves. */
export class CallsInTurn {
  readonly #last = new Map<string, Promise<unknown>>();

  async run<T>(key: string, cancellation: Cancellation, work: () => Promise<T>): Promise<T> {
    const before = this.#last.get(key);
    const result = before ? untilCancelled(before, cancellation).then(work) : work();
    const last = Promise.allSettled([before, result]).then(() => {
      if (this.#last.get(key) === last) this.#last.delete(key);
    });
    this.#last.set(key, last);
    return result;
  }
}
