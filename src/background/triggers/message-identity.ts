import { hash } from 'node:crypto';
import { derivedId } from '../../base/derived-id.ts';
import { type IncomingMessage, REASON_HEADER } from '../../brokers/broker.ts';
import type { TriggerConfig } from '../../config/sections/brokers.ts';
import { hasEnded, type StoredRun } from '../../store/runs/run-store.ts';

/** What a dead letter says of the run that it came from. */
export interface LetterOrigin {
  runId: string;
  /** The run's attempt that had failed. Undefined if the letter has lost its reason. */
  attempt: number | undefined;
}

/** RabbitMQ counts deliveries in headers of its own. */
const CHANGING_HEADER = /^x-(?:delivery-count|acquired-count|death|first-death-|last-death-)/i;

/** The same on every delivery of a message, and another for each trigger that reads it. */
export function runIdFor({ broker, from, workflow }: TriggerConfig, messageId: string): string {
  return derivedId([broker, from, workflow, messageId]);
}

/**
 * The same on every delivery of a message: a digest of its body, a dot, and whatever else tells it from others. One with
 * no id is known by all that it has.
 */
export function messageDigest({ broker, from, workflow }: TriggerConfig, message: IncomingMessage): string {
  const { id, position = 'id', headers, body } = message;
  const ofBody = hash('sha256', body, 'base64url');
  if (id !== undefined) return `${ofBody}.${position}`;
  const lasting = headers.filter(([name]) => !CHANGING_HEADER.test(name));
  return `${ofBody}.${hash('sha256', JSON.stringify([broker, from, workflow, lasting]), 'base64url')}`;
}

/** The id that a dead letter gets if its message had none. */
export function deadLetterId(runId: string): string {
  return `run:${runId}`;
}

/** Undefined unless the message has been a dead letter, and still shows it by its reason or its id. */
export function letterOrigin({ id, headers }: IncomingMessage): LetterOrigin | undefined {
  const reason = headers.findLast(([name]) => name === REASON_HEADER)?.[1] ?? '';
  const runId = /"runId":\s*"([\da-f-]{36})"/.exec(reason)?.[1] ?? /^run:([\da-f-]{36})$/.exec(id ?? '')?.[1];
  const attempt = /"attempts":\s*(\d+)/.exec(reason)?.[1];
  return runId === undefined ? undefined : { runId, attempt: attempt === undefined ? undefined : Number(attempt) };
}

/** Whether a message was sent anew after its run had ended, and is not the same one coming once more. */
export function isMovedBack(message: IncomingMessage, run: StoredRun): boolean {
  if (!hasEnded(run.state)) return false;
  if (letterOrigin(message)?.attempt === run.attempt) return true;
  if (message.position === undefined) return !message.redelivered;
  return run.key === undefined && requestAfter(message, run) !== run.request;
}

/** A run's `request` lists the position of each copy of its message that it has run for, unless a key needs it. */
export function requestAfter({ position }: IncomingMessage, { key, request = '' }: StoredRun): string {
  const isNew = position !== undefined && key === undefined && !request.split('.').includes(position);
  return isNew ? `${request}.${position}` : request;
}
