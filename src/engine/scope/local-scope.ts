import type { Json } from '../../data/json.ts';
import type { Readable, Scope } from '../../values/value.ts';
import type { Locals } from '../step-kind.ts';

/** A step's scope with more names in it, such as `response`. */
export class LocalScope implements Scope {
  readonly #outer: Required<Scope>;
  readonly #locals: Locals;

  constructor(outer: Required<Scope>, locals: Locals) {
    this.#outer = outer;
    this.#locals = locals;
  }

  read(name: string): Readable | undefined {
    return Object.hasOwn(this.#locals, name) ? this.#locals[name] : this.#outer.read(name);
  }

  recall<T extends Json>(site: string, compute: () => T): T {
    return this.#outer.recall(site, compute);
  }
}
