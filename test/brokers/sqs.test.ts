import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { brokerContract } from './contract.ts';
import { client, eventually, numbered } from './rigs/client.ts';
import { sqsRig } from './rigs/sqs.ts';
import { tlsFront } from './rigs/tls.ts';

describe('SQS', () => {
  brokerContract(sqsRig);

  test('a message stays hidden for as long as its run lasts', async () => {
    const rig = await sqsRig();
    const from = await rig.queue();
    await rig.send(from, numbered(1));
    const { seen, stop } = client(rig.config).consume({ from }, () => sleep(4500, true));
    await eventually(() => expect(seen).toHaveLength(1));
    await sleep(4000);
    expect(await rig.read(from)).toEqual([]);
    await stop();
    expect(seen).toHaveLength(1);
  });

  test('a FIFO queue keeps the order of a key, and two equal messages are two', async () => {
    const rig = await sqsRig();
    const [bridge, from] = [client(rig.config), await rig.queue({ fifo: true })];
    const bodies = ['30', '30', '20', '10', '0'];
    for (const body of bodies) await bridge.publish(from, body, { key: 'a' });
    const finished = [];
    bridge.consume({ from }, async ({ text }) => finished.push(await sleep(Number(text), text)) > 0);
    await eventually(() => expect(finished).toEqual(bodies));
  });

  test.each(['Ada Lovelace', 'Zoë', 'k'.repeat(129), 'plain'])('a FIFO queue takes the key %s', async (key) => {
    const rig = await sqsRig();
    const [bridge, from, deadLetter] = [
      client(rig.config),
      await rig.queue({ fifo: true }),
      await rig.queue({ fifo: true }),
    ];
    await bridge.publish(from, '1', { key });
    const reason = JSON.stringify({ detail: '\uFFFF' });
    const { seen } = bridge.consume({ from, deadLetter }, (message) => message.deadLetter(reason).then(() => true));
    const letters = bridge.consume({ from: deadLetter }).seen;
    await eventually(() => expect([...seen, ...letters]).toMatchObject([{ key }, { key }]));
    expect(Object.fromEntries(letters[0].headers)['bridge-failure']).toBe('{"detail":"\\uffff"}');
  });

  test('an empty header, which SQS forbids, is left out', async () => {
    const rig = await sqsRig();
    const [queue, headers] = [await rig.queue(), { note: '', 'x.tenant-1': 'a 😀' }];
    await expect(rig.send(queue, [{ body: '1', headers }])).rejects.toMatchObject({ name: 'InvalidParameterValue' });
    await client(rig.config).publish(queue, '1', { headers });
    expect(await rig.read(queue)).toEqual([{ body: '1', headers: { 'x.tenant-1': 'a 😀' } }]);
  });

  test.each([
    ['', {}, 'no empty body'],
    ['a\0', {}, 'no control characters'],
    [Buffer.from([0xff]), {}, 'UTF-8'],
    ['1', { key: 'a\x01' }, 'no control characters in a header or key'],
    ['1', { key: 'k', headers: Object.fromEntries(numbered(10).map((_, n) => [`h${n}`, 'v'])) }, '10 headers at most'],
    ...['a b', 'aws.trace', '.a', 'a.', 'a..b', 'n'.repeat(257)].map((name) => [
      '1',
      { headers: { [name]: 'v' } },
      'header names',
    ]),
  ])('a message that SQS cannot carry is refused with the rule that it breaks (%#)', async (body, more, rule) => {
    const rig = await sqsRig();
    await expect(client(rig.config).publish(await rig.queue(), body, more)).rejects.toMatchObject({
      message: expect.stringContaining(rule),
      facts: { harmless: true },
    });
  });

  test('a message with no room for the reason is dead-lettered as it is', async () => {
    const rig = await sqsRig();
    const [from, deadLetter] = [await rig.queue(), await rig.queue()];
    const headers = Object.fromEntries(numbered(10).map((_, n) => [`h${n}`, 'v']));
    await rig.send(from, [{ body: '1', headers }]);
    client(rig.config).consume({ from, deadLetter }, (message) => message.deadLetter('why').then(() => true));
    await eventually(async () => expect(await rig.read(deadLetter)).toEqual([{ body: '1', headers }]));
  });

  test('a refusal is harmless and a server error is not; neither is sent again', async () => {
    const rig = await sqsRig();
    await expect(client(rig.config).publish('absent', '1')).rejects.toMatchObject({ facts: { harmless: true } });
    const service = await mockUpstream({
      '/': (_call, count) => respond(count === 1 ? 400 : 500, { __type: 'RequestThrottled' }),
    });
    const bridge = client({ ...rig.config, endpoint: service.url });
    const publish = () => bridge.publish(`${rig.proxy.url}000000000000/queue`, '1');
    await expect(publish()).rejects.toMatchObject({ facts: { harmless: true } });
    await expect(publish()).rejects.toMatchObject({ facts: { harmless: false } });
    expect(service.calls).toHaveLength(2);
    service.server.close();
    service.server.closeAllConnections();
    await sleep(200);
    await expect(publish()).rejects.toMatchObject({
      message: expect.stringContaining('ECONNREFUSED'),
      facts: { harmless: true },
    });
  });

  test('checks the certificate and presents its own', async () => {
    const rig = await sqsRig();
    const [queue, { port, tls }] = [await rig.queue(), await tlsFront(rig.proxy.port)];
    const config = { ...rig.config, endpoint: `https://127.0.0.1:${port}` };
    await client({ ...config, tls }).publish(queue, '1');
    await expect(client(config).publish(queue, '2')).rejects.toThrow(/CERT|VERIFY/);
    expect(await rig.read(queue)).toHaveLength(1);
  });
});
