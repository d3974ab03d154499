import type { Readable } from 'node:stream';

/** Each request and answer begins with its size. A correlation id says which belong together. */
const SIZE_BYTES = 4;
const REQUEST_ID_OFFSET = 8;
const ANSWER_ID_OFFSET = 4;

/** Listens in on a broker's socket, and hands out the answers to chosen requests. */
export class Answers {
  readonly #awaited = new Map<number, (answer: Buffer) => void>();
  #unread: Buffer = Buffer.alloc(0);

  /** `socket` must not have been read from yet. */
  constructor(socket: Readable) {
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
  }

  expect(request: Buffer, onAnswer: (answer: Buffer) => void): void {
    this.#awaited.set(request.readInt32BE(REQUEST_ID_OFFSET), onAnswer);
  }

  #read(chunk: Buffer): void {
    this.#unread = this.#unread.length === 0 ? chunk : Buffer.concat([this.#unread, chunk]);
    while (this.#unread.length >= SIZE_BYTES) {
      const end = SIZE_BYTES + this.#unread.readUInt32BE(0);
      if (this.#unread.length < end) return;
      this.#deliver(this.#unread.subarray(0, end));
      this.#unread = this.#unread.subarray(end);
    }
  }

  #deliver(answer: Buffer): void {
    // An old broker's SASL exchange has empty answers, with no id.
    if (answer.length < ANSWER_ID_OFFSET + 4) return;
    const id = answer.readInt32BE(ANSWER_ID_OFFSET);
    this.#awaited.get(id)?.(answer);
    this.#awaited.delete(id);
  }
}
