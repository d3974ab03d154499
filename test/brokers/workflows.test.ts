import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { cli, serveProcess } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { requires } from '../support/requires.ts';
import { bridgeFolder } from './rigs/bridge.ts';
import { eventually, numbered } from './rigs/client.ts';
import { hasRabbit, rabbitRig } from './rigs/rabbitmq.ts';

const serve = (cwd, ...args) => serveProcess(['--config', 'bridge.yaml', ...args], { cwd });
const publish = (to, body) => ({ id: 'send', type: 'publish', broker: 'main', to, body });

describe.runIf(requires(hasRabbit, 'RabbitMQ on 127.0.0.1:5672'))('workflows and RabbitMQ', () => {
  test('equal messages for two tenants are two runs, and one for no known tenant holds up neither', async () => {
    const rig = await rabbitRig();
    const [from, deadLetter, out] = [await rig.queue(), await rig.queue(), await rig.queue()];
    const triggers = [{ broker: 'main', from, workflow: 'relay', deadLetter, concurrency: 1 }];
    const relay = { tenant: '${request.headers.customer}', steps: [publish(out, { of: '${tenant.id}' })] };
    const config = { brokers: { main: rig.config }, triggers, tenants: { acme: {}, birch: {} } };
    const bridge = await serve(bridgeFolder(config, { relay }));
    await rig.send(
      from,
      ['nobody', 'acme', 'birch'].map((customer) => ({ messageId: 'same', body: '{}', headers: { customer } })),
    );
    await eventually(async () => {
      const metrics = await (await bridge.request('GET', '/metrics')).text();
      expect(metrics).toContain('workflow="relay",outcome="completed"} 2');
      expect(metrics).toContain('workflow="relay",outcome="dead_lettered"} 1');
    });
    expect((await rig.read(out)).map(({ body }) => body).sort()).toEqual(['{"of":"acme"}', '{"of":"birch"}']);
  });

  test('messages wait for their workflow, and values pass through it unchanged', async () => {
    const rig = await rabbitRig();
    const [from, deadLetter, out] = [await rig.queue(), await rig.queue(), await rig.queue()];
    const triggers = [{ broker: 'main', from, workflow: 'relay', deadLetter }];
    const bridge = await serve(
      bridgeFolder({ brokers: { main: rig.config }, triggers }, { other: { steps: [publish(out, 1)] } }),
    );
    await rig.send(from, [
      { body: '{"id":9007199254740993}', contentType: 'application/json', headers: { Tenant: 'a' } },
      { body: '<id>007</id>', contentType: 'application/xml', headers: { Tenant: 'b' } },
      { body: '{"id":"none"}' },
      { body: '{}' },
    ]);
    await eventually(() => expect(bridge.output()).toContain('the workflow is not registered'));
    expect(await rig.channel.checkQueue(from)).toMatchObject({ messageCount: 4 });
    const refuse = {
      id: 'refuse',
      type: 'status',
      status: 'failed',
      reason: 'Bad id: ${context.id}',
      when: "${context.id == 'none'}",
    };
    const steps = [refuse, publish(out, { id: '${context.id}', tenant: '${request.headers.tenant?}' })];
    expect((await bridge.request('PUT', '/api/workflows/relay', { steps })).status).toBe(201);

    await eventually(async () => {
      const metrics = await (await bridge.request('GET', '/metrics')).text();
      expect(metrics).toContain('workflow="relay",outcome="completed"} 2');
      expect(metrics).toContain('workflow="relay",outcome="dead_lettered"} 2');
    });
    const bodies = (await rig.read(out)).map(({ body }) => body);
    expect(bodies.sort()).toEqual(['{"id":"007","tenant":"b"}', '{"id":9007199254740993,"tenant":"a"}']);
    const details = (await rig.read(deadLetter)).map(({ headers }) => JSON.parse(headers['bridge-failure']).detail);
    expect(details).toContain('Bad id: none');
    expect(bridge.output()).not.toContain('Bad id');
  });

  test('SIGTERM finishes the runs that have begun and leaves the rest; --no-triggers takes none', async () => {
    const rig = await rabbitRig();
    const from = await rig.queue();
    const shop = await mockUpstream({
      '/': () => eventually(() => expect(bridge.output()).toContain('Stopping')).then(() => ({})),
    });
    const triggers = [{ broker: 'main', from, workflow: 'slow', deadLetter: rig.name(), concurrency: 2 }];
    const slow = { steps: [{ id: 'post', type: 'http', target: { url: shop.url, method: 'POST' } }] };
    const cwd = bridgeFolder({ brokers: { main: rig.config }, triggers }, { slow });
    const bridge = await serve(cwd);
    await rig.send(from, numbered(10));
    await eventually(() => expect(shop.calls).toHaveLength(2));
    expect(await bridge.stop()).toBe(0);

    await serve(cwd, '--no-triggers');
    await sleep(500);
    expect([shop.calls.length, (await rig.read(from)).length]).toEqual([2, 8]);
  });

  test('a message that no queue takes fails the run, which is then undone; `run` publishes and exits', async () => {
    const rig = await rabbitRig();
    const shop = await mockUpstream({ '*': {} });
    const post = (id) => ({ id, type: 'http', target: { url: `${shop.url}/${id}`, method: 'POST' } });
    const steps = [{ ...post('reserve'), compensate: post('release') }, publish('${context.to}', { a: 1 })];
    const cwd = bridgeFolder({ brokers: { main: rig.config } }, { order: { steps } });
    const run = (to) =>
      cli(['run', 'workflows/order.json', '--config', 'bridge.yaml', '--input', JSON.stringify({ to })], { cwd });

    const missing = rig.name();
    const failed = await run(missing);
    expect(JSON.parse(failed.stdout)).toMatchObject({
      code: 'publish_failed',
      compensations: [{ state: 'completed' }],
    });
    expect(failed.stdout).not.toContain(missing);
    const queue = await rig.queue();
    const { messageId } = JSON.parse((await run(queue)).stdout);
    expect(await rig.read(queue)).toMatchObject([{ messageId, body: '{"a":1}' }]);
  });

  test('trace events wait for a broker that is down, and hold no values', async () => {
    const rig = await rabbitRig();
    const exchange = rig.name();
    const traces = { publish: { broker: 'main', exchange } };
    const echo = { steps: [{ id: 'echo', type: 'transform', value: '${context.card}' }] };
    const bridge = await serve(bridgeFolder({ brokers: { main: rig.config }, traces }, { echo }));
    const execute = () => bridge.request('POST', '/execute/echo', { card: 'MARKER' });
    const published = (count) =>
      eventually(async () =>
        expect(await (await bridge.request('GET', '/metrics')).text()).toContain(`published_total ${count}\n`),
      );
    await execute();
    await published(1);
    const queue = await rig.queue();
    await rig.channel.bindQueue(queue, exchange, 'run.completed.#');

    rig.proxy.cut();
    await eventually(async () => {
      expect((await execute()).status).toBe(200);
      expect(bridge.output()).toContain('Cannot publish trace events');
    });
    const id = (await execute()).headers.get('bridge-run-id');
    rig.proxy.restore();
    const events = [];
    await eventually(async () => {
      events.push(...(await rig.read(queue)));
      const event = { format: 1, id, workflow: 'echo', steps: [expect.objectContaining({ id: 'echo' })] };
      expect(events.map(({ body }) => JSON.parse(body))).toContainEqual(expect.objectContaining(event));
    });
    expect(events[0].routingKey).toBe('run.completed.echo');
    expect(JSON.stringify(events)).not.toContain('MARKER');
  });
});
