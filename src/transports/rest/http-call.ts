import type { CallMemory } from '../../base/call-memory.ts';
import type { MemoryBudget } from '../../base/memory-budget.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';

/** One HTTP request, free of its transport: it may have come from a socket or through the adapter. */
export interface HttpCall {
  method: string;
  /** Path and query, as sent. */
  url: string;
  headers: HeaderFields;
  /** With its Content-Encoding undone. */
  body: Uint8Array;
  /** Present in place of `body` where that may be large. It is called only for a caller who is let in. */
  readBody?: (() => Promise<Uint8Array>) | undefined;
  memory: CallMemory;
  /** The client's IP address. */
  address: string;
  /** It came over TLS. */
  secure: boolean;
  /** Milliseconds left until the client's deadline, where its transport tells of one. */
  timeout?: number | undefined;
  /** Is given what to call if the client goes away before the reply; calls it at once if that has happened. */
  onHangUp(listener: () => void): void;
}

/** What a REST server serves: the bridge itself, or a bridge behind gRPC. */
export interface HttpApi {
  readonly memory: MemoryBudget;
  /** The most bytes that a body may have. */
  bodyLimit(): number | Promise<number>;
  /** Never rejects: every failure is a reply. */
  handle(call: HttpCall): Promise<Reply>;
}

export function splitUrl(url: string): { path: string; query: string } {
  const mark = url.indexOf('?');
  return mark === -1 ? { path: url, query: '' } : { path: url.slice(0, mark), query: url.slice(mark + 1) };
}
