import { describe, expect, test } from 'vitest';
import { inProcess } from '../background/bridges.ts';
import { entryStep } from '../support/bank.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { get, latch } from '../support/steps.ts';
import { eventually } from './rigs/client.ts';
import { needsRabbit, rabbit, settles, triggered } from './rigs/triggered.ts';

describe.runIf(needsRabbit).each([
  ['only reads', () => []],
  ['can write', (bank) => [entryStep(bank, 'debit')]],
])('a triggered workflow that %s', (_, writes) => {
  /** The workflow begins with a read, which gets `answer`. */
  async function setUp(answer, { attempts = 3, config } = {}) {
    const upstream = await mockUpstream({ '/': answer });
    const query = { name: '${context.name}', run: '${run.id}', caller: '${caller.name}' };
    const define = (bank) => ({ steps: [get('check', upstream.url, { input: { query } }), ...writes(bank)] });
    const parts = await triggered(rabbit, { define, trigger: { attempts }, config });
    return { ...parts, calls: upstream.calls, bridge: await inProcess(parts.options) };
  }

  test('is tried up to `attempts`, under one run id', async () => {
    const { send, nextLetter, calls, from } = await setUp(respond(500));
    await send('a');
    const { reason } = await nextLetter();
    expect(reason).toMatchObject({ code: 'upstream_status', step: 'check', upstreamStatus: 500, attempts: 3, from });
    const query = { name: 'a', run: reason.runId, caller: `trigger:main/${from}` };
    expect(calls.map((call) => call.query)).toEqual([query, query, query]);
  });

  test('can succeed at a later attempt', async () => {
    const { send, bridge, calls, otherLetters } = await setUp((_, n) => respond(n === 1 ? 500 : 200));
    await send('a');
    await settles(bridge, 1);
    expect([calls.length, await otherLetters()]).toEqual([2, []]);
  });

  test('is not tried again for a fault of the message, and not at all for one past the size limit', async () => {
    const { rig, from, nextLetter } = await setUp({}, { config: { limits: { requestBody: '1KiB' } } });
    await rig.send(from, [{ body: '{' }]);
    expect((await nextLetter()).reason).toMatchObject({ code: 'malformed_body', attempts: 1 });
    await rig.send(from, [{ body: ' '.repeat(1025) }]);
    const detail = expect.stringContaining('requestBody (1KiB)');
    expect((await nextLetter()).reason).toMatchObject({ code: 'body_too_large', detail, attempts: 0 });
  });

  test('uses up no attempts while the bridge is full', async () => {
    const slow = latch();
    const config = { limits: { runsInFlight: 1 } };
    const { send, bridge } = await setUp(() => slow.opened.then(() => ({})), { attempts: 1, config });
    await send('a');
    await eventually(async () => expect(await bridge.runs('?state=running')).toHaveLength(1));
    await send('b', 'c');
    await eventually(() => expect(bridge.log()).toMatch(/"cause":"overloaded"/));
    slow.open();
    await settles(bridge, 3);
  });

  test('gives its message back if the bridge stops before the next attempt', async () => {
    const { rig, from, send, bridge, calls, otherLetters } = await setUp(respond(500), { attempts: 100 });
    await send('a');
    await eventually(() => expect(calls.length).toBeGreaterThan(1));
    await bridge.close();
    expect([(await rig.read(from)).length, await otherLetters()]).toEqual([1, []]);
  });

  test('ends, and has its message acknowledged, if a bridge with no store to hand it to stops', async () => {
    const slow = latch();
    const { rig, from, send, bridge, calls } = await setUp(() => slow.opened.then(() => ({})));
    await send('a');
    await eventually(() => expect(calls).toHaveLength(1));
    const closed = bridge.close();
    slow.open();
    await closed;
    expect(await rig.read(from)).toEqual([]);
  });

  test('runs once for each of two messages with one id and different bodies', async () => {
    const { rig, from, bridge, calls } = await setUp({});
    await rig.send(
      from,
      ['a', 'b'].map((name) => ({ body: JSON.stringify({ name }), messageId: 'one' })),
    );
    await settles(bridge, 2);
    expect(calls.map(({ query }) => query.name).sort()).toEqual(['a', 'b']);
  });

  test('keeps its message until the dead letter is safe, and does not run again meanwhile', async () => {
    const { rig, deadLetter, send, bridge, calls } = await setUp(respond(500), { attempts: 1 });
    await rig.channel.deleteQueue(deadLetter);
    await rig.channel.assertQueue(deadLetter, { maxLength: 1, arguments: { 'x-overflow': 'reject-publish' } });
    await rig.send(deadLetter, [{ body: 'in the way' }]);
    await send('a');
    await eventually(() => expect(bridge.log()).toContain('Cannot dead-letter a message'));
    await rig.channel.get(deadLetter, { noAck: true });
    await settles(bridge, 1, 'dead_lettered');
    expect([calls.length, (await rig.read(deadLetter)).length]).toEqual([1, 1]);
  });
});
