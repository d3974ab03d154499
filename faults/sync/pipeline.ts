export const connections = { source: { perTenant: true }, sink: { perTenant: true } };

export const settingsOf = (tenant, source, sink) => ({
  connections: {
    source: {
      baseUrl: source.url,
      auth: {
        type: 'oauth2',
        tokenUrl: `${source.url}/token`,
        clientId: 'bridge',
        clientSecret: `${tenant}-client-secret`,
        clientAuth: 'body',
      },
    },
    sink: { baseUrl: sink.url, auth: { type: 'bearer', token: `${tenant}-sink-token` } },
  },
  values: { name: tenant },
  secrets: { seal: `${tenant}-seal` },
});

const write = (id, url, body) => ({
  id,
  type: 'http',
  target: { connection: 'sink', url, method: 'POST' },
  input: { body: { run: '${run.id}', ...body } },
  idempotencyKey: true,
  retry: { attempts: 2 },
});

/**
 * All tenants use the same cached URL, state key and signal key, at the same ticks. Each run ends with a receipt that
 * tells the sink whose values it was given.
 */
export const sync = {
  access: 'internal',
  schedule: { every: '2s', tenants: 'all' },
  oneAtATime: true,
  steps: [
    { id: 'profile', type: 'http', target: { connection: 'source', url: '/profile' }, cache: { ttl: '5s' } },
    { id: 'tell', type: 'signal', key: 'begun', value: { tenant: '${tenant.id}', run: '${run.id}' } },
    { id: 'since', type: 'state', action: 'get', key: 'cursor', default: '${tenant.id}:0' },
    {
      id: 'copy',
      type: 'http',
      target: { connection: 'source', url: '/changes' },
      input: { headers: { 'x-tenant': '${tenant.id}' } },
      paginate: {
        type: 'cursor',
        param: 'cursor',
        start: '${since}',
        items: '${response.body.items}',
        next: '${response.body.cursor}',
        while: '${response.body.more}',
      },
      perBatch: [
        write('save', '/batches', { changes: '${batch}' }),
        { id: 'reached', type: 'state', action: 'put', key: 'cursor', value: '${response.body.cursor}' },
      ],
    },
    { id: 'heard', type: 'await', key: 'begun', timeout: '1m' },
    write('receipt', '/receipts', {
      tick: '${run.scheduledAt}',
      given: {
        id: '${tenant.id}',
        value: '${tenant.values.name}',
        secret: '${tenant.secrets.seal}',
        'cached reply': '${profile.tenant}',
        state: '${since}',
        signal: '${heard.tenant}',
      },
    }),
  ],
};
