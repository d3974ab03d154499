import { sleep } from '../../src/base/cancellation.ts';
import { Journal } from '../../src/engine/journal/journal.ts';
import { Reviser } from '../../src/engine/journal/reviser.ts';
import { SecretMask } from '../../src/engine/journal/secret-mask.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { RootRun } from '../../src/engine/run/root-run.ts';
import { defineStep, field } from '../../src/index.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { simulatedBank } from './simulated-bank.ts';
import { virtualTime } from './virtual-time.ts';

const limits = limitsSchema.parse({});
const mask = new SecretMask({});

/** A plugin's step that waits for something of its own before it runs its children. */
const wrapper = defineStep({
  type: 'wrapper',
  summary: 'Runs its children.',
  fields: { children: field.steps('sequence') },
  compile: ({ children }) => ({
    async run(step) {
      await new Promise((resolve) => setImmediate(resolve));
      return { last: await step.runSequence(children), random: Math.random() };
    },
  }),
});
const compiler = createCompiler({ connections: [], brokers: [], secrets: [] }, limits, [wrapper]);

export function compileAll(definitions) {
  return new Map(
    Object.entries(definitions).map(([name, definition]) => {
      const { plan, findings } = compiler.compile(JSON.stringify(definition));
      if (!plan) throw new Error(JSON.stringify(findings));
      return [name, { name, version: 1, plan }];
    }),
  );
}

/** One stored run of `workflows.main` on virtual time, and the instances that take it up one after another. */
export function storedRun(workflows) {
  const time = virtualTime();
  const { clock } = time;
  const bank = simulatedBank(clock);
  const signals = simulatedSignals(clock);
  const rows = new Map();
  let revision = 0;
  const apply = ({ add, drop }) => {
    for (const position of drop) rows.delete(position);
    for (const row of add) rows.set(row.position, row);
  };
  const stored = () => [...rows.values()].sort((a, b) => a.position - b.position);

  /**
   * Runs it until it ends, and gives its result. At its `at`th commit, the instance crashes (`before` or `after` the
   * commit is stored), is told to `handOver`, or to `cancel` the run. With `entryByEntry`, each entry is a commit.
   * With `putsAway`, it also ends when the run is put away, and time passes until that run is due.
   */
  async function takeUp({ how, at, entryByEntry, putsAway = false } = {}) {
    let commits = 0;
    let crash: (result: unknown) => void;
    let isDead = false;
    const crashed = new Promise((resolve) => {
      crash = resolve;
    });
    const land = (change, number, resolve) => {
      if (isDead) return;
      const isDue = number === at;
      if (!isDue || how !== 'before') apply(change);
      if (isDue && how === 'handOver') journal.pause();
      if (isDue && how === 'cancel') run.cancel();
      isDead = isDue && (how === 'before' || how === 'after');
      if (isDead) crash({ stop: 'crashed' });
      else resolve();
    };
    const pending = new Set();
    const commit = (change) => {
      const number = ++commits;
      const done = new Promise((resolve) => clock.after(1, () => land(change, number, resolve)));
      pending.add(done);
      return done;
    };
    const store = { takeJournal: stored, holdsLease: true, isStalled: false, mayBeStored: true, commit };
    const journal = new Journal(store, { clock, mask, resumeWithin: 3_600_000 });
    journal.mayPutAway = () => putsAway;
    if (entryByEntry) commitEachEntry(journal);
    const send = (...call) => (isDead ? new Promise(() => {}) : bank.send(...call));
    const find = (name) => workflows.get(name);
    const ports = { clock, signals, upstream: { send }, workflows: { find, findBegun: async (name) => find(name) } };
    const options = { id: 'run', caller: { name: null, claims: {} }, journal };
    const run = new RootRun(find('main'), jsonRequest({}), options, { ports, limits, secrets: {} });
    const ended = run.result.then(async (result) => {
      const rest = journal.close();
      await Promise.all(pending);
      apply(rest());
      return result;
    });
    const result = await time.until(
      Promise.race([ended, crashed]),
      () => !isDead && journal.replaying && !journal.stop,
    );
    const openTimers = isDead ? 0 : time.timers.size;
    if (isDead) time.timers.clear();
    const due = isDead ? undefined : journal.stop?.due;
    // Otherwise no instance has it for a while, which must count towards no timeout.
    time.skip(due === undefined ? 5000 : Math.max(0, Math.min(due, signals.next()) - clock.now()));
    return { ...result, commits, openTimers, isPutAway: due !== undefined };
  }

  /** Does what a person does. `revise` takes a Reviser, and gives what it gives. */
  const revise = (edit) => apply(edit(new Reviser(stored(), ++revision, clock.now(), mask)).change);
  const ledger = () => new Reviser(stored(), 0, clock.now(), mask).ledger;
  return { bank, rows, takeUp, revise, ledger, time };
}

/** A key ends in the time after which its signal comes, counted from when a step first waits for it. */
function simulatedSignals(clock) {
  const arrivals = new Map();
  return {
    next: () => Math.min(...[...arrivals.values()].filter((at) => at > clock.now())),
    async forgo() {},
    async receive({ key, cancellation, onPending }) {
      if (!arrivals.has(key)) arrivals.set(key, clock.now() + Number(key.split(' ')[1]));
      const left = arrivals.get(key) - clock.now();
      if (left > 0) onPending();
      if (left > 0) await sleep(left, clock, cancellation);
      return key;
    },
  };
}

function commitEachEntry(journal) {
  const add = journal.writer.add.bind(journal.writer);
  journal.writer.add = (draft) => {
    const entry = add(draft);
    if (!journal.replaying) void journal.writer.commit();
    return entry;
  };
}
