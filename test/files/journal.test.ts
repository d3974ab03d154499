import { expect, test } from 'vitest';
import { lastingBridge, later } from '../runs/support.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { foreach, get, post } from '../support/steps.ts';
import { MIB, noise, PDF, sends, sha, typed, upload } from './support.ts';

/** Too large to be stored in a journal. */
const HUGE = noise(17 * MIB);
const file = (bytes) => typed('application/octet-stream', bytes);

/** Starts a background run, and hands it to a new instance while it hangs in the first call of `/gap`. */
async function cutOff(stepsFor, routes, [body, options] = [{}, {}]) {
  const upstream = await mockUpstream({ '*': {}, '/gap': (_, count) => (count === 1 ? hang() : {}), ...routes });
  const first = await lastingBridge();
  const at = (path) => upstream.url + path;
  const send = (id, value, more) => post(id, at('/in'), sends(value, more));
  const steps = stepsFor({ at, send, gap: get('gap', at('/gap')), download: get('doc', at('/doc')) });
  const { runId } = (await first.run(steps, body, { headers: { ...options.headers, ...later.headers } })).json;
  await eventually(() => expect(upstream.paths()).toContain('/gap'));
  const received = () => upstream.calls.filter(({ path }) => path === '/in').map(({ bytes }) => sha(bytes));
  return { upstream, bridge: await first.restart(), runId, received };
}

test('uploads, small files, files of passes and the first large ones come back from the journal', async () => {
  const medium = noise(2 * MIB);
  const { upstream, bridge, runId, received } = await cutOff(
    ({ at, send, gap, download }) => [
      foreach('each', [1], [get('small', at('/small'))]),
      download,
      foreach('sent', ['${doc}'], [send('before', { all: ['${item}', '${context.scan}'] }, { format: 'multipart' })]),
      send('alone', '${doc}'),
      gap,
      send('after', { all: ['${doc}', '${context.scan}'] }, { format: 'multipart' }),
      send('last', '${each[0]}'),
    ],
    { '/doc': file(medium), '/small': file(PDF) },
    await upload({ scan: new File([PDF], 'a.pdf') }),
  );
  await bridge.reaches(runId, 'completed');
  const [before] = received();
  expect(received()).toEqual([before, sha(medium), before, sha(PDF)]);
  expect(upstream.paths().filter((path) => path === '/doc' || path === '/small')).toEqual(['/small', '/doc']);
});

test('a larger file is read again; with other bytes the run is interrupted, until a rerun gets the right ones', async () => {
  const { bridge, runId, received } = await cutOff(
    ({ send, gap, download }) => [download, send('before', '${doc}'), gap, send('after', '${doc}')],
    { '/doc': (_, count) => file(count === 2 ? noise(HUGE.length, 'other') : HUGE) },
  );
  const stopped = await bridge.reaches(runId, 'interrupted');
  expect([stopped.error.detail, stopped.uncertain]).toEqual([expect.stringMatching(/"doc".*other bytes/), undefined]);
  expect(received()).toEqual([sha(HUGE)]);
  await bridge.act(runId, 'rerun');
  await bridge.reaches(runId, 'completed');
  expect(received()).toEqual([sha(HUGE), sha(HUGE)]);
});

test('a file that is gone stops no run that is done with its bytes', async () => {
  const { bridge, runId, received } = await cutOff(
    ({ send, gap, download }) => [download, send('before', '${doc}'), gap, send('after', ['${sha256(doc)}'])],
    { '/doc': (_, count) => (count === 1 ? file(HUGE) : respond(404)) },
  );
  await bridge.reaches(runId, 'completed');
  expect(received()).toEqual([sha(HUGE), sha(`["${sha(HUGE)}"]`)]);
});

test('a run that waits for a signal through a restart still has its file', async () => {
  const upstream = await mockUpstream({ '/doc': file(HUGE), '/in': {} });
  const first = await lastingBridge();
  const wait = { id: 'approval', type: 'await', key: 'k', timeout: '1h' };
  const steps = [get('doc', `${upstream.url}/doc`), wait, post('send', `${upstream.url}/in`, sends('${doc}'))];
  const { runId } = (await first.run(steps)).json;
  await first.reaches(runId, 'waiting');
  const bridge = await first.restart();
  await bridge.put('approve', [{ id: 'yes', type: 'signal', key: 'k' }]);
  await bridge.execute('approve');
  await bridge.reaches(runId, 'completed');
  expect(sha(upstream.calls.at(-1).bytes)).toBe(sha(HUGE));
});

test('a large answer to a write is never asked for again', async () => {
  const { upstream, bridge, runId } = await cutOff(
    ({ at, gap }) => ({ steps: [post('doc', at('/doc')), gap], response: { body: '${doc}' } }),
    { '/doc': file(HUGE) },
  );
  expect((await bridge.reaches(runId, 'interrupted')).error.detail).toContain('the answer to a write');
  expect(upstream.paths()).toEqual(['/doc', '/gap', '/gap']);
});

test("a repeat under a caller's key gets the same file, or word that it was too large to keep", async () => {
  const sizes = { kept: 2 * MIB, large: 65 * MIB };
  const upstream = await mockUpstream({ '/doc': ({ query }) => typed('image/png', Buffer.alloc(sizes[query.k])) });
  const bridge = await lastingBridge();
  await bridge.put('w', [post('doc', `${upstream.url}/doc?k=\${context.k}`)]);
  const call = (k) => bridge.execute('w', { k }, { headers: { 'idempotency-key': k } });
  const replies = [await call('kept'), await call('kept'), await call('large')];
  expect(replies.map(({ bytes }) => bytes.length)).toEqual([sizes.kept, sizes.kept, sizes.large]);
  expect([(await call('large')).json.code, upstream.calls.length]).toEqual(['reply_not_kept', 2]);
});
