import { Refusal } from './broker.ts';

interface ClientError extends Error {
  code?: unknown;
  type?: unknown;
}

function rootCause(error: unknown): ClientError {
  if (!(error instanceof Error)) return new Error();
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}

/**
 * A few words on why a client library failed, fit for a log or a reply. Its own message is never used,
 * as that can quote a routing key, a host or a user.
 */
export function describeCause(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  const { type, code, name, message } = rootCause(error);
  const amqpReply = /\b\d{3} \(([A-Z-]+)\)/.exec(message)?.[1];
  const label = [amqpReply, type, code].find((candidate) => typeof candidate === 'string');
  if (label) return label;
  if (/time.?out|timed.?out/i.test(name + message)) return 'it timed out';
  return name === 'Error' || name.includes('Connection') ? 'the connection was closed' : name;
}
