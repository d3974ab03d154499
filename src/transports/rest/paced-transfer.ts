import type { Readable, Writable } from 'node:stream';
import { Failure } from '../../failure/failure.ts';

/** A client must send or read one piece of a body in this time, or it could hold memory for good. */
export const TIME_PER_PIECE_MS = 30_000;
const PIECE = 128 * 1024;

/** Writes `body` and then calls `onSent`, or calls `onStalled` if the client stops reading. */
export function writePaced(stream: Writable, body: Uint8Array, onSent: () => void, onStalled: () => void): void {
  const timer = setTimeout(onStalled, TIME_PER_PIECE_MS).unref();
  stream.once('close', () => clearTimeout(timer));
  const writeFrom = (start: number): void => {
    timer.refresh();
    if (start >= body.length) onSent();
    else stream.write(body.subarray(start, start + PIECE), (error) => error || writeFrom(start + PIECE));
  };
  writeFrom(0);
}

/** As `writePaced`, for pieces that come one by one. Resolves to false if not all were written. */
export async function writeAllPaced(stream: Writable, pieces: AsyncIterable<Uint8Array>): Promise<boolean> {
  let giveUp = (): void => {};
  const onLost = (): void => giveUp();
  const timer = setTimeout(onLost, TIME_PER_PIECE_MS).unref();
  stream.once('close', onLost);
  try {
    for await (const whole of pieces) {
      for (let start = 0; start < whole.length; start += PIECE) {
        if (stream.destroyed) return false;
        timer.refresh();
        const isWritten = await new Promise((resolve) => {
          giveUp = () => resolve(false);
          stream.write(whole.subarray(start, start + PIECE), (error) => resolve(!error));
        });
        if (!isWritten) return false;
      }
    }
    return true;
  } catch {
    return false;
  } finally {
    clearTimeout(timer);
    stream.off('close', onLost);
  }
}

/**
 * All that `stream` still has. `onChunk` may throw to refuse it. After a failure the rest is read and dropped, so that
 * the client gets to read the refusal.
 */
export function readPaced(stream: Readable, onChunk: (chunk: Buffer) => void): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let sincePiece = 0;
    const stop = (): void => {
      clearTimeout(timer);
      stream.off('data', take).off('end', end).off('close', cutOff);
    };
    const fail = (failure: unknown): void => {
      stop();
      chunks.length = 0;
      reject(failure);
    };
    const take = (chunk: Buffer): void => {
      try {
        onChunk(chunk);
      } catch (refusal) {
        fail(refusal);
        return;
      }
      chunks.push(chunk);
      sincePiece += chunk.length;
      if (sincePiece < PIECE) return;
      sincePiece = 0;
      timer.refresh();
    };
    const end = (): void => {
      stop();
      resolve(chunks);
    };
    const cutOff = (): void => fail(new Failure('malformed_body', 'The request body was cut off.'));
    const timer = setTimeout(
      () => fail(new Failure('malformed_body', 'The request body stopped arriving.')),
      TIME_PER_PIECE_MS,
    ).unref();
    if (stream.readableEnded) end();
    else if (stream.destroyed) cutOff();
    else stream.on('data', take).on('end', end).on('close', cutOff).resume();
  });
}
