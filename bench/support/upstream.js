import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { atEnd } from './processes.js';

/**
 * An upstream in this process, for scenarios that time the arrival of a request. `answer` is given `{query, headers,
 * body}`, and gives `{status, body}`. Resolves with the upstream's URL.
 */
export async function startOwnUpstream(answer) {
  const server = createServer(async (request, response) => {
    const query = new URL(request.url, 'http://upstream').searchParams;
    const sent = request.method === 'POST' ? await json(request) : undefined;
    const { status = 200, body = {} } = await answer({ query, headers: request.headers, body: sent });
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
