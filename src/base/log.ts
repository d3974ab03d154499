type LogLine = (fields: Record<string, unknown>, message: string) => void;

/** Structured log lines; a pino logger fits. They hold names, codes and counts, never payloads or secrets. */
export interface Log {
  info: LogLine;
  warn: LogLine;
  error: LogLine;
}

const drop: LogLine = () => {};

export const silentLog: Log = { info: drop, warn: drop, error: drop };
