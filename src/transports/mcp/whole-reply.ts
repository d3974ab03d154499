import { readWhole, StreamedBytes } from '../../data/files/bytes.ts';
import { formatSize } from '../../data/quantities.ts';
import { jsonReply, type Reply } from '../../engine/message/messages.ts';

const LARGEST_FILE = 16 * 2 ** 20;

/** A result travels as one JSON message, so a file is brought into memory, or only described if it is too large. */
export async function wholeReply(reply: Reply): Promise<Reply> {
  const { status, headers, body } = reply;
  if (!(body instanceof StreamedBytes)) return reply;
  if (body.size <= LARGEST_FILE) return { status, headers, body: await readWhole(body) };
  const omitted = `The reply is a file of more than ${formatSize(LARGEST_FILE)}, which a tool's result cannot hold.`;
  const described = jsonReply({ contentType: headers['content-type'], size: body.size, omitted }, status);
  return { ...described, headers: { ...headers, ...described.headers } };
}
