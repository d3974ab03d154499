import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** The server under test has one core to itself; its upstream and the load share another. */
export const SERVER_CORE = 0;
export const LOAD_CORE = 1;
export const BOTH_CORES = `${SERVER_CORE},${LOAD_CORE}`;

const cleanups = [];

/** Ends every process and removes every folder made so far. The runner calls it after each scenario. */
export async function stopAll() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

/** Has `stopAll` call `cleanup`. */
export function atEnd(cleanup) {
  cleanups.push(cleanup);
}

export function needs(program, debianPackage) {
  if (spawnSync('which', [program]).status !== 0)
    throw new Error(`The benchmark needs ${program}: apt-get install ${debianPackage}`);
}

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'api-bridge-bench-'));
  // nginx's worker runs as another user.
  chmodSync(folder, 0o755);
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function accepts(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy() !== undefined));
    socket.on('error', () => resolve(false));
  });
}

/** Starts `command` on `core`, and resolves once it listens on `port`. */
export async function startServer(command, { port, core = SERVER_CORE, env, cwd }) {
  const startedAt = performance.now();
  const child = spawn('taskset', ['-c', core, ...command].map(String), { cwd, env: { ...process.env, ...env } });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = (output + chunk).slice(-20_000);
    });
  }
  const stop = async (signal) => {
    child.kill(signal);
    await closed;
  };
  cleanups.push(stop);
  while (!(await accepts(port))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() - startedAt > 120_000)
      throw new Error(`${command.join(' ')} did not start:\n${output}`);
    await sleep(3);
  }
  return {
    url: `http://127.0.0.1:${port}`,
    port,
    pid: child.pid,
    startMs: performance.now() - startedAt,
    stop,
    output: () => output,
  };
}

/** Keeps this process, which generates load, off the server's core until the scenario ends. */
export function moveToLoadCore() {
  const before = execFileSync('taskset', ['-p', String(process.pid)], { encoding: 'utf8' })
    .trim()
    .split(' ')
    .at(-1);
  execFileSync('taskset', ['-apc', String(LOAD_CORE), String(process.pid)]);
  cleanups.push(() => execFileSync('taskset', ['-ap', before, String(process.pid)]));
}

function withChildren(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return [pid, ...children];
}

/** CPU time so far of a process, its threads and its direct children. */
export function cpuSeconds(pid) {
  const threads = withChildren(pid).flatMap((each) =>
    readdirSync(`/proc/${each}/task`).map((thread) => `/proc/${each}/task/${thread}`),
  );
  return threads.reduce(
    (total, thread) => total + Number(readFileSync(`${thread}/schedstat`, 'utf8').split(' ')[0]) / 1e9,
    0,
  );
}

/** Seconds so far, over all cores, in which a virtual machine wanted to run and its host ran something else. */
export function stolenSeconds() {
  return Number(readFileSync('/proc/stat', 'utf8').split(/\s+/)[8]) / 100;
}

/** Resident memory of a process and its direct children, now or at its peak, in MB. */
export function memoryMb(pid, { peak = false } = {}) {
  const field = peak ? /VmHWM:\s+(\d+)/ : /VmRSS:\s+(\d+)/;
  return withChildren(pid).reduce(
    (total, each) => total + (Number(field.exec(readFileSync(`/proc/${each}/status`, 'utf8'))[1]) * 1024) / 1e6,
    0,
  );
}
