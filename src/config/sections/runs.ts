import { z } from 'zod';
import { count, duration, timeLimit } from '../../document/fields.ts';

export const runsSection = z.strictObject({
  keepFor: timeLimit()
    .prefault('7d')
    .describe('How long a stored run, and its idempotency key, is kept after it ends.'),
  keepFailed: count()
    .default(100_000)
    .describe('Past this many failed runs, the oldest that sent no write are dropped.'),
  resumeWithin: timeLimit()
    .prefault('1h')
    .describe('A run that was cut off in mid-work longer ago than this needs a person.'),
  drainFor: duration().prefault('25s').describe('How long a stopping bridge lets runs go on for callers who wait.'),
  taskLease: timeLimit().prefault('10m').describe('How long a worker may hold a task without a word.'),
});
