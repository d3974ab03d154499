import { untilCancelled } from '../../src/base/cancellation.ts';
import { Failure } from '../../src/failure/failure.ts';

const LEAVES_DOUBT = ['500', '504', 'reset', 'hang'];

/**
 * An upstream with books. It honours idempotency keys, gives other data on every read, and has made every other write
 * that it answers with a doubtful outcome. Each request says in its query how its attempts are to go.
 */
export function simulatedBank(clock) {
  const attempts = new Map();
  const byKey = new Map();
  let serial = 0;
  const bank = {
    /** How often each write was made, by `step@pass`. A compensation is `undo-step@pass`. */
    made: new Map(),
    /** Keys that came with two different requests. */
    misusedKeys: [],
    /** A write timed out in flight. */
    hasCutOff: false,
    isMended: false,
    count: (name) => bank.made.get(name) ?? 0,
    stands: (name) => bank.count(name) - bank.count(`undo-${name}`),
    send,
  };

  function handle(request, name, planned) {
    const key = request.headers['idempotency-key'];
    const asked = `${request.path} ${request.body}`;
    const known = byKey.get(key);
    if (known && known.asked !== asked) bank.misusedKeys.push(name);
    // A bank that has made a write never refuses its repeat.
    if (known?.answer) return { outcome: planned === '400' ? '200' : planned, answer: known.answer };
    const isMade = planned === '200' || (LEAVES_DOUBT.includes(planned) && serial % 2 === 0);
    const answer = { serial: serial++ };
    if (isMade && !request.isRead) bank.made.set(name, bank.count(name) + 1);
    if (key && !request.isRead) byKey.set(key, { asked, answer: isMade ? answer : undefined });
    return { outcome: planned, answer };
  }

  async function send(request, cancellation) {
    const unsent = (reason) => Promise.reject(reason.with({ harmless: true }));
    if (request.gate && !cancellation.reason)
      await untilCancelled(request.gate.pass(), request.whileQueued ?? cancellation).catch(unsent);
    if (cancellation.reason) await unsent(cancellation.reason);
    const { pathname, searchParams } = new URL(request.origin + request.path);
    const name = pathname.slice(1);
    const plan = (searchParams.get('outcomes') ?? '200').split(',');
    attempts.set(name, (attempts.get(name) ?? -1) + 1);
    const planned = bank.isMended ? '200' : plan[attempts.get(name) % plan.length];
    if (planned === 'refused') throw new Failure('upstream_unreachable', 'Refused.', { harmless: true });
    const { outcome, answer } = handle(request, name, planned);
    const body = name === 'pages' ? (searchParams.get('page') > 3 ? [] : [answer]) : answer;
    return new Promise((resolve, reject) => {
      const headers = { 'content-type': 'application/json', ...(outcome === '503' && { 'retry-after': '0.005' }) };
      const reply = () => {
        unsubscribe();
        if (outcome === 'reset') reject(new Failure('upstream_connection_lost', 'Reset.'));
        else resolve({ status: Number(outcome), headers, body: Buffer.from(JSON.stringify(body)) });
      };
      const stopTimer = outcome === 'hang' ? () => {} : clock.after(Number(searchParams.get('delay')), reply);
      const unsubscribe = cancellation.subscribe((reason) => {
        stopTimer();
        bank.hasCutOff ||= !request.isRead && reason.code === 'timeout';
        reject(reason.with({ harmless: false }));
      });
    });
  }

  return bank;
}
