import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unsettledOf } from '../../src/engine/journal/ledger.ts';
import { compileAll, storedRun } from './journalled-simulation.ts';
import { build, shapes } from './step-trees.ts';

const trees = fc.array(shapes.step, { minLength: 1, maxLength: 4 });
const nameOf = ({ step, pass }) => `${step}@${pass ?? ''}`;

/** Each write is made once, or undone, or reported; and no key stands for two requests. */
function checkBooks(run, result, facts) {
  try {
    compareBooks(run, result, facts);
  } catch (error) {
    const journal = Array.from(run.rows.values(), ({ position, data }) => `${position} ${String(data).split('\n')[0]}`);
    error.message += `\nThe run was ${result.trace.state}: ${result.trace.error?.detail}\n${journal.join('\n')}`;
    throw error;
  }
}

function compareBooks({ bank, ledger }, { trace, unsettled = [], openTimers }, facts) {
  expect(trace.error?.code).not.toBe('internal_error');
  expect([bank.misusedKeys, openTimers]).toEqual([[], 0]);
  const inDoubt = unsettled.map(nameOf);
  const standing = new Set();
  for (const name of bank.made.keys()) {
    const [id] = name.split('@');
    if (name.startsWith('undo-')) continue;
    expect([0, 1], `${name} is made ${bank.count(name)} times, and stands ${bank.stands(name)}`).toContain(
      bank.stands(name),
    );
    if (bank.stands(name) === 0) continue;
    standing.add(id);
    const isReported = inDoubt.includes(name) || trace.written?.includes(id);
    expect(isReported, `${name} stands, and is not reported`).toBe(true);
    // A step whose write was settled late may since have been caught or passed over, and is checked through `written`.
    const mustBeUndone = trace.state !== 'completed' && facts.get(id).undoable && !trace.attention;
    expect(mustBeUndone && trace.error?.step !== undefined, `${name} stands in a run that failed`).toBeFalsy();
  }
  // A stand-in from a catch entry is undone by the compensation of the step that it stood in for.
  for (const id of trace.written ?? []) {
    const mayBeUndone = inDoubt.some((name) => name.startsWith('undo-'));
    expect(standing.has(id) || mayBeUndone, `${id} is reported as written, and does not stand`).toBe(true);
  }
  expect(trace.attention ?? false).toBe(
    trace.state === 'interrupted' ||
      inDoubt.length > 0 ||
      (trace.compensations ?? []).some(({ state }) => state !== 'completed'),
  );
  if (trace.state !== 'completed')
    expect(ledger().uncertain.map(({ intent }) => nameOf(unsettledOf(intent)))).toEqual(inDoubt);
}

/** A person looks each uncertain write up at the bank, and says what is there. */
async function settleAll(run, first, facts) {
  let result = first;
  for (let round = 0; result.trace.state !== 'completed' && result.unsettled; round++) {
    expect(round, 'settling does not come to an end').toBeLessThan(40);
    for (const _ of result.unsettled) {
      run.revise((reviser) => {
        const [write] = reviser.ledger.uncertain;
        const name = nameOf(unsettledOf(write.intent));
        const happened = write.isCompensation ? run.bank.stands(name.slice(5)) === 0 : run.bank.stands(name) > 0;
        return reviser.settle(write, happened ? { happened, output: { settled: true } } : { happened });
      });
    }
    result = await run.takeUp();
    checkBooks(run, result, facts);
  }
  return result;
}

/** A `catch` entry that writes in a step's place is undone by that step's compensation, which the bank cannot know. */
const withoutStandIns = (shape) => ({
  ...shape,
  handler: shape.undo ? undefined : shape.handler,
  children: shape.children?.map(withoutStandIns),
});

function prepare(top, longWaits = false) {
  const { definitions, facts } = build(top.map(withoutStandIns), { withData: true, longWaits });
  return { workflows: compileAll(definitions), facts };
}

test('a run that is cut off at any place in its journal keeps the books right', { timeout: 600_000 }, async () => {
  const seen = new Set();
  const cut = fc.constantFrom('before', 'after', 'after', 'handOver');
  await fc.assert(
    fc.asyncProperty(trees, cut, fc.boolean(), async (top, how, entryByEntry) => {
      const { workflows, facts } = prepare(top);
      const { commits } = await storedRun(workflows).takeUp({ entryByEntry });
      for (let at = 1; at <= Math.min(commits, 40); at++) {
        const run = storedRun(workflows);
        let result = await run.takeUp({ how, at, entryByEntry });
        // The next instance may not last either.
        if (result.stop === 'crashed' || result.stop === 'paused')
          result = await run.takeUp({ how, at: 2 + (at % 4), entryByEntry });
        if (result.stop === 'crashed' || result.stop === 'paused') result = await run.takeUp();
        checkBooks(run, result, facts);
        if (result.trace.state === 'interrupted') {
          expect(how !== 'handOver' || run.bank.hasCutOff, 'a hand-over waits for writes in flight').toBe(true);
          expect(result.trace.error.detail).toMatch(/may not be sent twice/);
        }
        seen.add(result.trace.state);
        seen.add(`then ${(await settleAll(run, result, facts)).trace.state}`);
      }
    }),
    { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? 60), endOnFailure: !process.env.SHRINK },
  );
  expect([...seen]).toEqual(
    expect.arrayContaining(['completed', 'failed', 'interrupted', 'then completed', 'then failed']),
  );
});

test('reruns and undoing keep the books right, whatever came before', { timeout: 600_000 }, async () => {
  const seen = new Set();
  const mishap = fc.record({
    how: fc.constantFrom('before', 'after', 'handOver', 'cancel'),
    at: fc.integer({ min: 1, max: 12 }),
  });
  const action = fc.record({
    what: fc.constantFrom('rerun', 'rerun', 'undo'),
    mends: fc.boolean(),
    settles: fc.boolean(),
    mishap,
  });
  await fc.assert(
    fc.asyncProperty(trees, mishap, fc.array(action, { minLength: 1, maxLength: 4 }), async (top, first, actions) => {
      const { workflows, facts } = prepare(top);
      const run = storedRun(workflows);
      const runThrough = async (trouble) => {
        const cutOff = await run.takeUp(trouble);
        const result = cutOff.stop === 'crashed' || cutOff.stop === 'paused' ? await run.takeUp() : cutOff;
        checkBooks(run, result, facts);
        return result;
      };
      let result = await runThrough(first);
      for (const { what, mends, settles, mishap: trouble } of actions) {
        const mayRepeatAll = run
          .ledger()
          .uncertain.every(({ intent, isCompensation }) => intent.repeat === 'always' && !isCompensation);
        if (settles || what === 'undo' || !mayRepeatAll) result = await settleAll(run, result, facts);
        const { state, compensations } = result.trace;
        const mayRerun = state !== 'cancelled' && !compensations?.some((report) => report.state === 'failed');
        if (state === 'completed') break;
        run.bank.isMended = mends;
        const done = what === 'rerun' && mayRerun ? 'rerun' : 'undo';
        if (done === 'undo' && result.unsettled) break;
        run.revise((reviser) => reviser[done]());
        result = await runThrough(trouble);
        seen.add(`${done} ${result.trace.state}`);
        if (done === 'undo' && result.trace.state !== 'interrupted') expect(result.trace.state).toBe('cancelled');
      }
    }),
    {
      seed: Number(process.env.SEED ?? 5),
      numRuns: Number(process.env.RUNS ?? 60) * 10,
      endOnFailure: !process.env.SHRINK,
    },
  );
  expect([...seen]).toEqual(
    expect.arrayContaining(['rerun completed', 'rerun failed', 'rerun interrupted', 'undo cancelled']),
  );
});

test('putting a run away changes nothing that it does, and a crash around it keeps the books right', {
  timeout: 600_000,
}, async () => {
  const seen = new Set();
  const moreWaits = (shape) => ({
    ...shape,
    ...(shape.type === 'read' && { type: 'wait' }),
    children: shape.children?.map(moreWaits),
  });
  const crash = fc.record({ how: fc.constantFrom('before', 'after', 'handOver'), at: fc.integer({ min: 1, max: 4 }) });
  await fc.assert(
    fc.asyncProperty(trees, fc.array(fc.option(crash), { maxLength: 4 }), async (top, crashes) => {
      const { workflows, facts } = prepare(top.map(moreWaits), true);
      async function runThrough(putsAway, troubles = []) {
        const run = storedRun(workflows);
        for (let turn = 0; ; turn++) {
          expect(turn, 'it is woken again and again').toBeLessThan(200);
          const result = await run.takeUp({ ...troubles[turn], putsAway });
          if (result.isPutAway) seen.add('put away');
          if (result.stop === 'crashed' || result.stop === 'paused') continue;
          checkBooks(run, result, facts);
          const { state, error } = result.trace;
          if (turn > 0) seen.add(`woken and ${state}`);
          const made = [...run.bank.made.keys()].sort().map((name) => [name, run.bank.count(name)]);
          return { state, code: error?.code, made, seconds: run.time.clock.now() / 1000 };
        }
      }
      const inMemory = await runThrough(false);
      expect(await runThrough(true)).toEqual({ ...inMemory, seconds: expect.closeTo(inMemory.seconds, 0) });
      await runThrough(true, crashes);
    }),
    {
      seed: Number(process.env.SEED ?? 5),
      numRuns: Number(process.env.RUNS ?? 60) * 5,
      endOnFailure: !process.env.SHRINK,
    },
  );
  expect([...seen]).toEqual(expect.arrayContaining(['put away', 'woken and completed', 'woken and failed']));
});
