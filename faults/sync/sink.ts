import { setTimeout as sleep } from 'node:timers/promises';
import { mockUpstream, reset, respond } from '../../test/support/mock-upstream.ts';
import { between, chance } from '../transfers/chance.ts';

/**
 * Books each request once under its key, for the tenant whose credential it has. Until `isCalm` is set, it sometimes
 * refuses, is unavailable, or books a request and loses the reply.
 */
export async function startSink() {
  const sink = {
    isCalm: false,
    books: [],
    misusedKeys: [],
    counts: { requests: 0, repeats: 0, refused: 0, unavailable: 0, 'reply lost': 0 },
  };
  const { books, counts } = sink;
  const booked = new Map();

  async function receive(call) {
    const number = counts.requests++;
    const isIn = (mood, share) => !sink.isCalm && chance(mood, number) < share && ++counts[mood];
    const { authorization, 'idempotency-key': key } = call.headers;
    const request = `${authorization} ${call.path} ${call.text}`;
    if (booked.has(key)) {
      counts.repeats++;
      if (booked.get(key) !== request) sink.misusedKeys.push(key);
      return {};
    }
    if (isIn('refused', 0.06)) return respond(422);
    if (isIn('unavailable', 0.04)) return respond(503);
    booked.set(key, request);
    books.push({ account: /(\w+)-sink-token/.exec(authorization)?.[1], path: call.path, ...call.json });
    // An instance that dies in this time has written without knowing it.
    await sleep(between(10, 200, 'booking', number));
    return isIn('reply lost', 0.05) ? reset(call) : {};
  }

  const { url } = await mockUpstream({ '/batches': receive, '/receipts': receive });
  return Object.assign(sink, { url });
}
