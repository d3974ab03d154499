import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs, { Kafka, logLevel } from 'kafkajs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { requires } from '../support/requires.ts';
import { brokerContract } from './contract.ts';
import { client, eventually, numbered } from './rigs/client.ts';
import { hasKcat, kafkaRig } from './rigs/kafka.ts';
import { tlsFront } from './rigs/tls.ts';

describe.runIf(requires(hasKcat, 'kcat'))('Kafka', () => {
  brokerContract(kafkaRig);

  test('reads batches in every compression, and keeps the order of each key', async () => {
    const rig = await kafkaRig();
    const from = await rig.queue();
    const codecs = ['gzip', 'snappy', 'lz4', 'zstd'];
    const bodies = numbered(100).map(({ body }) => body.padEnd(2000));
    for (const codec of codecs) {
      const lines = bodies.map((body) => `${codec}|${body}\n`).join('');
      await rig.kcat(['-P', '-t', from, '-K', '|', '-X', `compression.codec=${codec}`], lines);
    }
    await import('../../src/brokers/kafka/session.ts');
    const lookups = [1, 2, 3, 4].map((type) => vi.spyOn(kafkajs.CompressionCodecs, type));
    const finished = [];
    client(rig.config).consume({ from, concurrency: 8 }, async (message) => {
      await sleep(finished.length % 3);
      return finished.push(message) > 0;
    });
    await eventually(() => expect(finished).toHaveLength(400));
    // kcat falls back to no compression without a word.
    for (const lookup of lookups) expect(lookup).toHaveBeenCalled();
    for (const codec of codecs)
      expect(finished.filter(({ key }) => key === codec).map(({ text }) => text)).toEqual(bodies);
  });

  test('commits only past finished messages', async () => {
    const rig = await kafkaRig();
    const from = await rig.queue();
    await rig.kcat(['-P', '-t', from, '-p', '0'], '0\n1\n2\n3\n4\n');
    const admin = new Kafka({ brokers: [`127.0.0.1:${rig.port}`], logLevel: logLevel.NOTHING }).admin();
    onTestFinished(() => admin.disconnect());
    await admin.connect();
    const committed = async () => {
      const [{ partitions }] = await admin.fetchOffsets({ groupId: 'test', topics: [from] });
      return partitions.find(({ partition }) => partition === 0).offset;
    };
    const released = new AbortController();
    const { seen } = client(rig.config).consume({ from }, async ({ text }) => {
      if (text === '2') await once(released.signal, 'abort');
      return true;
    });
    await eventually(async () => expect([seen.length, await committed()]).toEqual([5, '2']));
    await sleep(600);
    expect(await committed()).toBe('2');
    released.abort();
    await eventually(async () => expect(await committed()).toBe('5'));
  });

  test('a second member takes over some partitions, and no message is left out', async () => {
    const rig = await kafkaRig();
    const from = await rig.queue();
    const bridges = [client(rig.config), client(rig.config)];
    const first = bridges[0].consume({ from }, () => sleep(50, true));
    const send = (partition, round) => rig.kcat(['-P', '-t', from, '-p', partition], `${partition}.${round}\n`);
    await send('0', 0);
    await eventually(() => expect(first.seen).toHaveLength(1));
    const second = bridges[1].consume({ from });
    await eventually(() => expect(bridges.map(({ logged }) => logged.length)).toEqual([2, 1]));
    for (const partition of '0123') await send(partition, 1);
    const texts = () => new Set([...first.seen, ...second.seen].map(({ text }) => text));
    await eventually(() => expect(texts()).toEqual(new Set(['0.0', '0.1', '1.1', '2.1', '3.1'])));
    expect(second.seen.filter(({ text }) => text.endsWith('.1'))).toHaveLength(2);
  });

  test('a broker that went away between two messages is a harmless failure', async () => {
    const rig = await kafkaRig();
    const [bridge, topic] = [client(rig.config), await rig.queue()];
    await bridge.publish(topic, '1', { key: 'a' });
    rig.proxy.cut();
    await sleep(300);
    await expect(bridge.publish(topic, '2')).rejects.toMatchObject({ facts: { harmless: true } });
    await expect(bridge.publish(topic, '2', { exchange: 'x' })).rejects.toThrow('only RabbitMQ has exchanges');
    expect(await rig.read(topic)).toMatchObject([{ body: '1', key: 'a' }]);
  });

  test.each([
    [{ produce: 29 }, 'TOPIC_AUTHORIZATION_FAILED', true],
    [{ produce: 3, metadata: 3 }, 'UNKNOWN_TOPIC_OR_PARTITION', true],
    [{ produce: 17 }, 'INVALID_TOPIC_EXCEPTION', true],
    [{ produce: 10 }, 'MESSAGE_TOO_LARGE', true],
    [{ produce: 19, metadata: 29 }, 'NOT_ENOUGH_REPLICAS', true],
    [{ produce: 6 }, 'NOT_LEADER_FOR_PARTITION', false],
    [{ produce: 20 }, 'NOT_ENOUGH_REPLICAS_AFTER_APPEND', false],
    // A timeout after the append, which kafkajs hides behind the error of its next request for metadata.
    [{ produce: 7, metadata: 29 }, 'TOPIC_AUTHORIZATION_FAILED', false],
  ])('a failure is harmless only if the leader refused before appending: %j', async (codes, cause, harmless) => {
    const rig = await kafkaRig();
    const topic = await rig.queue();
    rig.failWith(topic, codes);
    await expect(client(rig.config).publish(topic, '1')).rejects.toMatchObject({
      message: expect.stringContaining(`: ${cause}.`),
      facts: { harmless },
    });
  });

  test('checks the certificate and presents its own', async () => {
    const rig = await kafkaRig();
    const [topic, { port, tls }] = [await rig.queue(), await tlsFront(rig.proxy.port)];
    rig.advertisedPort = port;
    const config = { type: 'kafka', brokers: [`127.0.0.1:${port}`] };
    await client({ ...config, tls }).publish(topic, '1');
    await expect(client({ ...config, tls: true }).publish(topic, '2')).rejects.toThrow(/CERT|VERIFY/);
    expect(await rig.read(topic)).toHaveLength(1);
  });
});
