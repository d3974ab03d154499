import type { Path } from '../document/finding.ts';

/** A value that a message cannot hold. Its `message` follows the name of the place, as in "must be text". */
export class Misfit extends Error {
  /** From the top of the message. It is filled in on the way out. */
  path: Path = [];
  readonly isUnknownField: boolean;
  readonly suggestion: string | undefined;

  constructor(
    complaint: string,
    { isUnknownField = false, suggestion }: { isUnknownField?: boolean; suggestion?: string | undefined } = {},
  ) {
    super(complaint);
    this.isUnknownField = isUnknownField;
    this.suggestion = suggestion;
  }
}

/** `error`, with `key` put before its path. */
export function below(key: string | number, error: unknown): unknown {
  if (error instanceof Misfit) error.path = [key, ...error.path];
  return error;
}
