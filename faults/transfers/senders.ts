import { setTimeout as sleep } from 'node:timers/promises';
import { between, chance, oneOf } from './chance.ts';

const TICK_MS = 50;
const CALLER_PATIENCE_MS = 5000;
const ASK_AGAIN = ['unavailable', 'overloaded', 'run_continues'];

export const WAYS = ['caller', 'background', 'message', 'message with no id'];

/** Asks for a transfer at each tick, in each of the ways in turn. `stop` resolves once every caller has its answer. */
export function startSending(live, rabbit, queues) {
  const transfers = [];
  const sending = [];
  let isOver = false;

  /** As a careful client does: asks again under the same key, on any instance, until the answer is final. */
  async function call(transfer) {
    const { name, amount, way, workflow } = transfer;
    const headers = { 'idempotency-key': name, ...(way === 'background' && { prefer: 'respond-async' }) };
    while (!transfer.reply && !isOver) {
      const instance = oneOf(live, name, ++transfer.requests);
      const signal = AbortSignal.timeout(CALLER_PATIENCE_MS);
      const reply = await instance.execute(workflow, { name, amount }, { headers, signal }).catch(() => undefined);
      if (reply && !ASK_AGAIN.includes(reply.json?.code)) transfer.reply = reply;
      else await sleep(500);
    }
  }

  function publish({ name, amount, way, workflow }) {
    const messageId = way === 'message' ? name : undefined;
    return rabbit.send(queues[workflow], [{ body: JSON.stringify({ name, amount }), messageId }]);
  }

  const timer = setInterval(() => {
    const name = `t${transfers.length}`;
    const way = WAYS[transfers.length % WAYS.length];
    const workflow = chance('workflow', name) < 0.2 ? 'unkeyed' : 'keyed';
    const transfer = { name, way, workflow, amount: Math.ceil(between(0, 1000, 'amount', name)) || 1, requests: 0 };
    transfers.push(transfer);
    sending.push(way.startsWith('message') ? publish(transfer) : call(transfer));
  }, TICK_MS).unref();

  async function stop(patience) {
    clearInterval(timer);
    await Promise.race([Promise.all(sending), sleep(patience, undefined, { ref: false })]);
    isOver = true;
  }

  return { transfers, stop };
}
