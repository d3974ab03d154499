import { derivedId } from '../../base/derived-id.ts';
import { ID_HEADER, type IncomingMessage, KEY_HEADER, REASON_HEADER } from '../../brokers/broker.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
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

/** The same on every delivery of a message, and another for each trigger that reads it. */
export function runIdFor({ broker, from, workflow }: TriggerConfig, messageId: string): string {
  return derivedId([broker, from, workflow, messageId]);
}

/** The id that a dead letter gets if its message had none. */
export function deadLetterId(runId: string): string {
  return `run:${runId}`;
}

/** The run that a dead letter came from, by its id or else by its reason. */
export function deadLetteredRunId({ id, headers }: IncomingMessage): string | undefined {
  const reason = headers.find(([name]) => name === REASON_HEADER)?.[1];
  return /^run:([\da-f-]{36})$/.exec(id ?? '')?.[1] ?? /"runId":"([\da-f-]{36})"/.exec(reason ?? '')?.[1];
}

/** Whether a message whose run was dead-lettered has been moved back, and is not the original coming once more. */
export function wasDeadLettered(message: IncomingMessage): boolean {
  return !message.redelivered || deadLetteredRunId(message) !== undefined;
}
