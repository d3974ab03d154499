import { hash } from 'node:crypto';
import { stringifyJson } from '../data/json-text.ts';

/**
 * The same UUID (version 8 of RFC 9562) for the same parts. Idempotency keys are derived from the ids of runs, so the
 * formula must never change.
 */
export function derivedId(parts: unknown[]): string {
  const hex = hash('sha256', stringifyJson(parts));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
