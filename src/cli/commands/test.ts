import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { loadConfigOutline } from '../../config/load.ts';
import { StartError } from '../../failure/start-error.ts';
import { createSandbox } from '../../sandbox/sandbox.ts';
import { loadPlugins } from '../../service/plugins/load-plugins.ts';
import { counted } from '../definition-paths.ts';
import { configFile, configOption } from '../options.ts';
import { runTestFile, type TestSetup } from '../workflow-tests.ts';

const TEST_FILE = /\.test\.(?:ya?ml|json)$/i;

interface Tally {
  passed: number;
  failed: number;
  unusableFiles: number;
}

export function addCommand(program: Command): void {
  program
    .command('test')
    .summary('run workflow tests, with canned upstream replies')
    .description(
      'Runs the cases in NAME.test.yaml files against the definition NAME.yaml beside each. It needs no server, network or credentials, and waits take no real time.',
    )
    .argument('<path...>', 'test files, the definitions that they test, or folders of them')
    .addOption(configOption())
    .addHelpText('after', '\nExample:\n  api-bridge test workflows/')
    .action(test);
}

async function test(paths: string[], options: { config?: string }): Promise<void> {
  const files = new Set(paths.flatMap(testFilesAt));
  if (files.size === 0) throw new StartError(`There is no test file (NAME.test.yaml) for ${paths.join(', ')}.`);
  const config = loadConfigOutline(configFile(options.config), process.env);
  const setup = { config, extensions: await loadPlugins(config.plugins), sandbox: createSandbox(config.limits) };
  const tally = { passed: 0, failed: 0, unusableFiles: 0 };
  try {
    for (const file of files) await report(file, setup, tally);
  } finally {
    await setup.sandbox.close();
  }
  const unusable = tally.unusableFiles > 0 ? `, ${counted(tally.unusableFiles, 'file')} could not be run` : '';
  print(`\n${tally.passed} passed, ${tally.failed} failed${unusable}.`);
  if (tally.failed + tally.unusableFiles > 0) process.exitCode = 1;
}

function testFilesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new StartError(`There is no file or folder ${path}.`);
  if (stats.isDirectory()) return testFilesUnder(path);
  if (TEST_FILE.test(path)) return [path];
  return ['yaml', 'yml', 'json']
    .map((extension) => path.replace(/(?:\.\w+)?$/, `.test.${extension}`))
    .filter(existsSync);
}

function testFilesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return testFilesUnder(path);
      return TEST_FILE.test(path) ? [path] : [];
    })
    .sort();
}

async function report(file: string, setup: TestSetup, tally: Tally): Promise<void> {
  print(file);
  try {
    for await (const { name, complaints } of runTestFile(file, setup)) {
      tally[complaints.length === 0 ? 'passed' : 'failed']++;
      print(`  ${complaints.length === 0 ? '✓' : '✗'} ${name}`);
      for (const complaint of complaints) print(complaint.replace(/^/gm, '      '));
    }
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    tally.unusableFiles++;
    print(error.message.replace(/^/gm, '  '));
  }
}

function print(line: string): void {
  process.stdout.write(`${line}\n`);
}
