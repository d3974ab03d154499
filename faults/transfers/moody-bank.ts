import { setTimeout as sleep } from 'node:timers/promises';
import { entryStep, startBank } from '../../test/support/bank.ts';
import { reset, respond } from '../../test/support/mock-upstream.ts';
import { between, chance } from './chance.ts';

const TIMEOUT_MS = 1500;
const REFUSED = { debit: 0.05, credit: 0.15, refund: 0.05 };

/** A bank that sometimes refuses, outlasts the step's timeout, hangs up early or loses its reply, until `isCalm` is set. */
export async function startMoodyBank() {
  const bank = Object.assign(await startBank(), {
    isCalm: false,
    moods: { refused: 0, slow: 0, 'hung up': 0, 'reply lost': 0 },
    /** What the payer has lost and the payee has gained, by one transfer or by all. */
    balances(name = undefined) {
      const sum = (kind) =>
        bank.entries
          .filter((entry) => entry.kind === kind && (name === undefined || entry.name === name))
          .reduce((total, { amount }) => total + amount, 0);
      return { debited: sum('debit') - sum('refund'), credited: sum('credit') };
    },
  });
  const isIn = (mood, share, { kind, name }) => !bank.isCalm && chance(mood, kind, name) < share && ++bank.moods[mood];
  bank.before = async (entry, call) => {
    if (isIn('refused', REFUSED[entry.kind], entry)) return respond(402);
    const takes = (least, most) => sleep(between(least, most, entry.kind, entry.name));
    if (isIn('slow', 0.02, entry)) return takes(TIMEOUT_MS, 2 * TIMEOUT_MS);
    if (!isIn('hung up', 0.04, entry)) return takes(10, 200);
    // It books the entry all the same, and until then a retry gets 409.
    call.socket.destroy();
    return takes(200, 600);
  };
  bank.after = (entry, call) => (isIn('reply lost', 0.05, entry) ? reset(call) : undefined);
  return bank;
}

/** `keyed` has a key on every write. The credit of `unkeyed` has none, so a fault in it leaves the run to a person. */
export function workflowsFor(bank) {
  const input = { query: { run: '${run.id}' }, body: { name: '${context.name}', amount: '${context.amount}' } };
  const once = { input, timeout: `${TIMEOUT_MS}ms` };
  const retried = { ...once, retry: { attempts: 4 } };
  const debit = entryStep(bank, 'debit', { ...retried, compensate: entryStep(bank, 'refund', retried) });
  return {
    keyed: { steps: [debit, entryStep(bank, 'credit', retried)] },
    unkeyed: { steps: [debit, entryStep(bank, 'credit', { ...once, idempotencyKey: undefined })] },
  };
}
