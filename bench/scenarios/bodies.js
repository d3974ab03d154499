// Enrich with larger replies, with a reply that must be written anew, and over TLS.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startHandWritten } from '../peers/start.js';
import { enrichData, enrichWorkflow, loadEnrich, startEnrichBridge, startEnrichUpstream } from '../support/enrich.js';
import { needs, stopAll, tempFolder } from '../support/processes.js';
import { interleaved } from '../support/stats.js';

function selfSigned() {
  needs('openssl', 'openssl');
  const cwd = tempFolder();
  const subject = ['-subj', '/CN=127.0.0.1', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key.pem'];
  execFileSync('openssl', ['req', '-x509', ...newKey, ...subject, '-out', 'cert.pem'], { cwd, stdio: 'ignore' });
  return {
    file: join(cwd, 'cert.pem'),
    cert: readFileSync(join(cwd, 'cert.pem')),
    key: readFileSync(join(cwd, 'key.pem')),
  };
}

/** The same reply, but every part is a new object, so that no upstream's bytes can be reused. */
function reshaping(url) {
  const copy = (name) => `\${merge(${name}, {})}`;
  const copies = (name) => `\${${name}.map(each, each)}`;
  const body = {
    customer: copy('customer'),
    orders: copies('orders'),
    loyalty: copy('loyalty'),
    recommendations: copies('recommendations'),
  };
  return { ...enrichWorkflow(url), response: { body } };
}

async function compare(name, { orders, tls, workflow = enrichWorkflow, connections, atLeast }) {
  const data = enrichData(orders);
  const upstream = await startEnrichUpstream({ data, tls });
  const env = tls && { NODE_EXTRA_CA_CERTS: tls.file };
  const servers = [
    await startEnrichBridge(upstream, { env, workflows: { enrich: workflow(upstream.url) } }),
    await startHandWritten('floor', upstream, env),
  ];
  const [loadBridge, loadFloor] = servers.map((server) => () => loadEnrich(server, { data, connections, seconds: 4 }));
  const { bridge, floor } = await interleaved({ bridge: loadBridge, floor: loadFloor });
  await stopAll();
  return [
    { measure: `${name}: the bridge`, value: bridge.rate, unit: 'req/s' },
    { measure: `${name}: against the floor`, value: bridge.rate / floor.rate, unit: '×', atLeast },
  ];
}

export default async function () {
  return [
    ...(await compare('Every part rebuilt', { workflow: reshaping, atLeast: 1 })),
    ...(await compare('100 KB', { orders: 740 })),
    ...(await compare('1 MB', { orders: 7400, connections: 16 })),
    ...(await compare('TLS upstreams', { tls: selfSigned(), atLeast: 1 })),
  ];
}
