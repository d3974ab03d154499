import { describe, expect, test, vi } from 'vitest';
import { places } from '../../test/background/bridges.ts';
import { rabbitRig } from '../../test/brokers/rigs/rabbitmq.ts';
import { scratchFolder } from '../../test/support/scratch.ts';
import { allRuns } from './all-runs.ts';
import { SEED } from './chance.ts';
import { startInstances } from './instances.ts';
import { byTheBooks, remedyFor, untruths } from './judge.ts';
import { startMoodyBank, workflowsFor } from './moody-bank.ts';
import { startSending, WAYS } from './senders.ts';

const SECONDS = Number(process.env.FAULT_SECONDS ?? 40);
const PATIENCE_MS = 90_000;

const eventually = (check) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 1000 });

describe.each(places)('transfers on $store', ({ store, place }) => {
  test('are each made once, undone, or truly shown to a person', {
    timeout: SECONDS * 1000 + 4 * PATIENCE_MS,
  }, async () => {
    const { bank, rabbit, queues, options } = await setUp(await place());
    const { live, faults, harmUntil } = await startInstances(options.config.store ? 3 : 1, options, rabbit.proxy);
    const { transfers, stop } = startSending(live, rabbit, queues);
    await harmUntil(Date.now() + SECONDS * 1000);
    await stop(PATIENCE_MS);

    const [bridge] = live;
    /** The run id on each dead letter, by its transfer's name. */
    const letters = new Map();
    // A run whose timeout passes while its instance is frozen may never reach the bank.
    const runIdsOf = ({ name, reply }) => {
      const atBank = bank.calls.filter(({ json }) => json.name === name).map(({ query }) => query.run);
      return [...new Set([...atBank, letters.get(name), reply?.headers['bridge-run-id']])].filter(Boolean);
    };
    await eventually(async () => {
      for (const { body, headers } of await rabbit.read(queues.dead))
        letters.set(JSON.parse(body).name, JSON.parse(headers['bridge-failure']).runId);
      expect(
        transfers.filter((each) => runIdsOf(each).length === 0),
        'transfers that were lost',
      ).toEqual([]);
      const ended = await allRuns(bridge);
      const isOwedLetter = (transfer) =>
        transfer.way.startsWith('message') && ended.get(runIdsOf(transfer)[0]).state !== 'completed';
      expect(
        transfers.filter((each) => !letters.has(each.name) && isOwedLetter(each)),
        'missing dead letters',
      ).toEqual([]);
      await expectRest(bridge);
    });

    const runs = await allRuns(bridge);
    const runOf = new Map(transfers.map((transfer) => [transfer, runs.get(runIdsOf(transfer)[0])]));
    const transferOf = new Map([...runOf].map(([transfer, { id }]) => [id, transfer]));
    report({ store, bank, faults, runs, runOf });
    expect
      .soft(
        transfers.filter((each) => runIdsOf(each).length > 1),
        'transfers with two runs',
      )
      .toEqual([]);
    expect.soft([...runOf].flatMap(([transfer, run]) => untruths(bank, transfer, run, letters))).toEqual([]);
    expect.soft(bank.misusedKeys, 'keys that stood for two requests').toEqual([]);

    bank.isCalm = true;
    await eventually(async () => {
      await expectRest(bridge);
      const needy = await bridge.runs('?attention=true');
      const answers = [];
      for (const run of needy) {
        const [action, body] = remedyFor(bank, run, transferOf.get(run.id));
        answers.push([run, action, (await bridge.api('POST', `/api/runs/${run.id}/${action}`, { body })).text]);
      }
      expect(answers, 'runs that a person could not put right').toEqual([]);
      await expectRest(bridge);
    });
    const halfDone = transfers.filter((transfer) => !['made', 'undone'].includes(byTheBooks(bank, transfer)));
    expect.soft(halfDone, 'transfers that are half done after a person has seen to them').toEqual([]);
    const { debited, credited } = bank.balances();
    console.log(`After a person has seen to them: ${debited} debited, ${credited} credited.`);
    expect(debited).toBe(credited);
    expect(await Promise.all(live.map((instance) => instance.stop())), 'exit codes').toEqual(live.map(() => 0));
    for (const queue of [queues.keyed, queues.unkeyed]) expect(await rabbit.read(queue), 'messages left').toEqual([]);
  });
});

async function setUp(place) {
  const [bank, rabbit] = [await startMoodyBank(), await rabbitRig()];
  const queues = { keyed: await rabbit.queue(), unkeyed: await rabbit.queue(), dead: await rabbit.queue() };
  const definitions = Object.entries(workflowsFor(bank));
  const config = {
    ...place.config,
    workflows: scratchFolder(
      Object.fromEntries(definitions.map(([name, each]) => [`${name}.json`, JSON.stringify(each)])),
    ),
    brokers: { rabbit: rabbit.config },
    triggers: definitions.map(([workflow]) => ({
      broker: 'rabbit',
      from: queues[workflow],
      workflow,
      deadLetter: queues.dead,
    })),
  };
  return { bank, rabbit, queues, options: { ...place, config } };
}

async function expectRest(bridge) {
  const unended = [...(await bridge.runs('?state=queued')), ...(await bridge.runs('?state=running'))];
  expect(unended, 'runs that have not ended').toEqual([]);
}

function report({ store, bank, faults, runs, runOf }) {
  const table = Object.fromEntries(
    WAYS.map((way) => [way, { made: 0, undone: 0, 'person, keyed': 0, 'person, unkeyed': 0, requests: 0 }]),
  );
  for (const [{ way, workflow, requests }, { attention, state }] of runOf) {
    table[way][attention ? `person, ${workflow}` : state === 'completed' ? 'made' : 'undone']++;
    table[way].requests += requests;
  }
  const reached = new Set(bank.calls.map(({ json }) => json.name));
  const unsent = [...runOf]
    .filter(([{ name }]) => !reached.has(name))
    .map(([{ name }, { error }]) => `${name}: ${error?.code}`);
  const ofTransfers = new Set(runOf.values());
  const sent = {
    requests: bank.calls.length,
    booked: bank.entries.length,
    'in progress': bank.inProgressAnswers,
    ...bank.moods,
  };
  console.log(`${runOf.size} transfers on ${store}, SEED=${SEED}`, {
    faults,
    bank: sent,
    'never reached the bank': unsent,
    'unclear redeliveries': [...runs.values()].filter((run) => run.attention && !ofTransfers.has(run)).length,
  });
  console.table(table);
}
