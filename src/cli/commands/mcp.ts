import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { type Caller, host } from '../../access/caller.ts';
import { loadConfig } from '../../config/load.ts';
import { StartError } from '../../failure/start-error.ts';
import { createService } from '../../service/create-service.ts';
import { configFile, configOption, dataOption } from '../options.ts';
import { processLog, stopSignal } from '../process.ts';

export function addCommand(program: Command): void {
  program
    .command('mcp')
    .summary('offer a folder of workflows to an agent, over stdio')
    .description(
      'Serves the Model Context Protocol on stdin and stdout, with each workflow of the folder as a tool. It opens no port, and leaves triggers and schedules alone. Logs go to stderr as JSON lines.',
    )
    .argument('[folder]', "the workflows (default: the configuration's workflows folder)")
    .addOption(configOption())
    .addOption(dataOption('where journals, keys and state are kept; the default lies beside the configuration'))
    .addHelpText('after', '\nExample:\n  api-bridge mcp --config /home/me/shop/bridge.yaml')
    .action(serve);
}

async function serve(
  given: string | undefined,
  options: { config?: string; data: string },
  command: Command,
): Promise<void> {
  // Stdout carries the protocol, so a plugin's console.log must not reach it.
  globalThis.console = new console.Console(process.stderr);
  const stopped = stopSignal();
  const configPath = configFile(options.config);
  const config = loadConfig(configPath, process.env);
  const folder = given === undefined ? config.workflows : resolve(given);
  if (folder === undefined)
    throw new StartError('Name a folder of workflows, here or as "workflows" in the configuration.');
  if (config.store !== undefined && folder !== config.workflows) {
    throw new StartError(
      'All instances on the configured "store" share their workflows, so this folder would replace theirs. Leave the folder out, or use a configuration with no "store".',
    );
  }
  // An agent's program starts this command in any folder that it likes.
  const isDefault = command.getOptionValueSource('data') === 'default';
  const dataFolder = isDefault && configPath ? join(dirname(configPath), options.data) : options.data;
  const { mcpOverStdio } = await import('../../transports/mcp/stdio.ts');
  const service = await createService({
    config: { ...config, workflows: folder },
    dataFolder,
    env: process.env,
    log: processLog(),
  });
  const caller: Caller = {
    ...host,
    mayExecute: (name) => service.workflows.list(host).some((each) => each.name === name && each.readOnly),
  };
  try {
    await mcpOverStdio(service, caller, { input: process.stdin, output: process.stdout, stopped });
  } finally {
    await service.close();
    process.stdin.destroy();
  }
}
