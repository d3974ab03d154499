import { pino } from 'pino';
import type { Log } from '../base/log.ts';

/** JSON lines on stderr. They are written off the request path, and flushed at exit. */
export function processLog(level: 'info' | 'error' = 'info'): Log {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return pino(options, pino.destination({ fd: 2, sync: false, maxLength: 16 * 2 ** 20 }));
}

/** Resolves at the first SIGTERM or SIGINT. A second Ctrl-C ends the process at once. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    process.on('SIGTERM', () => resolve());
    process.once('SIGINT', () => resolve());
  });
}
