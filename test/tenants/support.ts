import { expect } from 'vitest';
import { mockUpstream } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';

export const env = { BRIDGE_STORE_KEY: 'a-key-for-tests-0123456789abcdefghij' };

export const via = (id, url, more, method = 'GET') => ({
  id,
  type: 'http',
  target: { connection: 'crm', url, method },
  ...more,
});

export const onCrm = (server, token, more) => ({
  connections: { crm: { baseUrl: server.url, auth: { type: 'bearer', token } } },
  ...more,
});

/** A workflow whose tenant is the request's `customer`. */
export const byCustomer = (steps, more) => ({ tenant: '${context.customer}', steps, ...more });

/** Answers with the customer whose token it was sent, which it takes to be `NAME-token`. */
export const whoIs = ({ headers }) => ({ name: /(\w+)-token/.exec(headers.authorization)?.[1] ?? null });

export const sharedHost = (routes) => mockUpstream({ '*': whoIs, ...routes });

/** A bridge with the connection `crm`, which is per tenant. */
export async function bridgeFor({ config, data, crm, ...options } = {}) {
  const lines = [];
  const keep = (fields, message) => lines.push({ ...fields, message });
  const bridge = await startBridge({
    config: { ...config, connections: { crm: { perTenant: true, ...crm }, ...config?.connections } },
    dataFolder: data,
    env,
    log: { info: keep, warn: keep, error: keep },
    ...options,
  });
  return {
    ...bridge,
    lines,
    runs: async (query) => (await bridge.api('GET', `/api/runs?${query}`)).json.runs,
    async add(id, body = {}) {
      const reply = await bridge.api('PUT', `/api/tenants/${id}`, { body });
      expect(reply.status, reply.text).toBeLessThan(300);
      return reply;
    },
  };
}
