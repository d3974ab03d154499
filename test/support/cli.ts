import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { scratchFolder } from './scratch.ts';

export const CLI_ADMIN_KEY = 'test-admin-key-0123456789abcdef';

/** A test's process ends before optimising its JavaScript or WebAssembly has paid off. */
export const NODE_FLAGS = ['--no-opt', ...process.execArgv.filter((flag) => flag === '--liftoff-only')];
/** From Node 22 on, this spares each process the compiling of the same modules. */
const NODE_COMPILE_CACHE = packageFile('node_modules/.cache/node');

const start = (args, { env, bin = packageFile('dist/cli/main.js'), ...options }) =>
  spawn(process.execPath, [...NODE_FLAGS, bin, ...args.map(String)], {
    // Tests bring their own authorities, and Node would parse all of the machine's at each start.
    env: { NODE_COMPILE_CACHE, ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
    ...options,
  });

/** Runs one command of the built product to its end. */
export async function cli(args, options = {}) {
  const child = start(args, { cwd: scratchFolder(), ...options });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

/** Starts `api-bridge serve` as a process of its own, on free ports. It is killed when the test ends. */
export async function serveProcess(args = [], { env, cwd = scratchFolder(), ...options } = {}) {
  const settings = { cwd, env: { BRIDGE_ADMIN_KEY: CLI_ADMIN_KEY, ...env }, ...options };
  const child = start(['serve', '--port', 0, '--grpc-port', 0, ...args], settings);
  const exited = once(child, 'close').then(([code]) => code);
  const stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(() => stop('SIGKILL'));
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  const { url, grpcUrl } = await new Promise((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      output += `${line}\n`;
      if (line.includes('"msg":"Ready"')) resolve(JSON.parse(line));
    });
    exited.then((code) => reject(new Error(`serve exited with ${code}: ${output}`)));
  });
  const request = (method, path, body, headers = {}) =>
    fetch(url + path, {
      method,
      headers: { 'bridge-key': CLI_ADMIN_KEY, 'content-type': 'application/json', ...headers },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    });
  return { url, grpcUrl, cwd, pid: child.pid, request, stop, exited, output: () => output };
}
