import { hash } from 'node:crypto';
import { stringifyWithFiles } from '../../data/files/files-in.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { child, toPlain } from '../../values/paths.ts';
import type { Read, Scope } from '../../values/value.ts';

/** An inner loop may read one large list on each pass of the outer loop. */
const digests = new WeakMap<object, string>();

/**
 * A digest of what some reads now give. A fold no longer knows the requests of its writes, so a rerun goes by this to
 * tell whether they would still be the same.
 */
export function digestOfReads(reads: readonly Read[], scope: Scope): string {
  return hash('sha256', reads.map((read) => digestOf(resultOf(read, scope))).join(), 'base64url');
}

function resultOf({ root, keys }: Read, scope: Scope): Json {
  try {
    const value = keys.reduce((parent, key) => child(parent, key), scope.read(root));
    return value === undefined ? null : toPlain(value);
  } catch {
    // The read is one that the run never made, or it would have failed there.
    return null;
  }
}

function digestOf(value: Json): string {
  if (typeof value !== 'object' || value === null) return stringifyJson(value);
  if (!digests.has(value)) digests.set(value, hash('sha256', stringifyWithFiles(value), 'base64url'));
  return digests.get(value) as string;
}
