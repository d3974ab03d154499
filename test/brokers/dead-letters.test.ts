import { describe, expect, test } from 'vitest';
import { inProcess } from '../background/bridges.ts';
import { entryStep, transferSteps } from '../support/bank.ts';
import { respond } from '../support/mock-upstream.ts';
import { kafka, onEachStore, rabbit, rabbitWithoutIds, settles, sqs, triggered } from './rigs/triggered.ts';

const isCredit = ({ kind }) => kind === 'credit';
const tools = [{}, { keepsId: false }, { keepsReason: false }];
const withOwnKey = (bank) => ({ steps: transferSteps(bank, { idempotencyKey: 'debit-${context.name}' }) });
const withoutRefund = (bank) => ({ steps: transferSteps(bank, { compensate: undefined }) });

/** A bridge, and a way to get the dead letter of a transfer whose credit was refused. */
async function failing(kind, more) {
  const parts = await triggered(kind, more);
  const bridge = await inProcess(parts.options);
  async function fail(name) {
    parts.bank.refuse(isCredit);
    await parts.send(name);
    const letter = await parts.nextLetter();
    parts.bank.refuse();
    return letter;
  }
  return { ...parts, bridge, fail };
}

describe.each(onEachStore(rabbit, rabbitWithoutIds, kafka, sqs))(
  'a dead letter moved back: $broker, $store',
  (kind) => {
    test('charges under a new key what was refunded, as the next attempt of its run', async () => {
      const { bank, bridge, fail, moveBack } = await failing(kind);
      for (const [n, tool] of tools.entries()) {
        const letter = await fail(`t${n}`);
        await moveBack(letter, tool);
        await settles(bridge, n + 1);
        expect(bank.booked(`t${n}`)).toEqual(['debit', 'refund', 'debit', 'credit']);
        expect(await bridge.becomes(letter.reason.runId, 'completed')).toMatchObject({ attempt: 2 });
      }
      expect([(await bridge.runs()).length, bank.misusedKeys]).toEqual([tools.length, []]);
    });

    test("fails if the refunded charge had a key of the author's", async () => {
      const { bank, fail, moveBack, nextLetter } = await failing(kind, { define: withOwnKey });
      const stripped = kind.sent ? [{ keepsId: false, keepsReason: false }] : [];
      for (const [n, tool] of [...tools, ...stripped].entries()) {
        await moveBack(await fail(`t${n}`), tool);
        expect((await nextLetter()).reason, JSON.stringify(tool)).toMatchObject({ code: 'idempotency_key_reused' });
        expect(bank.booked(`t${n}`)).toEqual(['debit', 'refund']);
      }
    });

    test('reruns only the rest if its charge stands, and a second copy does nothing', async () => {
      const { bank, bridge, fail, moveBack } = await failing(kind, { define: withoutRefund });
      for (const [n, tool] of tools.entries()) {
        const letter = await fail(`t${n}`);
        expect(letter.reason.written).toEqual(['debit']);
        await moveBack(letter, tool);
        await settles(bridge, 2 * n + 1);
        await moveBack(letter, tool);
        await settles(bridge, 2 * n + 2);
        expect(bank.booked(`t${n}`)).toEqual(['debit', 'credit']);
      }
      expect(bank.calls).toHaveLength(3 * tools.length);
    });
  },
);

describe.each(onEachStore(rabbit))('a dead letter moved back: $broker, $store', (kind) => {
  const mended = (letter) => ({ ...letter, body: '{"name":"a","amount":5}' });

  test('after a rename repeats no write, and is acknowledged once its run has completed', async () => {
    const { bank, bridge, options, fail, moveBack, nextLetter, otherLetters } = await failing(kind, {
      define: withoutRefund,
    });
    const letter = await fail('a');
    await bridge.close();
    const triggers = options.config.triggers.map((trigger) => ({ ...trigger, workflow: 'renamed' }));
    const next = await inProcess({ ...options, config: { ...options.config, triggers } });
    await next.put('renamed', withoutRefund(bank).steps);
    await moveBack(letter);
    const again = await nextLetter();
    expect(again.reason).toMatchObject({ code: 'conflict', runId: letter.reason.runId, written: ['debit'] });
    await next.api('POST', `/api/runs/${letter.reason.runId}/rerun`);
    await next.becomes(letter.reason.runId, 'completed');
    await moveBack(again);
    await settles(next, 1, 'completed', 'renamed');
    expect([bank.booked('a'), await otherLetters()]).toEqual([['debit', 'credit'], []]);
  });

  test('with a mended body is the next attempt of its run', async () => {
    const { bank, bridge, fail, moveBack } = await failing(kind);
    const letter = await fail('a');
    await moveBack(mended(letter));
    await bridge.becomes(letter.reason.runId, 'completed');
    expect(bank.entries.slice(2)).toMatchObject([
      { kind: 'debit', amount: 5 },
      { kind: 'credit', amount: 5 },
    ]);
  });

  test('with a mended body sends nothing while its charge stands', async () => {
    const { bank, fail, moveBack, nextLetter } = await failing(kind, { define: withoutRefund });
    await moveBack(mended(await fail('a')));
    expect((await nextLetter()).reason).toMatchObject({ code: 'conflict', written: ['debit'] });
    expect(bank.calls).toHaveLength(2);
  });

  test('waits for a person to settle a write that may not be repeated', async () => {
    const define = (bank) => ({
      steps: [entryStep(bank, 'debit', { idempotencyKey: undefined }), entryStep(bank, 'credit')],
    });
    const { bank, bridge, send, moveBack, nextLetter } = await failing(kind, { define });
    bank.after = ({ kind }) => (kind === 'debit' ? respond(500) : undefined);
    await send('a');
    await moveBack(await nextLetter());
    const letter = await nextLetter();
    expect(letter.reason).toMatchObject({ code: 'conflict', uncertain: ['debit'] });
    const body = { step: 'debit', happened: true, output: {} };
    await bridge.api('POST', `/api/runs/${letter.reason.runId}/settle`, { body });
    await moveBack(letter);
    await settles(bridge, 1);
    expect(bank.booked('a')).toEqual(['debit', 'credit']);
  });

  test('has all its attempts again', async () => {
    const { bank, send, moveBack, nextLetter } = await failing(kind, { trigger: { attempts: 2 } });
    bank.refuse(() => true);
    await send('a');
    await moveBack(await nextLetter());
    expect([(await nextLetter()).reason.attempts, bank.calls.length]).toEqual([4, 4]);
  });
});

describe.each(onEachStore(rabbitWithoutIds, kafka, sqs))("a workflow's idempotencyKey: $broker, $store", (kind) => {
  const keyed = (define) => (bank) => ({ idempotencyKey: '${context.name}', ...define(bank) });

  test('makes one run of messages with one key, and dead-letters one that asks for something else', async () => {
    const { rig, from, bank, bridge, send, nextLetter } = await failing(kind, { define: keyed(withoutRefund) });
    await send('a', 'a', 'a', 'b');
    await settles(bridge, 4);
    await rig.send(from, [{ body: '{"name":"a","amount":5}' }]);
    expect((await nextLetter()).reason.code).toBe('idempotency_key_mismatch');
    expect([(await bridge.runs()).length, bank.calls.length]).toEqual([2, 4]);
  });

  test('lets a dead letter rerun the rest, which a repeat of the message does not', async () => {
    const { bank, bridge, send, fail, moveBack, nextLetter } = await failing(kind, { define: keyed(withoutRefund) });
    const letter = await fail('a');
    await send('a');
    expect((await nextLetter()).reason).toMatchObject({ runId: letter.reason.runId, attempts: 1 });
    await moveBack(letter);
    await settles(bridge, 1);
    expect([bank.booked('a'), bank.calls.length]).toEqual([['debit', 'credit'], 3]);
  });
});
