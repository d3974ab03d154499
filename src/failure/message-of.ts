/** The message of whatever was thrown. It may quote a value, so it is not for callers or the log. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
