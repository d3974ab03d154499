import { WireError } from '../wire-error.ts';
import { type Callbacks, INVALID, Llhttp } from './llhttp.ts';
import { WireResponse } from './wire-response.ts';

/** Counts the interim replies before the final one too, so that they cannot go on for ever. */
const HEAD_LIMIT = 64 * 1024;

let shared: Llhttp | undefined;

/**
 * Reads the replies of one socket. The parser's callbacks only take notes, which the socket's owner reads after each
 * call of `read`, so no other code ever runs in the middle of parsing.
 */
export class ReplyReader implements Callbacks {
  /** The final reply's head, once it is whole. Interim replies, such as 100 Continue, are passed over. */
  head: WireResponse | undefined;
  isComplete = false;
  /** Whether the socket can carry another request after this reply. */
  leavesSocketUsable = false;
  readonly #llhttp: Llhttp;
  readonly #parser: number;
  #answersHead = false;
  #isUnsupported = false;
  /** The bytes being read. */
  #bytes!: Buffer;
  /** What came in earlier reads while the head was not whole. */
  #earlierText = '';
  /** For each header: where its name starts and ends, and where its value does. */
  #positions: number[] = [];
  #bodyStart = 0;
  #bodyEnd = 0;

  constructor() {
    shared ??= new Llhttp();
    this.#llhttp = shared;
    this.#parser = shared.allocate();
  }

  /** Whether any byte of a reply has come since `expect`. */
  get hasBegun(): boolean {
    return this.head !== undefined || this.#earlierText !== '';
  }

  expect(method: string): void {
    this.head = undefined;
    this.isComplete = false;
    this.#answersHead = method === 'HEAD';
    this.#earlierText = '';
  }

  /** Gives the part of the body that is in `bytes`, which it may overwrite: a copy, unless `lends`. Throws a WireError. */
  read(bytes: Buffer, lends = false): Buffer | undefined {
    this.#bytes = bytes;
    this.#bodyStart = this.#bodyEnd = 0;
    const taken = this.#llhttp.execute(this.#parser, bytes, this);
    if (!this.head) this.#earlierText += bytes.toString('latin1');
    if (taken === INVALID || this.#isUnsupported) throw new WireError('NOT_HTTP');
    if ((this.head?.size ?? this.#earlierText.length) > HEAD_LIMIT) throw new WireError('HEAD_TOO_LARGE');
    // Whatever follows the reply would be taken for the start of the next one.
    if (taken < bytes.length) this.leavesSocketUsable = false;
    if (this.#bodyEnd === this.#bodyStart) return undefined;
    if (lends) return bytes.subarray(this.#bodyStart, this.#bodyEnd);
    const body = Buffer.allocUnsafe(this.#bodyEnd - this.#bodyStart);
    bytes.copy(body, 0, this.#bodyStart, this.#bodyEnd);
    return body;
  }

  /** The other side has closed the socket in good order. Gives whether that completes the reply. */
  endsHere(): boolean {
    this.leavesSocketUsable = false;
    this.#llhttp.finish(this.#parser, this);
    return this.isComplete;
  }

  dispose(): void {
    this.#llhttp.free(this.#parser);
  }

  onMessageBegin(): void {
    this.#positions = [];
  }

  onHeaderName(start: number, end: number): void {
    this.#note(start, end, this.#positions.length % 4 === 2);
  }

  onHeaderValue(start: number, end: number): void {
    this.#note(start, end, this.#positions.length % 4 === 0);
  }

  onHeadersComplete(status: number, isUpgrade: boolean, keepsAlive: boolean): boolean {
    if (isUpgrade || status < 100 || status === 101) this.#isUnsupported = true;
    if (status < 200) return false;
    const positions = this.#positions;
    const here = Math.max(0, (positions[positions.length - 1] ?? 0) - this.#earlierText.length);
    const head = new WireResponse(status, this.#earlierText + this.#bytes.toString('latin1', 0, here), positions);
    const hasBody = !this.#answersHead && status !== 204 && status !== 304;
    this.head = head;
    // A server that announces a body where there must be none may well send it.
    this.leavesSocketUsable = keepsAlive && (hasBody || !head.announcesBody());
    if (hasBody) head.declaredSize = Number(head.first('content-length') ?? 0);
    return hasBody;
  }

  onBody(start: number, end: number): void {
    if (this.#bodyEnd === this.#bodyStart) {
      this.#bodyStart = start;
      this.#bodyEnd = end;
    } else {
      // Joins the chunks of one read, over the sizes that stood between them.
      this.#bytes.copyWithin(this.#bodyEnd, start, end);
      this.#bodyEnd += end - start;
    }
  }

  onMessageComplete(): boolean {
    this.isComplete = this.head !== undefined;
    return !this.isComplete;
  }

  /** A name or value comes in pieces if a read ends inside it. Those after the head are trailers, which we drop. */
  #note(start: number, end: number, continuesLast: boolean): void {
    if (this.head) return;
    const positions = this.#positions;
    const offset = this.#earlierText.length;
    if (continuesLast) positions[positions.length - 1] = offset + end;
    else positions.push(offset + start, offset + end);
  }
}
