import type { Socket } from 'node:net';
import type { StreamedBytes } from '../../data/files/bytes.ts';
import { WireError } from '../wire-error.ts';
import type { WireBody } from './wire-request.ts';

/** Up to this size, joining a body to its head costs less than writing the two apart. */
const SMALL_BODY = 16 * 1024;

/** Gives a promise only for a streamed body. It settles when that has been written, or the socket has closed. */
export function writeRequest(socket: Socket, head: string, body: WireBody): Promise<void> | undefined {
  if (body === undefined) {
    socket.write(head, 'latin1');
  } else if (typeof body === 'string' && body.length < SMALL_BODY && Buffer.byteLength(head) === head.length) {
    // A head in ASCII is the same in UTF-8.
    socket.write(head + body);
  } else if (typeof body === 'string' || body instanceof Uint8Array) {
    socket.cork();
    socket.write(head, 'latin1');
    socket.write(body);
    socket.uncork();
  } else {
    socket.write(head, 'latin1');
    return stream(socket, body);
  }
  return undefined;
}

async function stream(socket: Socket, body: StreamedBytes): Promise<void> {
  let left = body.size;
  for await (const piece of body.openBorrowed()) {
    left -= piece.length;
    // Bytes past the declared length would be read as another request.
    if (left < 0) break;
    await new Promise((written) => socket.write(piece, written));
    if (socket.destroyed) return;
  }
  if (left !== 0) throw new WireError('BODY_CHANGED');
}
