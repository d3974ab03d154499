import { z } from 'zod';
import { count, size, timeLimit } from '../document/fields.ts';

export const limitsSchema = z.strictObject({
  memory: size()
    .optional()
    .describe(
      "Bodies, unread replies and the cache together. By default half the heap's limit, and at most a third of the container.",
    ),
  requestBody: size().prefault('10MiB').describe("A caller's body."),
  responseBody: size().prefault('64MiB').describe('One upstream body that is read into memory, after decompression.'),
  fileSize: size().prefault('2GiB').describe('One upstream body that is kept in a temporary file.'),
  tempSpace: size().prefault('10GiB').describe('All temporary files together.'),
  runData: size().prefault('256MiB').describe('Upstream data held by one run.'),
  nesting: count().max(1000).default(256).describe('Depth of JSON or XML.'),
  definitionSize: size().prefault('1MiB').describe('The text of one definition.'),
  steps: count().default(1000).describe('Steps in one definition.'),
  callDepth: count().max(200).default(16).describe('Depth of `call` and `start`.'),
  runsInFlight: count().default(4096).describe('Runs at once.'),
  runsQueued: count().default(100_000).describe('Background runs waiting.'),
  scriptTime: timeLimit().prefault('1s').describe('One round of a script.'),
  scriptMemory: size().prefault('64MiB').describe('One round of a script.'),
  cacheSize: size().prefault('128MiB').describe('All cached values.'),
});

/** Sizes in bytes, times in milliseconds. */
export type Limits = z.output<typeof limitsSchema>;
