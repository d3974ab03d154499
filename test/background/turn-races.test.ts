import { expect, onTestFinished, test } from 'vitest';
import { Lifetime } from '../../src/base/lifetime.ts';
import { silentLog } from '../../src/base/log.ts';
import { parseConfig } from '../../src/config/load.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { turnKey } from '../../src/engine/run/one-at-a-time.ts';
import { RunTurns } from '../../src/runs/run-turns.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { openStore } from '../../src/store/open-store.ts';
import { eventually } from '../support/server.ts';
import { latch, transform } from '../support/steps.ts';

/** The run `first` has the turn, and `second` waits for it. */
async function lineOfTwo() {
  const config = parseConfig({});
  const store = await openStore({ config, log: silentLog });
  onTestFinished(() => store.close());
  const compiler = createCompiler({ connections: [], brokers: [], secrets: [] }, config.limits);
  const { plan } = compiler.compile(JSON.stringify({ oneAtATime: true, steps: [transform('a', 1)] }));
  const workflow = { name: 'w', version: 1, plan };
  const key = turnKey(workflow, { read: () => undefined }, undefined);
  const run = { workflow: 'w', version: 1, caller: null, owner: '', lane: '', background: true };
  const first = store.runs.begin({ ...run, id: 'first' }, '{}');
  await first.commit({ add: [], drop: [] });
  const endFirst = () =>
    first.finish({ state: 'completed', ending: { durationMs: 0 }, attention: false, wrote: false, result: '{}' });
  await store.runs.add({ ...run, id: 'second' }, '{}', 9);
  await store.turns.join(key, 'first');

  const turns = new RunTurns(store.turns, config, {});
  const second = { isPending: false, hasTurn: false };
  const waiting = latch();
  function onPending() {
    second.isPending = true;
    waiting.open();
    return () => Object.assign(second, { isPending: false });
  }
  void turns.take({ runId: 'second', key, cancellation: new Lifetime(), onPending }).then(() => {
    second.hasTurn = true;
  });
  await waiting.opened;
  return { store, turns, workflow, second, endFirst };
}

test('a run cannot be put away while it takes its turn, since nothing would wake it', async () => {
  const { store, second, endFirst } = await lineOfTwo();
  const join = store.turns.join.bind(store.turns);
  const pendingAtLooks = [];
  store.turns.join = (...place) => {
    pendingAtLooks.push(second.isPending);
    return join(...place);
  };
  await endFirst();
  await store.turns.passOn('first');
  await eventually(() => expect(second.hasTurn).toBe(true));
  expect(pendingAtLooks).toEqual([false]);
});

test('a run that already waits hears of a turn that its late reservation passes to it', async () => {
  const { turns, workflow, second, endFirst } = await lineOfTwo();
  await endFirst();
  await turns.reserve('second', workflow, { request: jsonRequest({}), caller: { name: null, claims: {} } });
  await eventually(() => expect(second.hasTurn).toBe(true));
});
