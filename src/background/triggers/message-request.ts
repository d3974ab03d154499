import { ID_HEADER, type IncomingMessage, KEY_HEADER } from '../../brokers/broker.ts';
import { getOwn, setOwn } from '../../data/json.ts';
import type { RunRequest } from '../../engine/message/messages.ts';
import type { Plan } from '../../engine/plan.ts';
import { Failure } from '../../failure/failure.ts';
import type { RunFootprint } from '../../runs/footprint.ts';
import { readsHeader } from '../../runs/readable-request.ts';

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

/** Throws if the workflow would take a header that was sent for one that was not. */
export function checkLostHeaders({ lostHeaders }: IncomingMessage, plan: Plan, footprint: RunFootprint): void {
  const missed = lostHeaders?.find((name) => readsHeader(plan, footprint, name.toLowerCase()));
  if (missed === undefined) return;
  const detail = `The header "${missed}" holds an integer of 2^53 or more, which cannot be read exactly. Send it as text.`;
  throw new Failure('invalid_input', detail);
}
