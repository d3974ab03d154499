import { join } from 'node:path';
import { expect } from 'vitest';
import { serveProcess } from '../support/cli.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually, restClient, startBridge } from '../support/server.ts';
import { hurryLapse, leasesIn } from './leases.ts';

export const keyOf = (name, role) => ({ name, role, key: `${name}-key-0123456789abcdef0123456789` });

export const post = (id, url, more) => ({ id, type: 'http', target: { url, method: 'POST' }, ...more });

/** Options for `execute`. */
export const keyed = (key) => ({ headers: { 'idempotency-key': key } });

/** Holds an upstream's reply until `open(reply)`. */
export function gate() {
  const result = {};
  result.opened = new Promise((open) => Object.assign(result, { open }));
  return result;
}

function backgroundClient(url) {
  const client = restClient(url);
  return {
    ...client,
    async accept(name, body = {}, key = undefined) {
      const headers = { prefer: 'respond-async', 'content-type': 'application/json' };
      const reply = await client.execute(name, body, { key, headers });
      expect(reply.status, reply.text).toBe(202);
      return reply.json.runId;
    },
    runs: async (query = '') => (await client.api('GET', `/api/runs${query}`)).json.runs,
    becomes: (id, state, key = undefined) =>
      eventually(async () => {
        const { json } = await client.api('GET', `/api/runs/${id}`, { key });
        expect(json).toMatchObject({ state });
        return json;
      }),
  };
}

/** For `describe.each`. What `place` gives goes to `serve` or `inProcess`, as often as the store is to be opened. */
export const places = [
  { store: 'a data folder', place: async () => ({ data: scratchFolder(), config: {} }) },
  ...(hasPostgres ? [{ store: 'PostgreSQL', place: async () => ({ config: { store: await scratchStore() } }) }] : []),
];

export async function inProcess({ config, data } = {}) {
  const lines = [];
  const keep = (fields, message) => lines.push(`${JSON.stringify(fields)} ${message}`);
  const log = { info: keep, warn: keep, error: keep };
  const { url, close, service } = await startBridge({ config, dataFolder: data, log });
  return { ...backgroundClient(url), close, service, log: () => lines.join('\n') };
}

/** A bridge in a process of its own, which `stop` sends a signal. `crash` kills it, and skips the wait for its lease. */
export async function serve({ config = {}, data = scratchFolder() } = {}) {
  const file = join(scratchFolder({ 'bridge.yaml': JSON.stringify(config) }), 'bridge.yaml');
  const others = config.store && (await leasesIn(config.store));
  const { url, stop, pid, output } = await serveProcess(['--config', file, '--data', data]);
  const own = others && (await leasesIn(config.store)).filter((id) => !others.includes(id));
  async function crash() {
    await stop('SIGKILL');
    if (own?.length === 1) hurryLapse(config.store, own[0]);
  }
  return { ...backgroundClient(url), stop, crash, pid, log: output };
}
