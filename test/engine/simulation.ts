import { limitsSchema } from '../../src/engine/limits.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { RootRun } from '../../src/engine/run/root-run.ts';
import { Failure } from '../../src/failure/failure.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { virtualTime } from './virtual-time.ts';

const limits = limitsSchema.parse({});
const compiler = createCompiler({ connections: [], brokers: [], secrets: [] }, limits);

/**
 * Runs `definitions.main` on virtual time, and gives all that happened in order. Each request says in its query how it
 * is to go: `delay`, and an outcome for each attempt. `interruption` cancels the run, or hangs up on it, at some moment.
 */
export async function simulate(definitions, interruption) {
  const events = [];
  const sockets = new Set();
  const { clock, timers, until } = virtualTime();

  const send = (request, cancellation) =>
    new Promise((resolve, reject) => {
      if (cancellation.reason) return reject(cancellation.reason.with({ harmless: true }));
      const { pathname, searchParams } = new URL(request.origin + request.path);
      const name = pathname.slice(1);
      const outcomes = searchParams.get('outcomes').split(',');
      const attempt = events.filter((event) => event.kind === 'sent' && event.name === name).length;
      const outcome = outcomes[attempt % outcomes.length];
      if (outcome === 'refused') return reject(new Failure('upstream_unreachable', 'Refused.', { harmless: true }));
      const sent = {
        kind: 'sent',
        name,
        isWrite: !request.isRead,
        key: request.headers['idempotency-key'],
        outcome: 'open',
      };
      events.push(sent);
      sockets.add(sent);
      const end = (result, settle) => {
        sent.outcome = result;
        sockets.delete(sent);
        stopTimer();
        unsubscribe();
        settle();
      };
      const answer = () => {
        if (outcome === 'reset') end(outcome, () => reject(new Failure('upstream_connection_lost', 'Reset.')));
        else
          end(outcome, () =>
            resolve({
              status: Number(outcome),
              headers: { 'content-type': 'application/json', ...(outcome === '503' && { 'retry-after': '0.005' }) },
              body: Buffer.from('{}'),
            }),
          );
      };
      const stopTimer = outcome === 'hang' ? () => {} : clock.after(Number(searchParams.get('delay')), answer);
      const unsubscribe = cancellation.subscribe((reason) => end(`aborted by ${reason.code}`, () => reject(reason)));
    });

  const find = (name) => {
    const { plan, findings } = compiler.compile(JSON.stringify(definitions[name]));
    if (!plan) throw new Error(JSON.stringify(findings));
    return { name, version: 1, plan };
  };
  const observer = {
    stepStarted: ({ id, index }) => events.push({ kind: 'started', id, index }),
    stepEnded: ({ id, index, state }) => events.push({ kind: 'ended', id, index, state }),
  };
  const ports = { clock, upstream: { send }, workflows: { find } };
  const run = new RootRun(
    find('main'),
    jsonRequest({}),
    { caller: { name: null, claims: {} }, observer },
    { ports, limits, secrets: {} },
  );
  const interrupt = () => {
    events.push({ kind: interruption.how });
    run[interruption.how]();
  };
  const stopInterruption = interruption ? clock.after(interruption.at, interrupt) : () => {};

  const result = await until(run.result);
  stopInterruption();
  return { ...result, events, openTimers: timers.size, openSockets: sockets.size };
}
