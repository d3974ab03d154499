import type { Cancellation } from '../../base/cancellation.ts';
import type { TempFile } from '../../base/temp-file.ts';
import type { Body, StoredBytes } from '../../data/files/bytes.ts';
import type { Meter } from '../../data/memory-cost.ts';
import type { RpcMethod } from '../../protobuf/rpc-method.ts';

/** Names in lower case. A header that came more than once is a list. */
export type HeaderFields = Record<string, string | string[] | undefined>;

/** Stands between a journalled write and the wire. It is passed after any wait for a token or a turn. */
export interface WriteGate {
  /** Resolves once the write's intent is stored, and this instance still has the run. */
  pass(): Promise<void>;
  /** Asked once more just before the first byte leaves. */
  readonly isOpen: boolean;
}

/** Is asked before more of a reply is read. */
export interface ReplyMeter extends Meter {
  take(bytes: number, cancellation?: Cancellation): Promise<void> | undefined;
  /** A temporary file that goes when the run no longer needs it. Undefined if the run can have none. */
  createFile(): TempFile | undefined;
}

/**
 * What becomes of a successful reply that is large.
 * - `file`: it goes into a temporary file.
 * - `fileUnlessData`: the same, unless it is in a format that steps read.
 * - `dropped`: nothing reads it, so it is left empty.
 */
export type LargeReply = 'file' | 'fileUnlessData' | 'dropped';

export interface Rpc {
  readonly method: RpcMethod;
  /** The request's JSON body, as protobuf. */
  readonly message: Uint8Array;
}

export interface UpstreamRequest {
  /**
   * The connection whose pool, TLS settings, breaker and rate limit apply. Its credentials and headers are added only
   * if `origin` is its own. A header of the request wins over one of the connection, except for the credentials.
   */
  connection: string | undefined;
  /** As `URL.origin` gives it. */
  origin: string;
  /** Path and query, sent byte for byte. */
  path: string;
  method: string;
  headers: HeaderFields;
  /** How the author wrote the names in `headers`. Some servers need that letter case. */
  spellings?: ReadonlyMap<string, string>;
  /** Its Cookie header holds only what redirects have set, so the connection's own cookies go with it. */
  addsCookies?: boolean;
  body: Body | undefined;
  /** Changes nothing, so it may be sent again if a kept-alive connection turns out to be closed. */
  isRead: boolean;
  /** For a write: also cancels it while it waits for a token or for its turn, when nothing has been sent yet. */
  whileQueued?: Cancellation;
  gate?: WriteGate;
  memory?: ReplyMeter;
  /** By default it is kept in memory like any other, up to `limits.responseBody`. */
  large?: LargeReply;
  /** It must not use a socket that was kept alive, since the last one turned out to be closed. */
  needsNewSocket?: boolean;
  /** Statuses of 500 and above that the step accepts, and that the breaker therefore does not count. */
  acceptStatus: readonly number[] | undefined;
  /** Only in a test run: is told the path and headers as they leave, with what the connection has added. */
  onSend?(path: string, headers: HeaderFields): void;
  /** Makes it a gRPC call. The answer comes as JSON, under the HTTP status that its code counts as. */
  rpc?: Rpc | undefined;
}

export interface UpstreamResponse {
  status: number;
  headers: HeaderFields;
  /** Lets the body be read without `headers`, which may be worked out only on demand. */
  contentType?: string;
  /** Complete, and with its Content-Encoding undone. */
  body: Buffer;
  /** Holds a large body, if the request allows that. `body` is then empty. */
  file?: StoredBytes;
}

export interface Upstream {
  /** A connection's base URL. A promise only while it waits for a token reply that holds part of it. */
  baseUrl(connection: string, cancellation: Cancellation): string | Promise<string>;
  /**
   * One exchange, whatever its status; redirects are not followed. Rejects only with a Failure, marked `harmless` if
   * nothing was sent. On cancellation that is the cancellation's reason, and the socket is closed.
   */
  send(request: UpstreamRequest, cancellation: Cancellation): Promise<UpstreamResponse>;
}
