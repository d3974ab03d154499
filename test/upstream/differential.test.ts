// Our connection and Node's own client are given the same generated replies, split at random places.
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { client, rawServer } from './client.ts';

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 400);

const mostly = (usual, ...rare) => fc.oneof({ weight: 14, arbitrary: usual }, fc.constantFrom(...rare));
const bytes = fc.uint8Array({ maxLength: 40 }).map((list) => Buffer.from(list).toString('latin1'));
const bodyText = fc.oneof(bytes, fc.constantFrom('HTTP/1.1 200 OK\r\n\r\n', '0\r\n\r\n', 'x'.repeat(70_000)));
const ordinaryHeader = fc
  .tuple(
    fc.constantFrom('X-A', 'x-a', 'Set-Cookie', 'ETag', 'constructor', '__proto__'),
    fc.constantFrom(':', ': ', ':\t  '),
    fc.constantFrom('', '1', 'a b', 'a:b, c', 'caf\xc3\xa0', 'v \t'),
  )
  .map((parts) => parts.join(''));
const header = mostly(ordinaryHeader, 'no colon', 'X-A: a\x00b', 'X-A: a\rb', 'Connection: close');
const block = (lines) => `${lines.map((line) => `${line}\r\n`).join('')}\r\n`;

const withLength = fc
  .tuple(bodyText, mostly(fc.constant('N'), 'N0', '0N', '+N', '-N', 'N, N', 'Nx', '', 'N\r\nContent-Length: 1'))
  .map(([body, length]) => ({ framing: [`Content-Length: ${length.replaceAll('N', body.length)}`], body }));
const chunk = fc
  .tuple(bodyText.filter(Boolean), mostly(fc.constant('N'), '0N', 'N;a=b', 'N;a="b c"', 'Nz', '0xN', '-N', '', 'N0'))
  .map(([text, size]) => `${size.replace('N', text.length.toString(16))}\r\n${text}\r\n`);
const inChunks = fc
  .tuple(
    fc.array(chunk, { maxLength: 4 }),
    fc.array(ordinaryHeader, { maxLength: 2 }),
    mostly(fc.constant('chunked'), 'Chunked', 'identity', 'chunked\r\nContent-Length: 3'),
  )
  .map(([chunks, trailers, coding]) => ({
    framing: [`Transfer-Encoding: ${coding}`],
    body: `${chunks.join('')}0\r\n${block(trailers)}`,
  }));
const untilClose = bodyText.map((body) => ({ framing: [], body }));

const replies = fc
  .record({
    method: mostly(fc.constant('GET'), 'HEAD'),
    interim: fc.array(fc.constantFrom('100 Continue\r\n', '102 \r\n', '103 Hints\r\nLink: </a>\r\n'), { maxLength: 2 }),
    version: mostly(fc.constant('HTTP/1.1'), 'HTTP/1.0', 'HTTP/4.2', 'http/1.1', 'SSH-2.0'),
    status: mostly(
      fc.constantFrom('200 OK', '404 Not Found', '500', '599 ', '204 None', '304 Same'),
      '20 OK',
      '2000',
      'abc',
    ),
    headers: fc.array(header, { maxLength: 5 }),
    content: fc.oneof(withLength, inChunks, untilClose),
    cutOff: fc.oneof({ weight: 5, arbitrary: fc.constant(0) }, fc.integer({ min: 1, max: 60 })),
    splits: fc.array(fc.nat(300), { maxLength: 6 }),
  })
  .map(({ method, interim, version, status, headers, content, cutOff, splits }) => {
    const hasBody = method !== 'HEAD' && !/^[23]04/.test(status);
    // Node 20 waits for a body that a 204 declares, though a 204 never has one.
    const framing = status.startsWith('204') ? [] : content.framing;
    const head = `${version} ${status}\r\n${block([...headers, ...framing])}`;
    const whole = interim.map((line) => `HTTP/1.1 ${line}\r\n`).join('') + head + (hasBody ? content.body : '');
    const text = whole.slice(0, Math.max(1, whole.length - cutOff));
    const cuts = [0, ...splits.sort((a, b) => a - b), text.length];
    return { method, pieces: cuts.slice(1).map((end, at) => text.slice(cuts[at], end)) };
  });

function outcome(status, pairs, body) {
  const sorted = pairs.map(([name, value]) => [name.toLowerCase(), value]).sort(([a], [b]) => a.localeCompare(b));
  return { status, headers: sorted, body: body.toString('latin1') };
}

function askNode(url, method) {
  return new Promise((resolve) => {
    request(url, { method, agent: false }, (response) => {
      const raw = response.rawHeaders;
      const pairs = raw.flatMap((name, at) => (at % 2 ? [] : [[name, raw[at + 1]]]));
      buffer(response).then(
        (body) => resolve(outcome(response.statusCode, pairs, body)),
        () => resolve('refused'),
      );
    })
      .on('error', () => resolve('refused'))
      .end();
  });
}

test("it reads every reply as Node's client does", { timeout: 60_000 + RUNS * 100 }, async () => {
  let pieces = [];
  const { url } = await rawServer(async (socket) => {
    socket.setNoDelay(true);
    for (const piece of pieces) {
      socket.write(piece, 'latin1');
      // Two turns of the event loop, so that the client has read each piece before the next is written.
      await new Promise((resolve) => setImmediate(setImmediate, resolve));
    }
    socket.end();
  });
  const { send } = client();
  const askUs = (method) =>
    send(url, { method, headers: { connection: 'close' } }).then(
      ({ status, headers, body }) => {
        const pairs = Object.entries(headers).flatMap(([name, values]) => [values].flat().map((each) => [name, each]));
        return outcome(status, pairs, body);
      },
      () => 'refused',
    );
  let refused = 0;
  await fc.assert(
    fc.asyncProperty(replies, async (reply) => {
      ({ pieces } = reply);
      const expected = await askNode(url, reply.method);
      if (expected === 'refused') refused++;
      expect(await askUs(reply.method)).toEqual(expected);
    }),
    { seed: SEED, numRuns: RUNS, endOnFailure: true },
  );
  expect(refused / RUNS).toBeGreaterThan(0.1);
  expect(refused / RUNS).toBeLessThan(0.6);
});
