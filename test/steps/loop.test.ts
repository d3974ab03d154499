import { describe, expect, test } from 'vitest';
import { gate, inProcess, serve } from '../background/bridges.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { fail, foreach, post, transform } from '../support/steps.ts';

const loop = (children, more) => ({ id: 'again', type: 'loop', children, ...more });
const counting = (count, children, more) =>
  loop(children, { start: 1, next: '${carry + 1}', while: `\${carry <= ${count}}`, ...more });
const endless = (more) => loop([transform('same', 1)], { while: '${true}', maxPasses: 1e12, ...more });
const pay = (url, more) => post('pay', `${url}/pay`, { input: { body: { part: '${carry}' } }, ...more });

async function findingsOf(steps) {
  const { json } = await (await startBridge()).api('PUT', '/api/workflows/w', { body: { steps } });
  return (json.findings ?? []).map(({ code }) => code);
}

describe('a loop', () => {
  test('runs once at least, and by default carries its last output', async () => {
    const bridge = await startBridge();
    const grow = transform('grow', '${(carry == null ? [] : carry) + [index]}');
    expect((await bridge.run([loop([grow], { while: '${false}' })])).json).toEqual([0]);
    expect((await bridge.run([loop([grow], { while: '${size(carry) < 3}' })])).json).toEqual([0, 1, 2]);
  });

  test("shows `next` the old carry, `while` the new one, and both the pass's steps, in any order of writing", async () => {
    const written = {
      id: 'again',
      type: 'loop',
      while: '${carry != twice * 1.5 || index < 2}',
      next: '${carry + twice}',
    };
    const step = { ...written, start: 1, children: [transform('twice', '${carry * 2}')] };
    expect((await (await startBridge()).run([step])).json).toBe(27);
  });

  test('has a carry of its own within another', async () => {
    const inner = loop([], { id: 'inner', start: '${carry}', next: '${carry * 2}', while: '${index < 1}' });
    const outer = loop([inner], { start: 1, while: '${index < 2}' });
    expect((await (await startBridge()).run([outer])).json).toBe(64);
  });

  test('may use all of maxPasses, and no more', async () => {
    const bridge = await startBridge();
    expect((await bridge.run([counting(3, [], { maxPasses: 3 })])).json).toBe(4);
    expect((await bridge.run([counting(4, [], { maxPasses: 3 })])).json.detail).toContain('maxPasses (3)');
  });

  test('that never waits heeds its timeout, and lets other requests through', async () => {
    const bridge = await inProcess();
    expect((await bridge.run([endless({ timeout: '50ms' })])).json.code).toBe('timeout');
    await bridge.put('spin', { steps: [endless()] });
    const id = await bridge.accept('spin');
    await bridge.becomes(id, 'running');
    expect((await bridge.run([transform('alive', true)])).json).toBe(true);
    await bridge.api('POST', `/api/runs/${id}/cancel`);
    await bridge.becomes(id, 'cancelled');
  });

  test.each([[['${carry}', '${carry}']], [[[[[['${carry}']]]]]]])(
    'fails clearly when %j makes its carry too big',
    async (next) => {
      const bridge = await startBridge({ config: { limits: { runData: '1MiB' } } });
      expect((await bridge.run([endless({ next })])).json.detail).toContain('"carry" has grown');
    },
  );

  test('can be put away in each pass, and wakes in that pass', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const bridge = await serve();
    const confirmed = { id: 'confirmed', type: 'await', key: 'part:${index}', timeout: '1d' };
    await bridge.put('w', { steps: [counting(25, [pay(upstream.url), confirmed], { next: '${carry + confirmed}' })] });
    const id = await bridge.accept('w');
    for (const index of [0, 1, 2]) {
      await eventually(() => expect(upstream.calls).toHaveLength(index + 1));
      await bridge.becomes(id, 'waiting');
      await bridge.api('POST', '/api/signals', { body: { key: `part:${index}`, value: 10 } });
    }
    expect((await bridge.becomes(id, 'completed')).reply.body).toBe(31);
    expect(upstream.calls.map((call) => call.json.part)).toEqual([1, 11, 21]);
  });

  test('gives each pass its own key, and is undone last pass first', async () => {
    const upstream = await mockUpstream({ '*': (call) => call.json });
    const compensate = post('refund', `${upstream.url}/refund`, { input: { body: ['${carry}', '${pay.part}'] } });
    await (await startBridge()).run([
      counting(3, [pay(upstream.url, { idempotencyKey: true, compensate })]),
      fail('no'),
    ]);
    expect(new Set(upstream.calls.slice(0, 3).map((call) => call.headers['idempotency-key'])).size).toBe(3);
    expect(upstream.calls.slice(3).map((call) => call.json)).toEqual([
      [3, 3],
      [2, 2],
      [1, 1],
    ]);
  });

  test.each([
    ['completed', []],
    ['failed', [5, 4, 3, 2, 1]],
  ])('goes on after a kill, pays each part once, and ends %s', async (state, refunded) => {
    const books = new Map();
    const stuck = gate();
    const upstream = await mockUpstream({
      '/pay': ({ headers, json }, count) => {
        if (!books.has(headers['idempotency-key'])) books.set(headers['idempotency-key'], json);
        return count === 3 ? stuck.opened : json;
      },
      '/refund': {},
    });
    const undoing = state === 'failed' && {
      compensate: post('refund', `${upstream.url}/refund`, { input: { body: '${carry.part}' } }),
    };
    const step = loop([pay(upstream.url, { idempotencyKey: true, input: { body: '${carry}' }, ...undoing })], {
      start: { part: 1, batch: '${uuid()}', mark: '' },
      next: { part: '${pay.part + 1}', batch: '${carry.batch}', mark: '${uuid()}' },
      while: '${carry.part <= 5}',
    });
    const data = scratchFolder();
    const first = await serve({ data });
    await first.put('w', { steps: undoing ? [step, fail('no')] : [step] });
    const id = await first.accept('w');
    await eventually(() => expect(upstream.calls).toHaveLength(3));
    await first.stop('SIGKILL');
    await (await serve({ data })).becomes(id, state);
    const sent = (path) => upstream.calls.filter((call) => call.path === path).map((call) => call.json);
    expect(sent('/pay').map(({ part }) => part)).toEqual([1, 2, 3, 3, 4, 5]);
    expect(sent('/pay')[3]).toEqual(sent('/pay')[2]);
    expect([...books.values()].map(({ part }) => part)).toEqual([1, 2, 3, 4, 5]);
    expect(new Set(sent('/pay').map(({ batch }) => batch)).size).toBe(1);
    expect(sent('/refund')).toEqual(refunded);
  });
});

describe('checks of a loop', () => {
  const keyed = (idempotencyKey) => pay('https://bank.example', { idempotencyKey });
  const inner = transform('inner', 1);

  test.each([
    ['no while', [loop([inner])], ['missing_key']],
    ['carry in start', [counting(1, [], { start: '${carry}' })], ['unknown_name']],
    ["a pass's step in start", [counting(1, [inner], { start: '${inner}' })], ['not_available']],
    ["a pass's step after it", [counting(1, [inner]), transform('after', '${inner}')], ['not_available']],
    [
      "an inner loop's step in next",
      [counting(1, [foreach('each', [], [inner])], { next: '${inner}' })],
      ['not_available'],
    ],
    ['a fixed key', [counting(2, [keyed('k')])], ['unsafe_retry']],
    ['a key from carry', [counting(2, [keyed('k${carry}')])], []],
    [
      'a key from a carry that starts anew',
      [foreach('each', [1, 2], [counting(2, [keyed('k${carry}')], { next: '${index}' })])],
      ['unsafe_retry'],
    ],
    [
      'a key from a carry that starts at the item',
      [foreach('each', [1, 2], [counting(2, [keyed('k${carry}')], { start: '${item}' })])],
      [],
    ],
  ])('%s', async (_, steps, codes) => {
    expect(await findingsOf(steps)).toEqual(codes);
  });

  test('steps may still be named loop and carry', async () => {
    const steps = [
      transform('loop', 1),
      transform('carry', 2),
      foreach('each', [3], [transform('sum', '${steps.loop.state + string(carry + item)}')]),
    ];
    expect((await (await startBridge()).run(steps)).json).toEqual(['completed5']);
  });
});
