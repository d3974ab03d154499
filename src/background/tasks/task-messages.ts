import { createHash } from 'node:crypto';
import type { Json } from '../../data/json.ts';
import { parseJson } from '../../data/json-text.ts';

/** How a worker ended its task. */
export type TaskOutcome = { state: 'completed'; output: Json } | { state: 'failed'; output: Json; reason?: string };

/** The queue of a task's name in a domain, or in none. Short and plain, whatever the two hold. */
export function queueOf(name: string, domain: string | undefined): string {
  return createHash('sha256')
    .update(JSON.stringify([name, domain || null]))
    .digest('base64url');
}

/** Reads back what the task service itself stored, to which the limits have been applied. */
export function readStored<T>(text: string): T {
  return parseJson(text, { nesting: Infinity }) as T;
}
