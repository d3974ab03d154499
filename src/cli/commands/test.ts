import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { loadConfigOutline } from '../../config/load.ts';
import { StartError } from '../../failure/start-error.ts';
import { createSandbox } from '../../sandbox/sandbox.ts';
import { loadPlugins } from '../../service/plugins/load-plugins.ts';
import { configFile, configOption } from '../options.ts';
import { type FileResult, reporters, tally } from '../test-reports.ts';
import { runTestFile, type TestSetup } from '../workflow-tests.ts';

const TEST_FILE = /\.test\.(?:ya?ml|json)$/i;

interface Options {
  config?: string;
  name?: string;
  reporter: keyof typeof reporters;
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
    .option('-t, --name <text>', 'run only the cases that have this in their name, in any letter case')
    .addOption(new Option('--reporter <format>', 'what to print').choices(Object.keys(reporters)).default('text'))
    .addHelpText('after', '\nExample:\n  api-bridge test workflows/')
    .action(test);
}

async function test(paths: string[], options: Options): Promise<void> {
  const files = new Set(paths.flatMap(testFilesAt));
  if (files.size === 0) throw new StartError(`There is no test file (NAME.test.yaml) for ${paths.join(', ')}.`);
  const config = loadConfigOutline(configFile(options.config), process.env);
  const setup = {
    config,
    extensions: await loadPlugins(config.plugins),
    sandbox: createSandbox(config.limits),
    isWanted: (name: string) => name.toLowerCase().includes(options.name?.toLowerCase() ?? ''),
  };
  const reporter = reporters[options.reporter];
  const results: FileResult[] = [];
  try {
    for (const file of files) {
      const result = await runFile(file, setup);
      if (result.cases.length === 0 && !result.problem) continue;
      results.push(result);
      process.stdout.write(reporter.file(result));
    }
  } finally {
    await setup.sandbox.close();
  }
  if (results.length === 0) throw new StartError(`No case has "${options.name}" in its name.`);
  process.stdout.write(reporter.end(results));
  const { failed, unusable } = tally(results);
  if (failed + unusable > 0) process.exitCode = 1;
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

async function runFile(path: string, setup: TestSetup): Promise<FileResult> {
  const result: FileResult = { path, cases: [] };
  try {
    for await (const outcome of runTestFile(path, setup)) result.cases.push(outcome);
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    result.problem = error.message;
  }
  return result;
}
