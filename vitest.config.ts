import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** A file that does one of these must not share its modules and timers with others. */
const CHANGES_THE_PROCESS = /\bvi\.(?:mock|doMock|resetModules|useFakeTimers|stubGlobal)\(/;
/** These spend most of their time waiting for brokers, leases, processes or a browser. */
const WAITS = /\/test\/(?:background|brokers|store|ui)\//;
const WAITS_LONGEST = /\/test\/brokers\/(?:redeliveries|dead-letters)\./;
/** Most code that tests warm up is soon left again, so V8 should optimise only the hottest. Later Nodes lack the flag. */
const OPTIMISE_LATE = process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : [];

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

/** By name alone, so that files of one folder lie far apart, in an order that is the same on every machine. */
function scatteredPlace({ moduleId }: TestSpecification): number {
  const name = relative(import.meta.dirname, moduleId).replaceAll(sep, '/');
  return createHash('sha256').update(name).digest().readUInt32BE() / 2 ** 32;
}

/** Scatters the files that wait among the others, which fill their gaps, and so early that none runs alone at the end. */
class MixedOrder extends BaseSequencer {
  override async sort(specifications: TestSpecification[]): Promise<TestSpecification[]> {
    const placeOf = (file: TestSpecification): number => {
      // Between the others, each of these would end a shared worker.
      if (file.project.name === 'apart') return 1;
      if (WAITS_LONGEST.test(file.moduleId)) return 0;
      return scatteredPlace(file) * (WAITS.test(file.moduleId) ? 0.7 : 1);
    };
    return (await super.sort(specifications)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}

export default defineConfig({
  test: {
    // More workers than cores pay off, up to what PostgreSQL's default of 100 connections allows.
    maxWorkers: 6,
    sequence: { sequencer: MixedOrder },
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
          execArgv: ['--liftoff-only', ...OPTIMISE_LATE],
        },
      },
      { extends: true, test: { name: 'apart', include: apart } },
    ],
  },
});
