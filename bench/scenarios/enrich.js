import { startHandWritten, startNginxLua, startNodeRed } from '../peers/start.js';
import { loadEnrich, startEnrichBridge, startEnrichUpstream } from '../support/enrich.js';
import { memoryMb } from '../support/processes.js';
import { interleaved } from '../support/stats.js';

const BRIDGE = 'API Bridge';
const FLOOR = 'Fastify + Pool.dispatch (the floor)';

export default async function () {
  const upstream = await startEnrichUpstream();
  const servers = {
    [BRIDGE]: await startEnrichBridge(upstream),
    [FLOOR]: await startHandWritten('floor', upstream),
    'Fastify + undici.request': await startHandWritten('undici-request', upstream),
    'Express + axios': await startHandWritten('express-axios', upstream),
    'Node-RED': await startNodeRed(upstream),
    'nginx + Lua': await startNginxLua(upstream),
  };
  const measure = (server) => async () => ({
    ...(await loadEnrich(server)),
    memory: memoryMb(server.pid, { peak: true }),
  });
  const results = await interleaved(
    Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, measure(server)])),
  );
  const { [BRIDGE]: bridge, [FLOOR]: floor } = results;
  return [
    ...Object.entries(results).flatMap(([name, { rate, cpuMicros, memory }]) => [
      { measure: `${name}: rate`, value: rate, unit: 'req/s' },
      { measure: `${name}: CPU per request`, value: cpuMicros, unit: 'µs' },
      { measure: `${name}: peak memory`, value: memory, unit: 'MB', atMost: name === BRIDGE ? 200 : undefined },
    ]),
    { measure: "The bridge's rate against the floor's", value: bridge.rate / floor.rate, unit: '×', atLeast: 1.2 },
    {
      measure: "The floor's CPU per request against the bridge's",
      value: floor.cpuMicros / bridge.cpuMicros,
      unit: '×',
    },
    { measure: "The bridge's memory against the floor's", value: bridge.memory / floor.memory, unit: '×', atMost: 1.3 },
  ];
}
