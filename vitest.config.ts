import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, sep } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** A file that does one of these must not share its modules and timers with others. */
const CHANGES_THE_PROCESS = /\bvi\.(?:mock|doMock|resetModules|useFakeTimers|stubGlobal)\(/;
/** These spend most of their time waiting for brokers, leases, processes or a browser. */
const WAITS = /\/test\/(?:background|brokers|store|ui)\//;

const files = ['src', 'test', 'ui'].flatMap((folder) =>
  readdirSync(join(import.meta.dirname, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts') && !name.includes('node_modules'))
    .map((name) => `${folder}/${name.replaceAll(sep, '/')}`),
);
// The sandbox's limits must hold in optimised WebAssembly too.
const apart = files.filter(
  (file) =>
    file.startsWith('src/sandbox/') || CHANGES_THE_PROCESS.test(readFileSync(join(import.meta.dirname, file), 'utf8')),
);

/** Starts the files that wait first, so that the others fill the gaps and none is left running alone at the end. */
class WaitingFirst extends BaseSequencer {
  override async sort(specifications: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ project, moduleId }: TestSpecification): number =>
      project.name === 'apart' ? 2 : Number(!WAITS.test(moduleId));
    return (await super.sort(specifications)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // More workers than cores pay off, up to what PostgreSQL's default of 100 connections allows.
    maxWorkers: Math.min(6, Math.max(5, availableParallelism())),
    sequence: { sequencer: WaitingFirst },
    setupFiles: ['test/support/setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'shared',
          include: files.filter((file) => !apart.includes(file)),
          // Loading the product again for each file would take longer than most files' tests.
          isolate: false,
          // V8 would spend most of a second optimising SQLite's WebAssembly for each store that a test opens.
          execArgv: ['--liftoff-only'],
        },
      },
      { extends: true, test: { name: 'apart', include: apart } },
    ],
  },
});
