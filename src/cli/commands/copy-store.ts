import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { silentLog } from '../../base/log.ts';
import { loadConfig } from '../../config/load.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { markAsCopied } from '../../store/file/copied-mark.ts';
import { storeKeyFile } from '../../store/sealing/vault.ts';
import { counted } from '../definition-paths.ts';
import { configFile, configOption, dataOption } from '../options.ts';

export function addCommand(program: Command): void {
  program
    .command('copy-store')
    .summary('copy a data folder into PostgreSQL')
    .description(
      'Copies every version of every workflow, sign-ins, refresh tokens, tenants, runs with their journals, and worker tasks into the database that the configuration names as its store: all or nothing. Stop the server first. The database must have no workflows yet.',
    )
    .addOption(configOption())
    .addOption(dataOption('the folder to copy'))
    .addHelpText('after', '\nExample:\n  api-bridge copy-store --data ./bridge-data --config bridge.yaml')
    .action(copy);
}

async function copy(options: { config?: string; data: string }): Promise<void> {
  const { store } = loadConfig(configFile(options.config), process.env);
  if (store === undefined) throw new StartError('The configuration needs a "store": the PostgreSQL URL to copy into.');
  const { copyStore } = await import('../../store/copy-store.ts');
  const { workflows, versions, values, runs, tasks } = await copyStore(options.data, store, silentLog).catch(
    (error) => {
      throw error instanceof Failure ? new StartError(`${error.message} ${error.facts.privateDetail ?? ''}`) : error;
    },
  );
  await markAsCopied(options.data);
  const keyFile = storeKeyFile(options.data);
  const key = existsSync(keyFile) ? `the content of ${keyFile}` : 'the same value, if the folder was served with one';
  const lines = [
    `Copied ${counted(workflows, 'workflow')} with ${counted(versions, 'version')}, ${counted(runs, 'run')}, ${counted(tasks, 'worker task')}, and ${counted(values, 'stored token')}.`,
    'The admin key is not copied: set BRIDGE_ADMIN_KEY, or keys in the configuration.',
    `Tenants and refresh tokens stay encrypted: set BRIDGE_STORE_KEY to ${key}.`,
  ];
  process.stdout.write(`${lines.join('\n')}\n`);
}
