import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { adminKeyFile } from '../../access/admin-key.ts';
import { formatFindings } from '../../document/excerpt.ts';
import type { Finding } from '../../document/finding.ts';
import { readTextFile } from '../../document/read-file.ts';
import { StartError } from '../../failure/start-error.ts';
import { expandPaths, nameClashes } from '../definition-paths.ts';
import { dataOption } from '../options.ts';

interface Answer {
  version?: number;
  findings?: Finding[];
  detail?: string;
}

interface Key {
  value: string;
  /** The variable or file that it came from. */
  source: string;
}

const TIMEOUT = 60_000;
const KEY_ADVICE = "Set BRIDGE_KEY to an editor's or admin's key.";
const LOOPBACK = /^(?:localhost|127\.[\d.]+|\[::1\])$/;

export function addCommand(program: Command): void {
  program
    .command('apply')
    .summary('register definitions with a running bridge')
    .description(
      'Registers each file under its name without the extension; if any has findings, none is registered. It sends the key in BRIDGE_KEY or BRIDGE_ADMIN_KEY, or to a bridge on this machine the one in the data folder.',
    )
    .argument('<path...>', 'definition files, or folders of them')
    .option('--url <url>', "the bridge's address", parseUrl, 'http://127.0.0.1:8080')
    .addOption(dataOption('where a bridge on this machine keeps its admin key'))
    .addHelpText('after', '\nExample:\n  BRIDGE_KEY=… api-bridge apply workflows/ --url https://bridge.example.com')
    .action(apply);
}

function parseUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text.replace(/\/+$/, '');
  throw new InvalidArgumentError('It must start with http:// or https://.');
}

async function apply(paths: string[], { url, data }: { url: string; data: string }): Promise<void> {
  const files = (await expandPaths(paths)).map((file) => ({ ...file, text: readTextFile(file.path) }));
  const key = findKey(url, data);
  const problems = nameClashes(files);
  for (const { name, path, text } of files) {
    const { findings = [] } = await send('POST', `${url}/api/check?name=${encodeURIComponent(name)}`, key, text, path);
    if (findings.length > 0) problems.push(formatFindings(path, findings, text));
  }
  if (problems.length > 0) throw new StartError(`${problems.join('\n')}\nNothing was registered.`);
  for (const { name, path, text } of files) {
    const { version } = await send('PUT', `${url}/api/workflows/${encodeURIComponent(name)}`, key, text, path);
    process.stdout.write(`${name}: version ${version}\n`);
  }
}

function findKey(url: string, dataFolder: string): Key {
  for (const source of ['BRIDGE_KEY', 'BRIDGE_ADMIN_KEY']) {
    const value = process.env[source];
    if (value) return { value, source };
  }
  const file = adminKeyFile(dataFolder);
  // The key of the bridge on this machine is not sent to another one.
  if (LOOPBACK.test(new URL(url).hostname) && existsSync(file))
    return { value: readTextFile(file).trim(), source: file };
  throw new StartError(KEY_ADVICE);
}

async function send(method: string, url: string, key: Key, text: string, path: string): Promise<Answer> {
  const headers = { 'bridge-key': key.value, 'content-type': 'application/yaml' };
  const response = await fetch(url, {
    method,
    headers,
    body: text,
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch((error) => {
    throw new StartError(
      `No bridge answers at ${new URL(url).origin} (${error.cause?.code ?? error.name}). Start one, or give its --url.`,
    );
  });
  const answer = (await response.json().catch(() => undefined)) as Answer | undefined;
  if (response.ok && answer) return answer;
  if (answer?.detail && (response.status === 401 || response.status === 403)) {
    throw new StartError(`The bridge refused the key in ${key.source}. ${answer.detail} ${KEY_ADVICE}`);
  }
  if (answer?.findings) throw new StartError(formatFindings(path, answer.findings, text));
  throw new StartError(
    `${path}: ${answer?.detail ?? `${new URL(url).origin} answered ${response.status}, and does not seem to be a bridge.`}`,
  );
}
