import { hash } from 'node:crypto';
import { type Bytes, digestOf, LARGE_BYTES, piecesOf, StreamedBytes, sizeOf } from './bytes.ts';

/** One body made of several pieces. Large ones are not copied. */
export function joinBytes(pieces: readonly Bytes[]): Bytes {
  const size = pieces.reduce((sum, piece) => sum + sizeOf(piece), 0);
  if (size > LARGE_BYTES) return new JoinedBytes(pieces, size);
  return Buffer.concat(pieces.flatMap((piece) => [...piecesOf(piece)]));
}

class JoinedBytes extends StreamedBytes {
  readonly size: number;
  readonly #pieces: readonly Bytes[];
  #digest: string | undefined;

  constructor(pieces: readonly Bytes[], size: number) {
    super();
    this.#pieces = pieces;
    this.size = size;
  }

  get digest(): string {
    this.#digest ??= hash('sha256', this.#pieces.map(digestOf).join());
    return this.#digest;
  }

  async *open(): AsyncGenerator<Uint8Array> {
    for (const piece of this.#pieces) yield* piece instanceof StreamedBytes ? piece.open() : [piece];
  }

  override async *openBorrowed(): AsyncGenerator<Uint8Array> {
    for (const piece of this.#pieces) yield* piece instanceof StreamedBytes ? piece.openBorrowed() : [piece];
  }

  *openNow(): Generator<Uint8Array> {
    for (const piece of this.#pieces) yield* piecesOf(piece);
  }

  hold(): () => void {
    const releases = this.#streamed().map((piece) => piece.hold());
    return () => {
      for (const release of releases) release();
    };
  }

  checkPresent(): void {
    for (const piece of this.#streamed()) piece.checkPresent();
  }

  #streamed(): StreamedBytes[] {
    return this.#pieces.filter((piece) => piece instanceof StreamedBytes);
  }
}
