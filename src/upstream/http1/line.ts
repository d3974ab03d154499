import type { Socket } from 'node:net';
import { afterReading, afterRunning } from '../../base/event-loop-round.ts';
import { Failure } from '../../failure/failure.ts';
import type { Way } from '../dialer.ts';
import type { NetworkError } from '../failures.ts';
import { WireError } from '../wire-error.ts';
import { ReplyReader } from './reply-reader.ts';
import type { WireRequest } from './wire-request.ts';
import type { WireResponse } from './wire-response.ts';
import { writeRequest } from './write-request.ts';

/** Hears what becomes of one request. Nothing is called after `onComplete` or `onError`, or once the line is closed. */
export interface Call {
  /** Called just before the first byte is written. Closing the line here keeps the request from leaving. */
  onLeaving(): void;
  onHead(head: WireResponse): void;
  /** The next `onBody` is done with its bytes when it returns, so they need not be copied. */
  readonly borrowsBody: boolean;
  onBody(bytes: Buffer): void;
  onComplete(): void;
  onError(error: NetworkError): void;
}

export interface LineOwner {
  /** The line has carried this reply, and can carry another. */
  onIdle(line: Line, reply: WireResponse): void;
  onClosed(line: Line): void;
}

/** One socket, carrying one call at a time. Anything unexpected closes it, so no reply can reach the wrong call. */
export class Line {
  /** It has carried a reply, so the other side may since have closed it for being idle. */
  isReused = false;
  /** When its pool closes it, if it is still idle then. */
  idleUntil = 0;
  readonly #way: Way;
  readonly #owner: LineOwner;
  readonly #reader = new ReplyReader();
  #socket: Socket | undefined;
  #abandonDial: (() => void) | undefined;
  #request: WireRequest | undefined;
  #call: Call | undefined;
  #hasLeft = false;
  #isStreaming = false;
  #isPaused = false;
  #isClosed = false;

  constructor(way: Way, owner: LineOwner) {
    this.#way = way;
    this.#owner = owner;
  }

  /** Whether any byte of a reply to the present request has come. */
  get wasAnswered(): boolean {
    return this.#hasLeft && this.#reader.hasBegun;
  }

  send(request: WireRequest, call: Call): void {
    this.#request = request;
    this.#call = call;
    if (!this.#socket) this.#dial();
    // Waiting until the event loop has read its sockets shows whether this one was closed, or sent stray bytes.
    else afterRunning(() => this.#write());
  }

  /** Stops reading. What has been read already is still handed on. */
  pause(): void {
    this.#isPaused = true;
    this.#socket?.pause();
  }

  resume(): void {
    if (!this.#isPaused) return;
    this.#isPaused = false;
    this.#socket?.resume();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#call = undefined;
    this.#abandonDial?.();
    this.#socket?.destroy();
    this.#reader.dispose();
    this.#owner.onClosed(this);
  }

  /** Closes it, and tells the call that it carries. */
  fail(error: NetworkError): void {
    const call = this.#call;
    this.close();
    call?.onError(error);
  }

  #dial(): void {
    const receive = (bytes: Buffer): void => {
      if (this.#hasLeft) this.#read(bytes);
      else this.fail(new WireError('NOT_HTTP'));
    };
    this.#abandonDial = this.#way.dial(receive, (result) => {
      this.#abandonDial = undefined;
      if (result instanceof Failure) return this.fail(result);
      this.#socket = result
        .on('error', (error) => this.fail(error))
        .on('end', () => this.#end())
        .on('close', () => this.#isClosed || this.fail(new WireError('CLOSED')));
      this.#write();
    });
  }

  #write(): void {
    this.#call?.onLeaving();
    if (this.#isClosed) return;
    const request = this.#request as WireRequest;
    const socket = (this.#socket as Socket).ref();
    this.#hasLeft = true;
    this.#reader.expect(request.method);
    const streaming = writeRequest(socket, request.head(this.#way.urlPrefix, this.#way.host), request.body);
    this.#isStreaming = streaming !== undefined;
    streaming?.then(
      () => (this.#isStreaming = false),
      (error: NetworkError) => this.fail(error),
    );
  }

  #read(bytes: Buffer): void {
    if (this.#isClosed) return;
    const reader = this.#reader;
    const hadHead = reader.head !== undefined;
    let body: Buffer | undefined;
    try {
      body = reader.read(bytes, hadHead && this.#call?.borrowsBody);
    } catch (error) {
      this.fail(error as WireError);
      return;
    }
    if (!hadHead && reader.head) this.#call?.onHead(reader.head);
    if (body) this.#call?.onBody(body);
    if (reader.isComplete && !this.#isClosed) this.#complete();
  }

  #end(): void {
    if (this.#isClosed) return;
    if (!this.wasAnswered) this.fail(new WireError('CLOSED'));
    else if (this.#reader.endsHere()) this.#complete();
    else this.fail(new WireError('CUT_OFF'));
  }

  #complete(): void {
    const call = this.#call as Call;
    const socket = this.#socket as Socket;
    const reply = this.#reader.head as WireResponse;
    const isUsable = this.#reader.leavesSocketUsable && !this.#request?.isLast;
    this.#call = this.#request = this.#reader.head = undefined;
    this.#hasLeft = false;
    if (!isUsable) this.close();
    // TLS reports a finished write only after the next reading of sockets, which can already bring the reply.
    else if (socket.writableLength > 0) afterReading(() => this.#offerAgain(socket, reply));
    else this.#offerAgain(socket, reply);
    call.onComplete();
  }

  #offerAgain(socket: Socket, reply: WireResponse): void {
    // A server that answers before it has the whole request may take the rest for another one.
    if (this.#isStreaming || socket.writableLength > 0) this.close();
    if (this.#isClosed) return;
    this.isReused = true;
    this.resume();
    // An idle socket must not keep a command or a library's process alive.
    socket.unref();
    this.#owner.onIdle(this, reply);
  }
}
