import { type IncomingMessage, maxHeaderSize, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import type { CallMemory } from '../../base/call-memory.ts';
import { type Body, bufferOf, StreamedBytes, sizeOf } from '../../data/files/bytes.ts';
import { formatSize } from '../../data/quantities.ts';
import { problemReply, type Reply } from '../../engine/message/messages.ts';
import { Failure } from '../../failure/failure.ts';
import { writeAllPaced, writePaced } from './paced-transfer.ts';

/** How a reply is framed is the server's business, whatever a workflow copied from an upstream. */
const FRAMING = new Set(['connection', 'content-length', 'keep-alive', 'trailer', 'transfer-encoding', 'upgrade']);
const ONE_WRITE = 16 * 1024;
const LINGER_MS = 5000;

export function sendReply(response: ServerResponse, reply: Reply, isLast: boolean, memory: CallMemory): void {
  const body = writeHead(response, reply, isLast);
  if (body instanceof StreamedBytes) {
    sendStreamed(response, body);
    return;
  }
  if (body.length <= ONE_WRITE || response.req.method === 'HEAD') {
    // As text, a short body leaves in one write with the head.
    response.end(body instanceof Buffer && body.length <= ONE_WRITE ? body.toString('latin1') : body, 'latin1');
    return;
  }
  memory.holdReply(body.length);
  const bytes = typeof body === 'string' ? Buffer.from(body, 'latin1') : body;
  // A closing server takes an ended response for a sent one and cuts it off, so a long one ends only when it is out.
  inTurn(response, () =>
    writePaced(
      response,
      bytes,
      () => response.end(),
      () => response.destroy(),
    ),
  );
}

function sendStreamed(response: ServerResponse, body: StreamedBytes): void {
  if (response.req.method === 'HEAD' || response.destroyed) {
    response.end();
    return;
  }
  response.once('close', body.hold());
  inTurn(response, async () =>
    (await writeAllPaced(response, body.openBorrowed())) ? response.end() : response.destroy(),
  );
}

/** A pipelined reply has no socket until those before it are out, which is no stall of the client's. */
function inTurn(response: ServerResponse, send: () => void): void {
  if (response.socket) send();
  else response.once('socket', () => process.nextTick(send));
}

/** Answers a client that may still be sending. Closing on it at once would reset the connection and lose the reply. */
export function sendEarlyReply(request: IncomingMessage, response: ServerResponse, reply: Reply): void {
  const body = writeHead(response, reply, true);
  response.write(body instanceof StreamedBytes ? bufferOf(body) : body, 'latin1');
  const timer = setTimeout(() => response.end(), LINGER_MS);
  response.on('close', () => clearTimeout(timer));
  request.on('end', () => response.end()).resume();
}

/** Answers bytes that never became a request. */
export function refuseMalformed(error: NodeJS.ErrnoException, socket: Duplex): void {
  const [status, detail] = describeMalformed(error.code);
  const title = STATUS_CODES[status];
  const { body } = problemReply(new Failure('bad_request', detail), { title, status });
  const head = `HTTP/1.1 ${status} ${title}\r\ncontent-type: application/problem+json\r\nconnection: close`;
  socket.end(`${head}\r\ncontent-length: ${sizeOf(body)}\r\n\r\n${body}`, () => socket.destroy());
}

function describeMalformed(code: string | undefined): [status: number, detail: string] {
  if (code === 'HPE_HEADER_OVERFLOW') return [431, `The URL and headers pass ${formatSize(maxHeaderSize)}.`];
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return [408, 'The request took too long to arrive.'];
  return [400, `The request is not valid HTTP (${code}).`];
}

/** Gives the body to send: text only if it is ASCII, since Node writes the head in the encoding of a text body. */
function writeHead(response: ServerResponse, { status, headers, body }: Reply, isLast: boolean): Body {
  const fields: (string | string[])[] = [];
  for (const name in headers) {
    const value = headers[name];
    if (value !== undefined && !FRAMING.has(name)) fields.push(name, value);
  }
  if (isLast) fields.push('connection', 'close');
  const hasBody = status !== 204 && status !== 304;
  const length = sizeOf(body);
  if (hasBody) fields.push('content-length', String(length));
  response.writeHead(status, STATUS_CODES[status] ?? 'Unknown', fields);
  if (!hasBody) return '';
  return typeof body === 'string' && length !== body.length ? Buffer.from(body) : body;
}
