import { readdirSync, readFileSync } from 'node:fs';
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

/** Spreads the files that wait among the others, which fill their gaps, and early enough that none runs alone at the end. */
class MixedOrder extends BaseSequencer {
  override async sort(specifications: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(specifications);
    const shared = sorted.filter(({ project }) => project.name !== 'apart');
    const spread = (group: TestSpecification[], span: number) =>
      group.map((file, at) => ({ file, place: (at / group.length) * span }));
    const waiting = shared.filter(({ moduleId }) => WAITS.test(moduleId));
    const working = shared.filter((file) => !waiting.includes(file));
    const mixed = [...spread(waiting, 0.5), ...spread(working, 1)].sort((a, b) => a.place - b.place);
    return [...mixed.map(({ file }) => file), ...sorted.filter((file) => !shared.includes(file))];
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
          execArgv: ['--liftoff-only'],
        },
      },
      { extends: true, test: { name: 'apart', include: apart } },
    ],
  },
});
