import { digestOf } from './bytes.ts';
import type { FileValue } from './file-value.ts';

const digests = new WeakMap<FileValue, string>();

/** A file's SHA-256, in hex. It is no method of FileValue, since the UI loads that and a browser lacks Node's hash. */
export function digestOfFile(file: FileValue): string {
  const digest = digests.get(file) ?? digestOf(file.bytes);
  digests.set(file, digest);
  return digest;
}
