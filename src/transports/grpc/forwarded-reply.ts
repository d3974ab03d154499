import type { ClientReadableStream } from '@grpc/grpc-js';
import type { TempFile, TempSpace } from '../../base/temp-file.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { ForwardResponse } from './contract.ts';
import { toHeaders } from './pairs.ts';

/** The reply to a Forward call. A large file follows it in further messages, which go into a temporary file. */
export function receiveReply(call: ClientReadableStream<ForwardResponse>, temp: TempSpace): Promise<Reply> {
  return new Promise((resolve, reject) => {
    let first: ForwardResponse | undefined;
    let file: TempFile | undefined;
    const fail = (error: unknown): void => {
      file?.release();
      reject(error);
      call.cancel();
    };
    const store = async (piece: Uint8Array): Promise<void> => {
      file ??= temp.createFile();
      const wait = file.append(piece);
      if (!wait) return;
      call.pause();
      await wait;
      call.resume();
    };
    const finish = async (): Promise<Reply> => {
      if (!first || (file?.size ?? 0) !== Number(first.bodySize)) throw new Error('The reply was cut off.');
      const { status, headers, body } = first;
      if (!file) return { status, headers: toHeaders(headers), body: body.length === 0 ? '' : body };
      await file.finish();
      // By then the server that sends the reply holds it.
      setImmediate(() => file?.release());
      return { status, headers: toHeaders(headers), body: file };
    };
    call.on('data', (message: ForwardResponse) => {
      if (first) store(message.body).catch(fail);
      else first = message;
    });
    call.on('error', fail).on('end', () => finish().then(resolve, fail));
  });
}
