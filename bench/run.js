// npm run bench [-- NAME…]: runs the scenarios in bench/scenarios, and exits 1 if one misses a target.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { stolenSeconds, stopAll } from './support/processes.js';

const folder = import.meta.dirname;
const available = readdirSync(join(folder, 'scenarios')).map((file) => file.replace(/\.js$/, ''));
/** Too slow to run unasked. */
const ON_REQUEST = ['soak'];
const MOST_STOLEN = 0.03;

const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !available.includes(name));
if (unknown.length > 0) {
  console.error(`No scenario ${unknown.join(', ')}. There are: ${available.join(', ')}.`);
  process.exit(2);
}
if (!existsSync(join(folder, 'node_modules')))
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: folder, stdio: 'inherit' });

const rounded = (value) =>
  (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))).toLocaleString('en-US', {
    maximumFractionDigits: 4,
  });

function describe({ measure, value, unit = '', atLeast, atMost }) {
  const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  const bound = atLeast === undefined ? atMost !== undefined && `at most ${atMost}` : `at least ${atLeast}`;
  if (!met) process.exitCode = 1;
  return `  ${measure.padEnd(72)} ${rounded(value).padStart(10)} ${unit.padEnd(10)} ${bound ? `${met ? 'met' : 'MISSED'}: ${bound}` : ''}`.trimEnd();
}

console.log(`Node ${process.version} on ${cpus().length} cores (${cpus()[0].model}, ${process.arch})`);
for (const name of asked.length > 0 ? asked : available.filter((each) => !ON_REQUEST.includes(each))) {
  console.log(`\n${name}`);
  try {
    const { default: scenario } = await import(`./scenarios/${name}.js`);
    const [startedAt, stolenBefore] = [process.uptime(), stolenSeconds()];
    for (const row of await scenario()) console.log(describe(row));
    const stolen = (stolenSeconds() - stolenBefore) / (process.uptime() - startedAt) / cpus().length;
    if (stolen > MOST_STOLEN) console.log(`  The host took ${rounded(stolen * 100)}% of the CPU: measure again.`);
  } finally {
    await stopAll();
  }
}
