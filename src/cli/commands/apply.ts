import { type Command, InvalidArgumentError } from 'commander';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { readTextFile } from '../../document/read-file.ts';
import { BridgeApi } from '../apply/bridge-api.ts';
import { type Change, planChanges } from '../apply/changes.ts';
import { expandPaths } from '../definition-paths.ts';
import { dataOption } from '../options.ts';

interface Options {
  url: string;
  data: string;
  dryRun?: boolean;
  prune?: boolean;
}

export function addCommand(program: Command): void {
  program
    .command('apply')
    .summary('register definitions with a running bridge')
    .description(
      'Registers each file under its name without the extension; if any has findings, none is registered. It sends the key in BRIDGE_KEY or BRIDGE_ADMIN_KEY, or to a bridge on this machine the one in the data folder.',
    )
    .argument('<path...>', 'definition files, or folders of them')
    .option('--url <url>', "the bridge's address", parseUrl, 'http://127.0.0.1:8080')
    .option('--dry-run', 'print what would change, as a diff, and change nothing')
    .option('--prune', 'also delete the registered workflows that are not among the files')
    .addOption(dataOption('where a bridge on this machine keeps its admin key'))
    .addHelpText('after', '\nExample:\n  BRIDGE_KEY=… api-bridge apply workflows/ --url https://bridge.example.com')
    .action(apply);
}

function parseUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text.replace(/\/+$/, '');
  throw new InvalidArgumentError('It must start with http:// or https://.');
}

async function apply(paths: string[], { url, data, dryRun = false, prune = false }: Options): Promise<void> {
  const files = (await expandPaths(paths)).map((file) => ({ ...file, text: readTextFile(file.path) }));
  const api = new BridgeApi(url, data);
  for (const change of await planChanges(files, prune, api)) {
    process.stdout.write(await (dryRun ? preview : perform)(change, api));
  }
  if (dryRun) process.stdout.write('This was a dry run: nothing was changed.\n');
}

async function perform({ file, current, savedWith }: Change, api: BridgeApi): Promise<string> {
  if (file) return `${file.name}: version ${await api.save(file, savedWith)}\n`;
  await api.delete(current);
  return `${current.name}: deleted\n`;
}

async function preview({ file, current }: Change, api: BridgeApi): Promise<string> {
  const { name } = file ?? current;
  const before = current ? await api.source(name) : '';
  if (before === file?.text) return `${name}: unchanged\n`;
  const diff = createTwoFilesPatch(
    current ? `${name}, version ${current.version}` : '/dev/null',
    file?.path ?? '/dev/null',
    before,
    file?.text ?? '',
    undefined,
    undefined,
    { context: 3, stripTrailingCr: true, headerOptions: FILE_HEADERS_ONLY },
  );
  if (!diff.includes('\n@@ ')) return `${name}: would be changed, in its line ends only\n`;
  return `${name}: would be ${file ? (current ? 'changed' : 'created') : 'deleted'}\n${diff}`;
}
