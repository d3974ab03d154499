import { expect } from 'vitest';
import { respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';

export const later = { headers: { prefer: 'respond-async' } };
export const sends = (body, more) => ({ input: { body }, ...more });

/** A bridge on a data folder. `restart` hands its runs over, and starts another with the same or other options. */
export async function lastingBridge(options = {}, dataFolder = scratchFolder()) {
  const bridge = await startBridge({ ...options, dataFolder });
  const get = async (id) => (await bridge.api('GET', `/api/runs/${id}`)).json;
  return {
    ...bridge,
    dataFolder,
    get,
    act: (id, action, body) => bridge.api('POST', `/api/runs/${id}/${action}`, { body }),
    reaches: (id, state) =>
      eventually(async () => {
        const run = await get(id);
        expect(run.state, JSON.stringify(run.error)).toBe(state);
        return run;
      }),
    async restart(next = options) {
      await bridge.close();
      return lastingBridge(next, dataFolder);
    },
  };
}

/** A route that honours keys, and lists under `made` the bodies of the writes that it made. */
export function ledgerRoute(refusal = () => undefined) {
  const answers = new Map();
  const route = (call) => {
    const key = call.headers['idempotency-key'];
    if (answers.has(key)) return answers.get(key);
    const status = refusal(call);
    if (status) return respond(status, {});
    const answer = { id: route.made.push(call.text && call.json) };
    if (key) answers.set(key, answer);
    return answer;
  };
  route.made = [];
  return route;
}
