import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { defineConfig } from 'vitest/config';
import { builtModules } from './test/support/built-modules.ts';
import { MixedOrder } from './test/support/mixed-order.ts';

/** A file that does one of these must not share its modules or timers with others. */
const CHANGES_MODULES = /\bvi\.(?:mock|doMock|resetModules)\(/;
const CHANGES_GLOBALS = /\bvi\.(?:useFakeTimers|stubGlobal)\(/;
/** Most code that tests warm up is soon left again, so V8 should optimise only the hottest. Later Nodes lack the flag. */
const OPTIMISE_LATE = process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : [];

const files = ['src', 'test', 'ui'].flatMap((folder) =>
  readdirSync(join(import.meta.dirname, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts') && !name.includes('node_modules'))
    .map((name) => `${folder}/${name.replaceAll(sep, '/')}`),
);
const textOf = (file: string): string => readFileSync(join(import.meta.dirname, file), 'utf8');
const mocking = files.filter((file) => CHANGES_MODULES.test(textOf(file)));
const unmocked = files.filter((file) => !mocking.includes(file));
// The sandbox's limits must hold in optimised WebAssembly too.
const apart = unmocked.filter((file) => file.startsWith('src/sandbox/') || CHANGES_GLOBALS.test(textOf(file)));

// Only `npm test` is sure to have built just now.
const plugins = process.env.npm_lifecycle_event === 'test' ? [builtModules(import.meta.dirname)] : [];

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
        plugins,
        test: {
          name: 'shared',
          include: unmocked.filter((file) => !apart.includes(file)),
          // Loading the product again for each file would take longer than most files' tests.
          isolate: false,
          // V8 would spend most of a second optimising SQLite's WebAssembly for each store that a test opens.
          execArgv: ['--liftoff-only', ...OPTIMISE_LATE],
        },
      },
      { extends: true, plugins, test: { name: 'apart', include: apart } },
      // Only a module that Vitest has transformed can be mocked.
      { extends: true, test: { name: 'mocking', include: mocking } },
    ],
  },
});
