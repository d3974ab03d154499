import { describe, expect, test } from 'vitest';
import { inProcess } from '../background/bridges.ts';
import { transferSteps } from '../support/bank.ts';
import { needsRabbit, rabbit, settles, triggered } from './rigs/triggered.ts';

const long = { '!': 'long', value: 9007199254740993n };
const body = JSON.stringify({ name: 'a' });
const reading = (value) => ({
  define: (bank) => ({ steps: [{ id: 'read', type: 'transform', value }, ...transferSteps(bank)] }),
});

describe.runIf(needsRabbit)('a RabbitMQ header with an integer that the client rounds', () => {
  test.each([
    ["${request.headers.account ?? 'none'}", long],
    ["${context.account ?? 'none'}", { ids: [long] }],
    ['${request.headers}', { '!': 'timestamp', value: long.value }],
  ])('fails a workflow that reads %s, until it is sent as text', async (value, Account) => {
    const { rig, bank, from, options, nextLetter, moveBack } = await triggered(rabbit, reading(value));
    const bridge = await inProcess(options);
    await rig.send(from, [{ body, headers: { Account } }]);
    const letter = await nextLetter();
    const reason = { code: 'invalid_input', detail: expect.stringContaining('"Account"') };
    expect([letter.reason, letter.headers.Account]).toMatchObject([reason, undefined]);
    await moveBack(letter);
    expect([(await nextLetter()).reason, bank.calls]).toMatchObject([reason, []]);
    await moveBack({ ...letter, headers: { ...letter.headers, account: '9007199254740993' } });
    await settles(bridge, 1);
  });

  test('does not hold up a workflow that reads other headers', async () => {
    const { rig, from, options } = await triggered(rabbit, reading('${request.headers.ratio}'));
    const bridge = await inProcess(options);
    await rig.send(from, [{ body, headers: { sent: long, ratio: 1e300 } }]);
    await settles(bridge, 1);
  });
});
