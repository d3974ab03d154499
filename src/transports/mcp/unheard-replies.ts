import { LRUCache } from 'lru-cache';
import { sizeOf } from '../../data/files/bytes.ts';
import type { Reply } from '../../engine/message/messages.ts';

const KEPT_FOR_MS = 3_600_000;
const MOST_BYTES = 64 * 2 ** 20;
const ENTRY_BYTES = 2048;

/** The replies of writing calls whose agent had stopped listening, by what was asked. */
export class UnheardReplies {
  readonly #byRequest = new LRUCache<string, Promise<Reply>[]>({ ttl: KEPT_FOR_MS, maxSize: MOST_BYTES });

  keep(request: string, reply: Promise<Reply>): void {
    const replies = [...(this.#byRequest.get(request) ?? []), reply];
    this.#byRequest.set(request, replies, { size: ENTRY_BYTES * replies.length });
    void reply.then(({ body }) => {
      if (this.#byRequest.peek(request) !== replies) return;
      // A copy, since the cache takes a new size only with a new value.
      this.#byRequest.set(request, [...replies], { size: (ENTRY_BYTES + sizeOf(body)) * replies.length });
    });
  }

  /** Each reply is given out once. */
  take(request: string): Promise<Reply> | undefined {
    const replies = this.#byRequest.get(request);
    if (replies?.length === 1) this.#byRequest.delete(request);
    return replies?.shift();
  }
}
