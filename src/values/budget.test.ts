import { afterEach, expect, test, vi } from 'vitest';
import { cel, failureOf, scopeOf, tryCompile } from '../../test/values/support.ts';
import { createValueCompiler } from './compiler.ts';
import { cpuTime } from './cpu-time.ts';
import { compileInputSchema } from './input-schema.ts';

vi.mock('./cpu-time.ts', { spy: true });
afterEach(() => {
  vi.restoreAllMocks();
  vi.mocked(cpuTime).mockReset();
});

/** Each reading of the wall clock is that much later than the one before; the CPU is used for `share` of that time. */
function fakeClocks(step, share) {
  let now = 1;
  vi.spyOn(performance, 'now').mockImplementation(() => (now += step));
  vi.mocked(cpuTime).mockImplementation(() => now * share);
}

const list = Array.from({ length: 20_000 }, (_, n) => n);
const check = (items, values) =>
  compileInputSchema({ properties: { list: { items } } }, [], () => {}).apply({ list: values }, new Set());

test('an expression is limited by the CPU time that it uses, not by the time that passes', () => {
  fakeClocks(500, 0.001);
  expect(cel('list.all(n, n >= 0)', { list })).toBe(true);
  fakeClocks(500, 1);
  expect(failureOf(() => cel('list.all(n, n >= 0)', { list })).message).toContain('limit of 1s');
});

test('a match that is interrupted while its thread is kept from running is done again', () => {
  let calls = 0;
  const stall = () => calls++ > 0 || Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000) === 'ok';
  const compiler = createValueCompiler([{ name: 'stall', summary: '', parameters: [], call: stall }]);
  const { compiled } = tryCompile("${stall() && matches('abc', 'b')}", 'value', compiler);
  expect([compiled.evaluate(scopeOf()), calls]).toEqual([true, 2]);
});

test.each([
  [{ pattern: '^\\d+$' }, list.map(String)],
  [{ format: 'url' }, list.map((n) => `https://example.com/${n}`)],
  [{ multipleOf: 1, enum: list.slice(0, 3) }, list.map((n) => n % 3)],
])('a batch is valid under %j on a busy machine', (items, values) => {
  fakeClocks(500, 0.000_001);
  expect(check(items, values).list).toBe(values);
});

test('a large batch has more than a second', () => {
  fakeClocks(20, 1);
  const ones = Array(200_000).fill(1);
  vi.mocked(cpuTime).mockReturnValueOnce(0).mockReturnValue(3000);
  expect(check({ const: 1 }, ones).list).toBe(ones);
});

test('many matches that are each a little slow add up to the limit', () => {
  fakeClocks(0.5, 1);
  expect(failureOf(() => check({ pattern: '^\\d+$' }, list.map(String))).message).toContain(
    'its patterns ran for longer',
  );
});
