import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cpuSeconds, LOAD_CORE, needs, tempFolder } from './processes.js';

// One reply is compared with the expected JSON here; wrk then compares every reply with that one, byte for byte.
const CHECKING_SCRIPT = `
local threads = {}
function setup(thread) table.insert(threads, thread) end
function init(args)
  expected = io.open(args[1], "rb"):read("*a"); wrong = 0
  if args[2] then wrk.method = "POST"; wrk.body = args[2] end
end
function response(status, headers, body) if status ~= 200 or body ~= expected then wrong = wrong + 1 end end
function done(summary)
  local errors = summary.errors
  local wrong = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format('RESULT {"requests":%d,"micros":%d,"wrong":%d}', summary.requests, summary.duration, wrong))
end`;

/**
 * Loads `server` with GETs of `path`, or POSTs of the text `body`, checking every reply. Gives its rate, its CPU time
 * per request, and the number of replies.
 */
export async function load(
  server,
  path,
  { expected, body, headers = {}, seconds = 8, connections = 64, core = LOAD_CORE },
) {
  needs('wrk', 'wrk');
  const url = server.url + path;
  const sample = await (await fetch(url, { method: body ? 'POST' : 'GET', headers, body })).text();
  assert.deepEqual(JSON.parse(sample), expected);
  const folder = tempFolder();
  writeFileSync(join(folder, 'check.lua'), CHECKING_SCRIPT);
  writeFileSync(join(folder, 'expected'), sample);
  const headerArguments = Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`]);
  const wrk = [
    'wrk',
    '-t1',
    `-c${connections}`,
    `-d${seconds}s`,
    '--timeout',
    '20s',
    '-s',
    'check.lua',
    ...headerArguments,
    url,
    '--',
    'expected',
    ...(body ? [body] : []),
  ];
  const cpuBefore = cpuSeconds(server.pid);
  const { stdout } = await promisify(execFile)('taskset', ['-c', String(core), ...wrk], { cwd: folder });
  const cpu = cpuSeconds(server.pid) - cpuBefore;
  const { requests, micros, wrong } = JSON.parse(/RESULT (.*)/.exec(stdout)[1]);
  assert.equal(wrong, 0, `${wrong} of ${requests} replies from ${url} were wrong`);
  return { rate: requests / (micros / 1e6), cpuMicros: (cpu * 1e6) / requests, replies: requests };
}
