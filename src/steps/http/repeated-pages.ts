import { hash } from 'node:crypto';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';

interface Page {
  items: Json[];
  bytes: Buffer;
}

/**
 * Notices a page whose items are those of the page before. With a cursor, a repeated cursor shows that; with page
 * numbers or offsets, only the items do.
 */
export class RepeatedPages {
  #last: Page | undefined;
  readonly #resumedAfter: string | undefined;

  /** `digest` is that of the last page before a crash. */
  constructor(digest?: string | null) {
    this.#resumedAfter = digest ?? undefined;
  }

  /** Of the last page's bytes, since writing its items out again for every checkpoint would cost as much as reading them. */
  get digest(): string | undefined {
    return this.#last && hash('sha1', this.#last.bytes, 'base64url');
  }

  isRepeat(items: Json[], bytes: Buffer): boolean {
    const last = this.#last?.items;
    this.#last = { items, bytes };
    if (items.length === 0) return false;
    if (!last) return this.#resumedAfter !== undefined && this.#resumedAfter === this.digest;
    // The first item tells nearly all pages apart, and spares writing the whole of each out.
    return (
      last.length === items.length &&
      stringifyJson(last[0]) === stringifyJson(items[0]) &&
      stringifyJson(last) === stringifyJson(items)
    );
  }
}
