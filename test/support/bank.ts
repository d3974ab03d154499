import { mockUpstream, respond } from './mock-upstream.ts';
import { latch } from './steps.ts';

/**
 * An upstream that keeps books, and honours idempotency keys. `/debit`, `/credit` and `/refund` each take
 * `{ name, amount }`. A repeat of a key gets 409 while the first request is in progress and the first reply after that,
 * or 422 if it is another request. A refusal books nothing, and leaves its key free.
 */
export async function startBank() {
  const keys = new Map();
  const holds = [];
  const bank = {
    /** What was booked, in order: `{ kind, name, amount, key }`. */
    entries: [],
    /** The keys that came with two different requests. */
    misusedKeys: [],
    inProgressAnswers: 0,
    /** Called before an entry is booked. It may wait, and any reply that it gives is a refusal. */
    before: (_entry, _call) => undefined,
    /** Called once an entry is booked. It may wait, and any reply that it gives replaces the bank's own. */
    after: (_entry, _call) => undefined,
    /** The kinds of the entries under one name. */
    booked: (name) => bank.entries.filter((entry) => entry.name === name).map(({ kind }) => kind),
    /** Refuses the entries that `test` picks, until the next call. */
    refuse(test = (_entry) => false) {
      bank.before = (entry) => (test(entry) ? respond(402) : undefined);
    },
    /** Books the next such entry, but keeps its reply back until `release`. `reached` resolves when it is booked. */
    hold(kind, name) {
      const [reached, released] = [latch(), latch()];
      holds.push({ kind, name, reached, released });
      return { reached: reached.opened, release: released.open };
    },
  };

  async function book(call) {
    const { name, amount } = call.json;
    const key = call.headers['idempotency-key'];
    const entry = { kind: call.path.slice(1), name, amount, key };
    const request = call.path + call.text;
    const earlier = key === undefined ? undefined : keys.get(key);
    if (earlier && earlier.request !== request) {
      bank.misusedKeys.push(key);
      return respond(422);
    }
    if (earlier && !earlier.reply) bank.inProgressAnswers++;
    if (earlier) return earlier.reply ?? respond(409);
    const record = { request, reply: undefined };
    keys.set(key, record);
    const refusal = await bank.before(entry, call);
    if (refusal) {
      keys.delete(key);
      return refusal;
    }
    record.reply = { id: bank.entries.push(entry) };
    const at = holds.findIndex((hold) => hold.kind === entry.kind && hold.name === name);
    const [hold] = at === -1 ? [] : holds.splice(at, 1);
    hold?.reached.open();
    await hold?.released.opened;
    return (await bank.after(entry, call)) ?? record.reply;
  }

  const { url, calls } = await mockUpstream({ '/debit': book, '/credit': book, '/refund': book });
  return Object.assign(bank, { url, calls });
}

/** A step that books one entry under a derived key. */
export const entryStep = (bank, id, more) => ({
  id,
  type: 'http',
  target: { url: `${bank.url}/${id}`, method: 'POST' },
  input: { body: { name: '${context.name}', amount: '${context.amount?}' } },
  idempotencyKey: true,
  ...more,
});

/** A debit and a credit. The debit is refunded if the credit fails. `debit` changes that step. */
export const transferSteps = (bank, debit) => [
  entryStep(bank, 'debit', { compensate: entryStep(bank, 'refund'), ...debit }),
  entryStep(bank, 'credit'),
];
