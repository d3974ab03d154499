import fc from 'fast-check';
import { expect, test } from 'vitest';
import { simulate } from './simulation.ts';
import { build, moment, shapes, sometimes } from './step-trees.ts';

function checkOrder(events, facts) {
  const ended = new Set();
  let hasFailed = false;
  for (const { kind, id, index, state } of events) {
    const step = facts.get(id);
    if (kind === 'cancel') hasFailed = true;
    if (!step) continue;
    if (kind === 'started') {
      expect(hasFailed, `${id} started after the run had failed`).toBe(false);
      if (step.needs) expect(ended, `${id} started before ${step.needs} ended`).toContain(`${step.needs}@${index}`);
    } else {
      ended.add(`${id}@${index}`);
      if (state === 'failed' && (!step.recovers || (step.type === 'failed' && !step.inCall))) hasFailed = true;
    }
  }
}

function checkWrites(writes) {
  const byName = new Map();
  for (const write of writes) byName.set(write.name, [...(byName.get(write.name) ?? []), write]);
  for (const [name, attempts] of byName) {
    if (attempts.length > 1) expect(attempts[0].key, `${name} was sent twice with no key`).toBeDefined();
    expect(new Set(attempts.map(({ key }) => key)).size).toBe(1);
    expect(
      attempts.map(({ outcome }) => outcome),
      'only a timeout may cut a write off',
    ).not.toContain('aborted by cancelled');
  }
  const keys = [...byName.values()].map(([{ key }]) => key).filter(Boolean);
  expect(new Set(keys).size, 'two writes share a key').toBe(keys.length);
  return byName;
}

function checkUndoing(byName, facts, { trace, failure }) {
  const reports = [...(trace.compensations ?? [])];
  const inDoubt = new Set();
  // A write whose connection was refused was never sent, but its catch entry may have written in its place.
  for (const name of new Set([...byName.keys(), ...trace.steps.map(({ id, index }) => `${id}@${index ?? ''}`)])) {
    const attempts = byName.get(name) ?? [];
    const [id] = name.split('@');
    const outcomes = attempts.map(({ outcome }) => outcome);
    // Only keyed writes are repeated here, and a 400 to a repeat shows that the earlier attempts were not made either.
    if (!['200', '400'].includes(outcomes.at(-1)) && outcomes.some((each) => each !== '503')) inDoubt.add(id);
    if (!facts.get(id)?.undoable) continue;
    const standIn = byName.get(name.replace(id, facts.get(id).standIn));
    const succeeded = (standIn ?? attempts).at(-1)?.outcome === '200';
    const undone = byName.get(`undo-${name}`)?.map(({ outcome }) => outcome) ?? [];
    if (!succeeded || (!failure && !facts.get(id).mayBeUndoneEarly))
      expect(undone, `${name} must not be undone`).toEqual([]);
    if (!succeeded || (!failure && undone.length === 0)) continue;
    const state = undone.length === 0 ? 'withheld' : undone[0] === '200' ? 'completed' : 'failed';
    const at = reports.findIndex((report) => report.step === id && report.state === state);
    expect(at, `${name} is not reported as ${state}`).not.toBe(-1);
    reports.splice(at, 1);
    expect(undone.length).toBeLessThanOrEqual(1);
  }
  expect(reports).toEqual([]);
  expect(new Set(trace.uncertain)).toEqual(inDoubt);
  const withheld = trace.compensations?.some(({ state }) => state === 'withheld');
  if (withheld) expect(inDoubt.size).toBeGreaterThan(0);
  if ([...inDoubt].some((id) => facts.has(id))) {
    const undoneLate = trace.compensations?.filter(
      ({ step, state }) => state !== 'withheld' && !facts.get(step).mayBeUndoneEarly,
    );
    expect(undoneLate ?? [], 'something was undone while a write was uncertain').toEqual([]);
  }
}

test('random step trees keep the rules for order, writes and cleaning up', { timeout: 300_000 }, async () => {
  const interruption = sometimes(fc.record({ how: fc.constantFrom('cancel', 'abandon'), at: moment }), 4);
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(shapes.step, { minLength: 1, maxLength: 4 }), interruption, async (top, interrupt) => {
      const { definitions, facts } = build(top);
      const result = await simulate(definitions, interrupt);
      expect(result.failure?.code).not.toBe('internal_error');
      checkOrder(result.events, facts);
      checkUndoing(checkWrites(result.events.filter((event) => event.isWrite)), facts, result);
      expect([result.openTimers, result.openSockets]).toEqual([0, 0]);
      for (const { state } of [
        result.trace,
        ...(result.trace.compensations ?? []).map((each) => ({ state: `undo ${each.state}` })),
      ])
        seen.add(state);
    }),
    { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 1000) },
  );
  expect([...seen].sort()).toEqual([
    'cancelled',
    'completed',
    'failed',
    'undo completed',
    'undo failed',
    'undo withheld',
  ]);
});
