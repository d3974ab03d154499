#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { StartError } from '../failure/start-error.ts';
import { packageFile } from '../package-files.ts';
import { refuseRepeatedOptions } from './repeated-options.ts';

const WRONG_USAGE = 2;

// The AWS SDK would print a notice about Node 20 among the JSON log lines.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** Each adds itself to the program. Only the one that was asked for is loaded, which keeps the start quick. */
const commands: Record<string, () => Promise<{ addCommand(program: Command): void }>> = {
  serve: () => import('./commands/serve.ts'),
  run: () => import('./commands/run.ts'),
  check: () => import('./commands/check.ts'),
  test: () => import('./commands/test.ts'),
  apply: () => import('./commands/apply.ts'),
  adapter: () => import('./commands/adapter.ts'),
  mcp: () => import('./commands/mcp.ts'),
  import: () => import('./commands/import.ts'),
  'copy-store': () => import('./commands/copy-store.ts'),
};

const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
const program = new Command('api-bridge')
  .description('Describe a flow of API calls once, in JSON or YAML; callers then make one request.')
  .version(version)
  .showHelpAfterError('Add --help for usage.')
  .addHelpText(
    'after',
    '\nTry it:  api-bridge serve --demo\nExit codes: 0 fine, 1 the run, check or test failed, 2 wrong usage.',
  )
  .exitOverride();

const asked = Object.entries(commands).filter(([name]) => name === process.argv[2]);
for (const [, load] of asked.length > 0 ? asked : Object.entries(commands)) (await load()).addCommand(program);
refuseRepeatedOptions(program);

// A reader such as `head` may leave early; that is no reason to cut a run off between two writes.
process.stdout.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : WRONG_USAGE;
  } else if (error instanceof StartError) {
    process.stderr.write(`${error.message}\n`);
    process.exitCode = 1;
  } else {
    throw error;
  }
}
