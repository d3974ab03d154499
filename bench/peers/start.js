import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SERVING_FLAGS } from '../../dist/cli/tune-engine.js';
import { ENRICH_PATH } from '../support/enrich.js';
import { startNginx } from '../support/nginx.js';
import { freePort, SERVER_CORE, startServer, tempFolder } from '../support/processes.js';

/** Every peer gets the V8 options that `serve` sets for itself. */
const NODE = [process.execPath, ...SERVING_FLAGS];

/** One of the hand-written servers in this folder. */
export async function startHandWritten(name, upstream, env, core) {
  const port = await freePort();
  return startServer([...NODE, join(import.meta.dirname, `${name}.js`), port, upstream.url], {
    port,
    env,
    core,
  });
}

export async function startNodeRed(upstream) {
  const node = (id, type, settings, ...next) => ({ id, type, z: 'flow', x: 0, y: 0, wires: [next], ...settings });
  const get = (id, path, ...next) =>
    node(id, 'http request', { method: 'GET', ret: 'obj', persist: true, url: upstream.url + path }, ...next);
  const part = (topic) =>
    node(
      `${topic}-part`,
      'function',
      { func: `msg.parts = { id: msg._msgid, type: 'object', key: '${topic}', count: 4 }; return msg;`, outputs: 1 },
      'join',
    );
  const names = ['customer', 'orders', 'loyalty', 'recommendations'];
  const flows = [
    { id: 'flow', type: 'tab' },
    node('in', 'http in', { url: '/enrich/:customerId', method: 'get' }, 'customer'),
    get('customer', '/customers/{{req.params.customerId}}', 'customer-part', 'orders', 'loyalty', 'recommendations'),
    get('orders', '/orders?customerId={{payload.id}}', 'orders-part'),
    get('loyalty', '/loyalty/{{payload.id}}', 'loyalty-part'),
    get('recommendations', '/recommendations?customerId={{payload.id}}', 'recommendations-part'),
    ...names.map(part),
    node('join', 'join', { mode: 'auto' }, 'order'),
    // The parts arrive in any order; every reply must be the same bytes.
    node(
      'order',
      'function',
      {
        func: `const { ${names} } = msg.payload; msg.payload = { ${names} }; delete msg.headers; return msg;`,
        outputs: 1,
      },
      'out',
    ),
    node('out', 'http response', {}),
  ];
  const folder = tempFolder();
  const port = await freePort();
  writeFileSync(join(folder, 'flows.json'), JSON.stringify(flows));
  const settings = {
    uiHost: '127.0.0.1',
    uiPort: port,
    flowFile: 'flows.json',
    httpAdminRoot: false,
    telemetry: { enabled: false },
  };
  writeFileSync(join(folder, 'settings.js'), `module.exports = ${JSON.stringify(settings)};`);
  const server = await startServer(
    [...NODE, join(import.meta.dirname, '../node_modules/node-red/red.js'), '--userDir', folder],
    { port },
  );
  // It listens before its flows have started.
  for (
    let tries = 0;
    tries < 100 && !(await fetch(server.url + ENRICH_PATH, { signal: AbortSignal.timeout(10_000) })).ok;
    tries++
  )
    await sleep(100);
  return server;
}

export function startNginxLua(upstream) {
  return startNginx({
    lua: true,
    core: SERVER_CORE,
    http: `upstream services { server 127.0.0.1:${upstream.port}; keepalive 256; keepalive_requests 100000000; }`,
    server: `
      location /up/ { internal; proxy_pass http://services/; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_read_timeout 4s; }
      location ~ ^/enrich/(.+)$ {
        content_by_lua_block {
          local json = require "cjson"
          local function decode(reply) assert(reply.status < 400); return json.decode(reply.body) end
          local customer = ngx.location.capture("/up/customers/" .. ngx.escape_uri(ngx.var[1]))
          local id = ngx.escape_uri(decode(customer).id)
          local orders, loyalty, recommendations = ngx.location.capture_multi({
            { "/up/orders?customerId=" .. id }, { "/up/loyalty/" .. id }, { "/up/recommendations?customerId=" .. id } })
          -- Like the bridge, it parses each part and then sends its bytes; Lua would write keys in any order.
          decode(orders); decode(loyalty); decode(recommendations)
          ngx.print('{"customer":', customer.body, ',"orders":', orders.body, ',"loyalty":', loyalty.body,
            ',"recommendations":', recommendations.body, '}')
        }
      }`,
  });
}
