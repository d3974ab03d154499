import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { NODE_FLAGS } from '../support/cli.ts';

/**
 * Runs `script` in a process that can be killed or limited. It has `openStore()` for the built store in `dataFolder`,
 * and `say(value)`, which the test gets from `heard()`. `prefix` is a command to start Node with.
 */
export function storeProcess(dataFolder, script, prefix = []) {
  const source = `
    const log = { info() {}, warn() {}, error() {} };
    const options = { dataFolder: ${JSON.stringify(dataFolder)}, config: { traces: { keep: 0 } }, log };
    const built = ${JSON.stringify(pathToFileURL(packageFile('dist/store/open-store.js')))};
    const openStore = async () => (await import(built)).openStore(options);
    const say = (value) => console.log(JSON.stringify(value));
    ${script}`;
  const [command, ...args] = [...prefix, process.execPath, ...NODE_FLAGS, '--input-type=module', '--eval', source];
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'close').then(([code, signal]) => signal ?? code);
  const kill = () => {
    child.kill('SIGKILL');
    return exited;
  };
  onTestFinished(kill);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return { pid: child.pid, exited, kill, heard: async () => JSON.parse((await lines.next()).value) };
}

/** The bytes of every file in a folder or below it, by path. */
export function contentsOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'latin1')]));
}
