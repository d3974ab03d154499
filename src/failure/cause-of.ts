import { Failure } from './failure.ts';
import { stackFrames } from './stack-frames.ts';

/** What a log line may say of an error. Only a Failure's message is known to hold no data. */
export function causeOf(error: unknown): Record<string, unknown> {
  if (error instanceof Failure) return { code: error.code, detail: error.message };
  return { code: (error as NodeJS.ErrnoException).code ?? (error as Error).name, stack: stackFrames(error) };
}
