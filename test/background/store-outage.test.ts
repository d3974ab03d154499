import { describe, expect, test } from 'vitest';
import { faultyLink } from '../store/faulty-link.ts';
import { entryStep, startBank, transferSteps } from '../support/bank.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually } from '../support/server.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { inProcess, keyed, keyOf } from './bridges.ts';

const TRANSFER = ['debit', 'credit'];
const web = keyOf('web', 'caller');
const inBackground = { headers: { prefer: 'respond-async' } };

describe.runIf(hasPostgres)('while PostgreSQL is away', () => {
  async function setUp({ timeout, through = (url) => url } = {}) {
    const bank = await startBank();
    const link = await tcpProxy(await through(await scratchStore()));
    const bridge = await inProcess({ config: { store: link.url, auth: { keys: [web] } } });
    await bridge.put('transfer', { timeout, steps: transferSteps(bank) });
    const noticed = () => eventually(() => expect(bridge.log()).toContain('PostgreSQL cannot be reached'));
    /** Cuts the link while a transfer's debit is in flight. */
    async function cutInMidRun() {
      const debit = bank.hold('debit', 'a');
      const reply = bridge.execute('transfer', { name: 'a' }, { key: web.key });
      await debit.reached;
      link.cut();
      debit.release();
      return { reply };
    }
    return { bank, link, bridge, noticed, cutInMidRun };
  }

  test('a run that needs a journal gets 503 and sends nothing; the others run', async () => {
    const { bank, link, bridge, noticed } = await setUp();
    await bridge.put('single', [entryStep(bank, 'debit')]);
    await bridge.put('fleeting', { durable: false, steps: transferSteps(bank) });
    link.cut();
    await noticed();
    for (const [name, options] of [['transfer'], ['single', keyed('k')], ['single', inBackground]]) {
      const { json, headers } = await bridge.execute(name, { name: 'refused' }, options);
      expect([json.code, json.status, headers['retry-after']]).toEqual(['unavailable', 503, expect.any(String)]);
    }
    for (const name of ['single', 'fleeting']) expect((await bridge.execute(name, { name })).status).toBe(200);
    link.restore();
    await eventually(async () => expect((await bridge.execute('transfer', { name: 'a' })).status).toBe(200));
    await bridge.service.backgroundIdle();
    expect(['refused', 'a'].map(bank.booked)).toEqual([[], TRANSFER]);
  });

  test('a run that has written waits, and then answers its caller', async () => {
    const { bank, link, noticed, cutInMidRun } = await setUp();
    const { reply } = await cutInMidRun();
    await noticed();
    expect(bank.booked('a')).toEqual(['debit']);
    link.restore();
    expect([(await reply).json, bank.calls.length]).toEqual([{ id: 2 }, 2]);
  });

  test("past the workflow's timeout its caller is told that it continues, and can read its reply later", async () => {
    const { bank, link, bridge, cutInMidRun } = await setUp({ timeout: '2s' });
    const { json, headers } = await (await cutInMidRun()).reply;
    expect(json).toMatchObject({ status: 504, code: 'run_continues' });
    expect([headers.location, headers['retry-after']]).toEqual([`/api/runs/${json.runId}`, undefined]);
    expect(bank.booked('a')).toEqual(['debit']);
    link.restore();
    await eventually(async () => {
      const run = await bridge.api('GET', headers.location, { key: web.key });
      expect(run.json).toMatchObject({ state: 'completed', reply: { status: 200, body: { id: 2 } } });
    });
    expect(bank.calls).toHaveLength(2);
  });

  test.each([
    ['was stored', (inner) => inner.loseAnswerTo('commit_batch')],
    ['never arrived', (inner) => inner.holdBack('commit_batch')],
  ])('a background run whose commit %s as the link broke is not refused, and runs once', async (_, spoil) => {
    let inner: Awaited<ReturnType<typeof faultyLink>>;
    const through = async (url) => {
      inner = await faultyLink(url);
      return inner.url;
    };
    const { bank, bridge } = await setUp({ through });
    spoil(inner);
    const { json, status } = await bridge.execute('transfer', { name: 'a' }, inBackground);
    expect([202, 504], JSON.stringify(json)).toContain(status);
    await bridge.becomes(json.runId, 'completed');
    expect([(await bridge.runs()).length, bank.calls.length]).toEqual([1, 2]);
  });

  test('a background run that a silent network may have stored gets run_continues, and runs', async () => {
    const { bank, link, bridge } = await setUp();
    await bridge.becomes(await bridge.accept('transfer', { name: 'first' }), 'completed');
    link.freeze();
    const { json, headers } = await bridge.execute('transfer', { name: 'a' }, inBackground);
    expect([json.status, json.code, headers['retry-after']]).toEqual([504, 'run_continues', undefined]);
    link.restore();
    await bridge.becomes(json.runId, 'completed');
    expect(bank.booked('a')).toEqual(TRANSFER);
  });
});
