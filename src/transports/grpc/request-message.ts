import type { Readable } from 'node:stream';
import type { CallMemory } from '../../base/call-memory.ts';
import { ALLOWANCE } from '../../base/memory-budget.ts';
import { DataError } from '../../data/data-error.ts';
import { decompress } from '../../data/decompress.ts';
import { NO_BYTES } from '../../data/files/bytes.ts';
import { UnpacksTooLarge } from '../../data/unpacks-too-large.ts';
import { Failure } from '../../failure/failure.ts';
import { readPaced } from '../rest/paced-transfer.ts';
import type { UnfinishedMessages } from './unfinished-messages.ts';

/** A byte that says whether the message is compressed, and four for its length. */
const PREFIX = 5;
const GZIP_FIRST_BYTE = 0x1f;

export class NotOneMessage extends Error {}

export interface OpeningListener {
  /** Gets a small, plain message. Any other is left for `read`. */
  onOpened(message?: Buffer): void;
  onMisframed(): void;
  /** It was among the oldest of too many that never ended. */
  onDropped(): void;
}

/** Reads the one message of a call. grpc-js would read and unpack any message whole before saying that it is there. */
export class RequestMessage {
  readonly #stream: Readable;
  #start: Buffer = NO_BYTES;
  #leaveUnfinished: (() => void) | undefined;

  constructor(stream: Readable) {
    this.#stream = stream;
    stream.removeAllListeners('data').removeAllListeners('end');
  }

  get opening(): Buffer {
    return this.#start.subarray(PREFIX);
  }

  open(unfinished: UnfinishedMessages, { onOpened, onMisframed, onDropped }: OpeningListener): void {
    const stream = this.#stream;
    const stop = (): Readable => {
      this.close();
      return stream.off('data', take).off('end', end);
    };
    const drop = (): void => {
      stop();
      this.#start = NO_BYTES;
      onDropped();
    };
    const take = (chunk: Buffer): void => {
      this.#start = this.#start.length === 0 ? chunk : Buffer.concat([this.#start, chunk]);
      this.close();
      this.#leaveUnfinished = unfinished.add(this.#start.length, drop);
      if (this.#start.length < PREFIX) return;
      const length = this.#start.readUInt32BE(1);
      if (this.#start[0] !== 0 || length > ALLOWANCE) {
        stop().pause();
        onOpened();
      } else if (this.#start.length > PREFIX + length) {
        stop();
        onMisframed();
      }
    };
    const end = (): void => {
      stop();
      if (isOneMessage(this.#start)) onOpened(this.#start.subarray(PREFIX));
      else onMisframed();
    };
    stream.on('data', take).on('end', end).resume();
  }

  close(): void {
    this.#leaveUnfinished?.();
  }

  /** Rejects with a Failure, with `tooLarge` past `limit` bytes, or with NotOneMessage. */
  async read(memory: CallMemory, limit: number, tooLarge: Failure): Promise<Buffer> {
    let size = 0;
    let prefix = NO_BYTES;
    const count = (chunk: Buffer): void => {
      size += chunk.length;
      if (prefix.length < PREFIX) {
        prefix = Buffer.concat([prefix, chunk.subarray(0, PREFIX)]);
        if (prefix.length >= PREFIX && prefix.readUInt32BE(1) > limit) throw tooLarge;
        if (prefix.length >= PREFIX) memory.check(prefix.readUInt32BE(1));
      }
      if (prefix.length >= PREFIX && size > PREFIX + prefix.readUInt32BE(1)) throw new NotOneMessage();
      memory.take(chunk.length);
    };
    // Streams cost a client nothing, so none of this one goes uncounted.
    memory.take(ALLOWANCE);
    count(this.#start);
    const frame = Buffer.concat([this.#start, ...(await readPaced(this.#stream, count))]);
    if (!isOneMessage(frame)) throw new NotOneMessage();
    const message = frame.subarray(PREFIX);
    if (frame[0] === 0) return message;
    // grpc-js hides the call's grpc-encoding, so the message must tell.
    return decompress(message, message[0] === GZIP_FIRST_BYTE ? 'gzip' : 'deflate', limit, memory).catch((error) => {
      if (error instanceof UnpacksTooLarge) throw tooLarge;
      if (!(error instanceof DataError)) throw error;
      throw new Failure('malformed_body', 'The message is marked as compressed, but is neither gzip nor deflate.');
    });
  }
}

function isOneMessage(frame: Buffer): boolean {
  return frame.length >= PREFIX && frame.length === PREFIX + frame.readUInt32BE(1);
}
