import { extended } from '../base/extended.ts';
import { asBuffer } from '../data/files/bytes.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { RunCaller, RunOptions } from '../engine/run-options.ts';
import type { RunEnding } from '../store/runs/run-store.ts';
import type { EarlierAttempt } from './run-result.ts';

/** A run's caller, as much of it as is stored. Runs that this one starts belong to the same `id`. */
export interface Owner extends RunCaller {
  readonly id: string;
}

/** All that a stored run needs besides its workflow and its journal. */
export interface RunInput extends Pick<RunOptions, 'depth' | 'taskToDomain' | 'undone' | 'isAdmitted' | 'scheduledAt'> {
  request: RunRequest;
  caller: Owner;
  /** The id of its tenant. */
  tenant?: string;
  /** The text of a workflow that was run without being registered. */
  definition?: string;
  earlierAttempts?: EarlierAttempt[];
  /** What people have said of this attempt's writes. */
  settled?: RunEnding['settled'];
  /** Absent in format 1, whose runs kept no journal. */
  format?: 2;
}

export function encodeInput(input: RunInput): string {
  const { method, path, params, query, headers, body } = input.request;
  const { id, name, claims, tenants } = input.caller;
  const request = { method, path, params, query, headers, body: base64(body) };
  return stringifyJson(extended(input, { request, caller: { id, name, claims, tenants }, format: 2 }));
}

export function decodeInput(text: string): RunInput {
  // The limits were applied when the data came in.
  const input = parseJson(text, { nesting: Infinity }) as unknown as RunInput & { request: { body: string } };
  return { ...input, request: { ...input.request, body: Buffer.from(input.request.body, 'base64') } };
}

function base64(bytes: Uint8Array): string {
  return asBuffer(bytes).toString('base64');
}
