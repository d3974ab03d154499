import { ID_HEADER, type IncomingMessage, KEY_HEADER } from '../../brokers/broker.ts';
import { getOwn, setOwn } from '../../data/json.ts';
import type { RunRequest } from '../../engine/message/messages.ts';

export function requestFor(message: IncomingMessage): RunRequest {
  const headers: Record<string, string | string[]> = {};
  for (const [written, value] of message.headers) {
    const name = written.toLowerCase();
    const earlier = getOwn(headers, name);
    setOwn(headers, name, earlier === undefined ? value : [earlier, value].flat());
  }
  // `contentType` is how Spring's Kafka and SQS clients spell it.
  headers['content-type'] = [headers['content-type'] ?? headers.contenttype].flat()[0] || 'application/json';
  if (message.id !== undefined) headers[ID_HEADER] = message.id;
  if (message.key !== undefined) headers[KEY_HEADER] = message.key;
  return { method: 'POST', path: '/', params: {}, query: '', headers, body: message.body };
}
