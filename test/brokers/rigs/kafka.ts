import { execFile, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { tcpProxy } from '../../support/tcp-proxy.ts';

export const hasKcat = spawnSync('kcat', ['-V']).status === 0;

/** librdkafka's mock broker behind a proxy, with kcat as the other party. Its topics have four partitions. */
export async function kafkaRig() {
  const port = await startMockBroker();
  const rig = {};
  const relay = await advertisingRelay(port, rig);
  const proxy = await tcpProxy(`kafka://127.0.0.1:${relay}`);
  const offsets = new Map();
  async function kcat(args, input) {
    const running = promisify(execFile)('kcat', ['-b', `127.0.0.1:${port}`, ...args], { maxBuffer: 2 ** 26 });
    // A kcat that reads nothing may be gone already, and even an empty write to it would fail.
    if (input === undefined) running.child.stdin.destroy();
    else running.child.stdin.end(input);
    return (await running).stdout;
  }
  return Object.assign(rig, {
    config: { type: 'kafka', brokers: [`127.0.0.1:${proxy.port}`] },
    proxy,
    port,
    advertisedPort: proxy.port,
    kcat,
    /** From the next produce request on, answers about `topic` carry these error codes. */
    failWith(topic, { produce, metadata = 0 }) {
      let hasProduced = false;
      rig.editAnswer = (answer) => {
        const at = answer.indexOf(topic);
        // Only the answer to a produce request begins with the topic. In metadata, its error code comes before it.
        if (at === 14) {
          hasProduced = true;
          answer.writeInt16BE(produce, at + topic.length + 8);
        } else if (at !== -1 && hasProduced) answer.writeInt16BE(metadata, at - 4);
      };
    },
    async queue() {
      const topic = `topic-${randomUUID()}`;
      await kcat(['-L', '-t', topic]);
      return topic;
    },
    /** All get the first one's headers. */
    async send(topic, messages) {
      const headers = Object.entries(messages[0].headers ?? {}).flatMap(([name, value]) => ['-H', `${name}=${value}`]);
      await kcat(['-P', '-t', topic, ...headers], messages.map(({ body }) => `${body}\n`).join(''));
    },
    /** What has come since the last call. */
    async read(topic) {
      const lines = await kcat(['-C', '-t', topic, '-e', '-q', '-J', '-X', 'fetch.wait.max.ms=10']);
      const seen = offsets.get(topic) ?? new Set();
      offsets.set(topic, seen);
      return lines
        .split('\n')
        .filter((line) => line && !seen.has(line) && seen.add(line))
        .map((line) => {
          const { payload, key, headers = [] } = JSON.parse(line);
          const pairs = headers.flatMap((name, at) => (at % 2 ? [] : [[name, headers[at + 1]]]));
          return { body: payload, key, headers: Object.fromEntries(pairs) };
        });
    },
  });
}

async function startMockBroker() {
  const mock = spawn('kcat', ['-b', '127.0.0.1:1', '-C', '-t', 'keepalive', '-X', 'test.mock.num.brokers=1', '-q']);
  onTestFinished(() => mock.kill('SIGKILL'));
  let printed = '';
  for await (const chunk of mock.stderr.iterator({ destroyOnReturn: false })) {
    printed += chunk;
    const port = /replaced with 127\.0\.0\.1:(\d+)\s/.exec(printed)?.[1];
    if (port) return Number(port);
  }
  throw new Error(`kcat started no broker: ${printed}`);
}

/** A broker tells clients where to connect, which would lead them past the proxy. This puts the proxy's port there. */
async function advertisingRelay(port, rig) {
  const address = (number) => Buffer.concat([Buffer.from('127.0.0.1'), Buffer.from([0, 0, number >> 8, number & 255])]);
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host: '127.0.0.1', port, noDelay: true });
    client.pipe(broker);
    broker.on('data', (chunk) => {
      const at = chunk.indexOf(address(port));
      if (at !== -1) address(rig.advertisedPort).copy(chunk, at);
      rig.editAnswer?.(chunk);
      client.write(chunk);
    });
    client.on('error', () => {}).on('close', () => broker.destroy());
    broker.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return server.address().port;
}
