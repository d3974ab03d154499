import { hash } from 'node:crypto';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';

/** Notices a page whose items are those of the page before. Counting pages cannot show that, as a cursor would. */
export class RepeatedPages {
  #last: Json[] | undefined;
  #lastDigest: string | undefined;

  /** `digest` is that of the last page before a crash. */
  constructor(digest?: string | null) {
    this.#lastDigest = digest ?? undefined;
  }

  get digest(): string | undefined {
    this.#lastDigest ??= this.#last && digestOf(this.#last);
    return this.#lastDigest;
  }

  isRepeat(items: Json[]): boolean {
    const last = this.#last;
    // The first item tells nearly all pages apart, and spares writing the whole of each out.
    const mayBe =
      items.length > 0 &&
      (!last || (last.length === items.length && stringifyJson(last[0]) === stringifyJson(items[0])));
    const isRepeat = mayBe && this.digest !== undefined && this.digest === digestOf(items);
    this.#last = items;
    this.#lastDigest = undefined;
    return isRepeat;
  }
}

function digestOf(items: Json[]): string {
  return hash('sha1', stringifyJson(items), 'base64url');
}
