import { describe, expect, test } from 'vitest';
import { inProcess, serve } from '../background/bridges.ts';
import { transferSteps } from '../support/bank.ts';
import { eventually } from './rigs/client.ts';
import { kafka, onEachStore, rabbit, rabbitWithoutIds, settles, sqs, triggered } from './rigs/triggered.ts';

const keyings = [
  ['no key', undefined],
  ["the workflow's key", (bank) => ({ idempotencyKey: '${context.name}', steps: transferSteps(bank) })],
];
const statesOf = async (bridge) => (await bridge.runs()).map(({ state }) => state).sort();

describe.each(onEachStore(rabbit, rabbitWithoutIds, kafka, sqs))('$broker, $store', (kind) => {
  test('after a kill, the next instance goes on with the run of each message, in a debit, a credit or a refund', async () => {
    const { bank, options, send, nextLetter, otherLetters } = await triggered(kind);
    bank.refuse(({ kind, name }) => kind === 'credit' && name === 'c');
    const held = [bank.hold('debit', 'a'), bank.hold('credit', 'b'), bank.hold('refund', 'c')];
    const first = await serve(options);
    await send('a', 'b', 'c');
    await Promise.all(held.map(({ reached }) => reached));
    await first.crash();

    const second = await serve(options);
    await settles(second, 2);
    expect((await nextLetter()).reason).toMatchObject({ step: 'credit', upstreamStatus: 402, attempts: 1 });
    expect(await statesOf(second)).toEqual(['completed', 'completed', 'failed']);
    expect(await second.stop()).toBe(0);
    expect(['a', 'b', 'c'].map(bank.booked)).toEqual([
      ['debit', 'credit'],
      ['debit', 'credit'],
      ['debit', 'refund'],
    ]);
    // Each of the three writes that the kill cut off was sent again, and the refused credit was not.
    expect([bank.calls.length, await otherLetters()]).toEqual([10, []]);
  });
});

describe.each(onEachStore(rabbit, rabbitWithoutIds, sqs))('$broker, $store', (kind) => {
  test.each(keyings)(
    'runs that ended before a kill settle their messages, and a refunded one is not tried again: %s',
    async (_, define) => {
      const { rig, bank, options, send, nextLetter } = await triggered(kind, { define, trigger: { attempts: 3 } });
      bank.refuse(({ kind, name }) => kind === 'credit' && name === 'b');
      const held = [bank.hold('credit', 'a'), bank.hold('refund', 'b')];
      const first = await serve(options);
      await send('a', 'b');
      await Promise.all(held.map(({ reached }) => reached));
      rig.proxy.cut();
      await eventually(() => expect(kind.broker === 'SQS' || first.log().includes('"level":"warn"')).toBe(true));
      for (const { release } of held) release();
      await eventually(async () => expect(await statesOf(first)).toEqual(['completed', 'failed']));
      await first.crash();
      bank.refuse();
      rig.proxy.restore();

      const second = await inProcess(options);
      await settles(second, 1);
      expect((await nextLetter()).reason).toMatchObject({ attempts: 1, wrote: true });
      expect([await statesOf(second), bank.calls.length]).toEqual([['completed', 'failed'], 5]);
    },
  );

  test('SIGTERM hands a run over after its write in flight, and leaves its message with the broker', async () => {
    const { bank, options, send } = await triggered(kind);
    const debit = bank.hold('debit', 'a');
    const first = await serve(options);
    await send('a');
    await debit.reached;
    const stopped = first.stop();
    await eventually(() => expect(first.log()).toContain('Stopping'));
    debit.release();
    expect([await stopped, bank.booked('a')]).toEqual([0, ['debit']]);

    const second = await inProcess(options);
    await settles(second, 1);
    expect([await statesOf(second), bank.booked('a'), bank.calls.length]).toEqual([
      ['completed'],
      ['debit', 'credit'],
      2,
    ]);
  });
});

describe.each(onEachStore(rabbitWithoutIds))('$broker, $store', (kind) => {
  test("after a kill, a workflow's idempotencyKey leads a message and its twin to one run", async () => {
    const define = (bank) => ({ idempotencyKey: '${context.name}', steps: transferSteps(bank) });
    const { bank, options, send } = await triggered(kind, { define });
    const debit = bank.hold('debit', 'a');
    const first = await serve(options);
    await send('a', 'a');
    await debit.reached;
    await first.crash();
    const second = await inProcess(options);
    await settles(second, 2);
    expect([await statesOf(second), bank.booked('a')]).toEqual([['completed'], ['debit', 'credit']]);
  });
});

describe.each(onEachStore(kafka))('$broker, $store', (kind) => {
  test.each(keyings)(
    'a topic that is read again from its start repeats nothing, not even for a dead letter that came back: %s',
    async (_, define) => {
      const { bank, options, send, nextLetter, moveBack } = await triggered(kind, { define });
      bank.refuse(({ kind, name }) => kind === 'credit' && name !== 'a');
      const first = await serve(options);
      await send('b');
      await moveBack(await nextLetter());
      await send('a', 'c');
      await settles(first, 1);
      await settles(first, 3, 'dead_lettered');
      await first.stop();
      const sent = bank.calls.length;
      bank.refuse();

      options.config.triggers[0].group = 'another';
      const second = await inProcess(options);
      await settles(second, 1);
      await settles(second, 3, 'dead_lettered');
      expect(bank.calls.slice(sent).map(({ json }) => json.name)).toEqual([]);
    },
  );
});

describe.each(onEachStore(rabbit, rabbitWithoutIds))('$broker, $store', (kind) => {
  test('a message is acknowledged once its run waits for a signal, and that run goes on after a restart', async () => {
    const approval = { id: 'approval', type: 'await', key: 'ok:${context.name}', timeout: '1d' };
    const define = (bank) => ({ steps: [approval, ...transferSteps(bank)] });
    const { bank, options, send } = await triggered(kind, { define });
    const first = await serve(options);
    await send('a');
    await settles(first, 1);
    await first.stop();

    const second = await inProcess(options);
    const { runId } = (await second.api('POST', '/api/signals', { body: { key: 'ok:a' } })).json;
    await second.becomes(runId, 'completed');
    expect([bank.booked('a'), await statesOf(second)]).toEqual([['debit', 'credit'], ['completed']]);
  });
});
