import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { client, eventually, manualTimeout, numbered } from './rigs/client.ts';

const bodies = (messages) => messages.map((message) => message.text ?? message.body).sort();
const failureOf = (publishing) =>
  publishing.then(
    () => expect.unreachable('it was confirmed'),
    (failure) => failure,
  );

/** What every broker must do. A rig is the broker behind a proxy, with another client as the other party. */
export function brokerContract(openRig) {
  async function setUp() {
    const rig = await openRig();
    return { rig, bridge: client(rig.config), from: await rig.queue(), deadLetter: await rig.queue() };
  }

  test('a message keeps its bytes, headers, type and id, and so does its dead letter', async () => {
    const { rig, bridge, from, deadLetter } = await setUp();
    const body = `{"id":9007199254740993, "price":10.50, "name":"Zoë €", "pad":"${'x'.repeat(200_000)}"}`;
    const headers = { Tenant: 'ü-1', 'Bridge-Message-Id': 'copied from another message' };
    const { messageId } = await bridge.publish(from, body, { headers, contentType: 'application/vnd.order+json' });
    const { seen } = bridge.consume({ from, deadLetter }, (message) => message.deadLetter('why').then(() => true));

    const [letter] = await eventually(async () => {
      const letters = await rig.read(deadLetter);
      expect(letters).toHaveLength(1);
      return letters;
    });
    expect(seen).toMatchObject([{ id: messageId, text: body, redelivered: false }]);
    expect(Object.fromEntries(seen[0].headers)).toMatchObject({
      Tenant: 'ü-1',
      'content-type': 'application/vnd.order+json',
    });
    expect(JSON.stringify(seen[0].headers)).not.toContain('copied');
    expect(letter).toMatchObject({ body, headers: { Tenant: 'ü-1', 'bridge-failure': 'why' } });
    expect(letter.messageId ?? letter.headers['bridge-message-id']).toBe(messageId);
  });

  test('handles as many messages at once as allowed, though they come one by one, and no more', async () => {
    const { rig, bridge, from, deadLetter } = await setUp();
    const released = new AbortController();
    const { seen } = bridge.consume({ from, deadLetter, concurrency: 3 }, async () => {
      if (!released.signal.aborted) await once(released.signal, 'abort');
      return true;
    });
    const messages = numbered(30);
    for (const count of [1, 2, 3]) {
      await rig.send(from, [messages[count - 1]]);
      await eventually(() => expect(seen).toHaveLength(count));
    }
    await rig.send(from, messages.slice(3));
    await sleep(700);
    expect(seen).toHaveLength(3);
    released.abort();
    await eventually(() => expect(bodies(seen)).toEqual(bodies(messages)));
  });

  test('stopping settles the messages in hand and leaves the others, which keep their ids', async () => {
    const { rig, bridge, from, deadLetter } = await setUp();
    await rig.send(from, numbered(10));
    const first = bridge.consume({ from, deadLetter, concurrency: 2 }, async (message, stop) => {
      await new Promise((resolve) => stop.subscribe(resolve));
      await sleep(100);
      return message === first.seen[0];
    });
    await eventually(() => expect(first.seen).toHaveLength(2));
    await first.stop();

    const [finished, givenBack] = first.seen;
    const { seen } = client(rig.config).consume({ from, deadLetter });
    await eventually(() => expect(bodies([finished, ...seen])).toEqual(bodies(numbered(10))));
    expect(seen.find(({ text }) => text === givenBack.text).id).toBe(givenBack.id);
  });

  test('waits for a broker that is down, and says why', async () => {
    const { rig, bridge, from, deadLetter } = await setUp();
    rig.proxy.cut();
    const { seen } = bridge.consume({ from, deadLetter });
    await rig.send(from, numbered(1));
    await eventually(() => expect(bridge.logged[0]).toMatchObject({ broker: 'main', from, cause: expect.any(String) }));
    rig.proxy.restore();
    await eventually(() => expect(seen).toHaveLength(1));
  });

  test('publishing to a broker that is down is harmless, and works again when it is back', async () => {
    const { rig, bridge, from } = await setUp();
    rig.proxy.cut();
    const failure = await failureOf(bridge.publish(from, '1'));
    expect(failure).toMatchObject({ code: 'publish_failed', facts: { harmless: true } });
    expect(failure.message).not.toMatch(/127\.0\.0\.1|guest/);
    rig.proxy.restore();
    await bridge.publish(from, '2');
    expect(bodies(await rig.read(from))).toEqual(['2']);
  });

  test.each([
    ['publish_failed', (rig) => rig.proxy.restore()],
    ['timeout', (_rig, timeout) => timeout.strike()],
  ])('a message sent but not confirmed is uncertain (%s), and is not sent again', async (code, end) => {
    const { rig, bridge, from } = await setUp();
    await bridge.publish(from, '1');
    rig.proxy.freeze();
    const timeout = manualTimeout();
    const failure = failureOf(bridge.publish(from, '2', {}, timeout));
    await sleep(500);
    end(rig, timeout);
    expect(await failure).toMatchObject({ code, facts: { harmless: false } });
    rig.proxy.restore();
    await sleep(300);
    await eventually(() => bridge.publish(from, '3'));
    expect(bodies(await rig.read(from))).toEqual(['1', '3']);
  });

  test('a message cancelled before it left is harmless, and never leaves', async () => {
    const { rig, bridge, from } = await setUp();
    const timeout = manualTimeout();
    const failure = failureOf(bridge.publish(from, '1', {}, timeout));
    timeout.strike();
    expect(await failure).toMatchObject({ code: 'timeout', facts: { harmless: true } });
    await bridge.publish(from, '2');
    expect(bodies(await rig.read(from))).toEqual(['2']);
  });

  test('stops and closes though the broker answers nothing', async () => {
    const { rig, bridge, from, deadLetter } = await setUp();
    await bridge.publish(from, '1');
    const { seen, stop } = bridge.consume({ from, deadLetter });
    await eventually(() => expect(seen).toHaveLength(1));
    rig.proxy.freeze();
    await Promise.all([stop(), bridge.close()]);
    expect(await failureOf(bridge.publish(from, '2'))).toMatchObject({ facts: { harmless: true } });
  });
}
