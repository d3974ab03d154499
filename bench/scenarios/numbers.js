// Large bodies that JSON.parse alone would get wrong, read by a workflow and written out again.
import { KEY_HEADER, startBridge } from '../support/bridge.js';
import { cpuSeconds, memoryMb } from '../support/processes.js';
import { interleaved } from '../support/stats.js';

const MB = 1e6;
const id = (n) => `1234567890${100_000_000 + n}`;
const listOf = (item) => ({ opening: '{"list":[', item, closing: ']}' });
const SHAPES = {
  '`12.50`': listOf(() => '12.50'),
  'Amounts that all differ': listOf((n) => `${n}.50`),
  '19-digit ids': listOf(id),
  'Rows with an id and an amount': listOf((n) => `{"id":${id(n)},"amount":${n % 999}.50,"count":2,"currency":"EUR"}`),
  'One wide object': { opening: '{', item: (n) => `"key${n}":${n}`, closing: '}' },
};
const workflows = { echo: { steps: [{ id: 'all', type: 'transform', value: '${context}' }] } };

function bodyOf({ opening, item, closing }, size) {
  const items = [];
  for (let length = 0; length < size; length += items.at(-1).length + 1) items.push(item(items.length));
  return Buffer.from(opening + items.join() + closing);
}

/** The CPU time of all the bridge's threads, so that garbage collection counts. */
async function throughBridge(bridge, body) {
  const before = cpuSeconds(bridge.pid);
  const headers = { ...KEY_HEADER, 'content-type': 'application/json' };
  const response = await fetch(`${bridge.url}/execute/echo`, { method: 'POST', headers, body });
  if (!body.equals(Buffer.from(await response.arrayBuffer()))) throw new Error('The reply is not the body.');
  return { ms: (cpuSeconds(bridge.pid) - before) * 1000 };
}

function natively(body) {
  const text = body.toString();
  const before = cpuSeconds(process.pid);
  const value = JSON.parse(text);
  const parseMs = (cpuSeconds(process.pid) - before) * 1000;
  JSON.stringify(value);
  return { parseMs, ms: (cpuSeconds(process.pid) - before) * 1000 };
}

async function measure(name, shape) {
  const [small, large] = [bodyOf(shape, 2.5 * MB), bodyOf(shape, 10 * MB)];
  const bridge = await startBridge({ workflows });
  await throughBridge(bridge, large);
  const peak = memoryMb(bridge.pid, { peak: true });
  const { quarter, whole, native } = await interleaved({
    quarter: () => throughBridge(bridge, small),
    whole: () => throughBridge(bridge, large),
    native: () => natively(large),
  });
  await bridge.stop();
  return [
    { measure: `${name}: CPU for 10 MB in and out`, value: whole.ms, unit: 'ms' },
    { measure: `${name}: against JSON.parse alone`, value: whole.ms / native.parseMs, unit: '×' },
    { measure: `${name}: against JSON.parse and stringify`, value: whole.ms / native.ms, unit: '×', atMost: 4 },
    { measure: `${name}: against a quarter of the size`, value: whole.ms / quarter.ms, unit: '×', atMost: 8 },
    { measure: `${name}: peak memory for one call`, value: peak, unit: 'MB', atMost: 400 },
  ];
}

export default async function () {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) rows.push(...(await measure(name, shape)));
  return rows;
}
