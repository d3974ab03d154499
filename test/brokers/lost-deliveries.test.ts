import { describe, expect, test } from 'vitest';
import { inProcess, serve } from '../background/bridges.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { get, latch } from '../support/steps.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { eventually } from './rigs/client.ts';
import { kafka, onEachStore, rabbit, rabbitWithoutIds, settles, sqs, triggered } from './rigs/triggered.ts';

const TRANSFER = ['debit', 'credit'];

/** What RabbitMQ does to a consumer that passes its acknowledgement timeout. Resolves once the messages are out again. */
async function takeBack({ rig, from }) {
  const becomes = (counts) => eventually(async () => expect(await rig.channel.checkQueue(from)).toMatchObject(counts));
  rig.proxy.cut();
  await becomes({ consumerCount: 0 });
  rig.proxy.restore();
  await becomes({ consumerCount: 1, messageCount: 0 });
}

describe.each(onEachStore(rabbit, rabbitWithoutIds))('a run that outlasts its delivery: $broker, $store', (kind) => {
  test('makes its writes once', async () => {
    const parts = await triggered(kind, { trigger: { concurrency: 1 } });
    const { rig, bank, from } = parts;
    const bridge = await inProcess(parts.options);
    const debit = bank.hold('debit', 'a');
    await parts.send('a');
    await debit.reached;
    await takeBack(parts);
    await takeBack(parts);
    debit.release();
    await settles(bridge, 1);
    expect(await bridge.runs()).toMatchObject([{ state: 'completed' }]);
    await bridge.close();
    expect([bank.booked('a'), bank.calls.length, await rig.read(from)]).toEqual([TRANSFER, 2, []]);
  });

  test('is not started again if it only reads', async () => {
    const slow = latch();
    const upstream = await mockUpstream({ '/': (_, n) => (n === 1 ? slow.opened.then(() => ({})) : hang()) });
    const parts = await triggered(kind, { define: () => ({ steps: [get('read', upstream.url)] }) });
    const bridge = await inProcess(parts.options);
    await parts.send('a');
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    await takeBack(parts);
    await takeBack(parts);
    slow.open();
    await settles(bridge, 1);
    await bridge.close();
    expect([upstream.calls.length, await parts.rig.read(parts.from)]).toEqual([1, []]);
  });
});

describe.each(onEachStore(rabbitWithoutIds))('equal messages: $broker, $store', (kind) => {
  test('are a run each, whether a kill finds them running or waiting', async () => {
    const { bank, options, send } = await triggered(kind, { trigger: { concurrency: 2 } });
    const held = [bank.hold('debit', 'a'), bank.hold('debit', 'a')];
    const first = await serve(options);
    await send('a', 'a', 'a');
    await Promise.all(held.map(({ reached }) => reached));
    await first.crash();
    const second = await inProcess(options);
    await settles(second, 3);
    expect((await second.runs()).map(({ state }) => state)).toEqual(Array(3).fill('completed'));
    expect(bank.booked('a').sort()).toEqual([...Array(3).fill('credit'), ...Array(3).fill('debit')]);
  });

  test('need a person where a redelivery could be either, and nothing is sent until then', async () => {
    const parts = await triggered(kind);
    const { rig, bank } = parts;
    const bridge = await inProcess(parts.options);
    const credit = bank.hold('credit', 'a');
    await parts.send('a');
    await credit.reached;
    rig.proxy.freeze();
    credit.release();
    await settles(bridge, 1);
    await takeBack(parts);
    await settles(bridge, 2);
    const [unclear, ...others] = await bridge.runs('?attention=true');
    expect(unclear).toMatchObject({ state: 'interrupted', error: { detail: expect.stringContaining('no id') } });
    expect([others, bank.booked('a')]).toEqual([[], TRANSFER]);

    await bridge.api('POST', `/api/runs/${unclear.id}/rerun`);
    await bridge.becomes(unclear.id, 'completed');
    expect(bank.booked('a')).toEqual([...TRANSFER, ...TRANSFER]);
  });
});

const onPostgres = (...brokers) => onEachStore(...brokers).filter(({ store }) => store === 'PostgreSQL');

describe.runIf(hasPostgres)('triggers on PostgreSQL', () => {
  test.each(onPostgres(rabbit, rabbitWithoutIds))(
    '$broker: an instance that wakes to messages which the broker has since given to another starts no run for them',
    async (kind) => {
      const { rig, bank, from, options, send } = await triggered(kind);
      const link = await tcpProxy(rig.config.url);
      const first = await serve({ config: { ...options.config, brokers: { main: { ...rig.config, url: link.url } } } });
      await send('first');
      await settles(first, 1);
      process.kill(first.pid, 'SIGSTOP');
      await send('a', 'b');
      await eventually(async () => expect(await rig.channel.checkQueue(from)).toMatchObject({ messageCount: 0 }));
      const second = await inProcess(options);
      link.cut();
      await eventually(() => expect([bank.booked('a'), bank.booked('b')]).toEqual([TRANSFER, TRANSFER]));
      process.kill(first.pid, 'SIGCONT');
      await eventually(() => expect(first.log()).toContain('"level":"warn"'));
      await first.stop();
      await second.service.backgroundIdle();
      expect([bank.booked('a'), bank.booked('b')]).toEqual([TRANSFER, TRANSFER]);
      expect([...(await second.runs('?state=queued')), ...(await second.runs('?state=running'))]).toEqual([]);
    },
  );

  test.each(onPostgres(rabbitWithoutIds))(
    '$broker: a message is not lost when its twin takes the run of an instance that was taken for dead',
    async (kind) => {
      const { rig, bank, from, options, send } = await triggered(kind, { trigger: { concurrency: 1 } });
      await send('a');
      const twin = await rig.channel.get(from);
      const link = await tcpProxy(options.config.store);
      const first = await inProcess({ config: { ...options.config, store: link.url } });
      const debit = bank.hold('debit', 'a');
      // The second fills the first instance's prefetch, so that the twin goes to the other.
      await send('a', 'b');
      await debit.reached;
      link.cut();
      debit.release();
      const second = await inProcess(options);
      await eventually(async () => expect(await second.runs()).toMatchObject([{ state: 'completed' }]));
      rig.channel.nack(twin);
      await settles(second, 1);
      link.restore();
      await settles(first, 2);
      expect(await second.runs('?attention=true')).toMatchObject([{ state: 'interrupted' }]);
      expect(bank.booked('a')).toEqual(TRANSFER);
    },
  );

  test.each(onPostgres(rabbit, rabbitWithoutIds, sqs))(
    '$broker: a message that goes to another instance waits for the run on the first',
    async (kind) => {
      const { rig, bank, options, send } = await triggered(kind);
      const address = kind.broker === 'SQS' ? 'endpoint' : 'url';
      const link = await tcpProxy(rig.config[address]);
      const brokers = { main: { ...rig.config, [address]: link.url } };
      const first = await inProcess({ config: { ...options.config, brokers } });
      const debit = bank.hold('debit', 'a');
      await send('a');
      await debit.reached;
      const second = await inProcess(options);
      link.cut();
      await send('b');
      await settles(second, 1);
      debit.release();
      await settles(second, 2);
      expect([(await first.runs()).length, bank.booked('a'), bank.calls.length]).toEqual([2, TRANSFER, 4]);
    },
  );

  test.each(onPostgres(rabbit, rabbitWithoutIds, kafka, sqs))(
    '$broker: messages wait while the store is away, and use up no attempts',
    async (kind) => {
      const link = await tcpProxy(await scratchStore());
      const place = async () => ({ config: { store: link.url } });
      const { bank, options, send, otherLetters } = await triggered({ ...kind, place });
      const bridge = await inProcess(options);
      const debit = bank.hold('debit', 'a');
      await send('a');
      await debit.reached;
      link.cut();
      debit.release();
      await eventually(async () => expect((await bridge.api('GET', '/api/runs')).status).toBe(503));
      await send('b');
      await eventually(() => expect(bridge.log()).toContain('the store cannot be reached'));
      expect(bank.calls).toHaveLength(1);
      link.restore();
      await settles(bridge, 2);
      expect([bank.booked('a'), bank.booked('b'), await otherLetters()]).toEqual([TRANSFER, TRANSFER, []]);
    },
  );
});
