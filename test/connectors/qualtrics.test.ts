import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { runConnector } from './run-connector.ts';

const EXPORTS = '/API/v3/surveys/SV_1/export-responses';
const answer = (n) => ({ responseId: `R_${n}`, values: { QID1: n, QID2_TEXT: 'Très bien' }, labels: {} });
const wrapped = (result) => ({ result, meta: { httpStatus: '200 - OK', requestId: 'r' } });

async function qualtrics(responses, { end = 'complete', spoil = (zip) => zip, throttled = 0 } = {}) {
  let job = {};
  const withKey = (route) => (call) => (call.headers['x-api-token'] === 'QUALTRICS_TOKEN' ? route(call) : respond(401));
  const api = await mockUpstream({
    [EXPORTS]: withKey(({ json }, count) => {
      if (count <= throttled) return respond(429);
      if (json.continuationToken && 'allowContinuation' in json) return respond(400);
      // A continued export begins with the last response of the one before.
      const from = json.continuationToken ? Math.max(Number(json.continuationToken) - 1, 0) : 0;
      job = { ...json, polls: 0, file: JSON.stringify({ responses: responses.slice(from) }) };
      return wrapped({ progressId: 'ES_1', percentComplete: 0, status: 'inProgress' });
    }),
    [`${EXPORTS}/ES_1`]: withKey(() => {
      if (++job.polls < 3) return wrapped({ status: 'inProgress', percentComplete: 100 });
      const continuationToken = job.allowContinuation || job.continuationToken ? String(responses.length) : undefined;
      return wrapped({
        status: end,
        percentComplete: 100,
        ...(end === 'complete' && { fileId: 'F_1', continuationToken }),
      });
    }),
    [`${EXPORTS}/F_1/file`]: withKey(() =>
      respond(200, spoil(zipSync({ 'My survey.json': Buffer.from(job.file) })), {
        'content-type': 'application/octet-stream',
      }),
    ),
  });
  return async (resume) => (await runConnector('qualtrics-responses', api.url, { surveyId: 'SV_1', resume })).body;
}

test('exports a zipped file, and then only what is new', async () => {
  const responses = [];
  const run = await qualtrics(responses);
  const empty = await run();
  responses.push(answer(1), answer(2));
  const first = await run(empty.resume);
  const unchanged = await run(first.resume);
  responses.push(answer(3));
  const second = await run(unchanged.resume);
  expect([empty, first, unchanged, second].map((each) => each.responses)).toEqual([
    [],
    [answer(1), answer(2)],
    [],
    [answer(3)],
  ]);
});

test('waits when the start of the export is throttled', async () => {
  const run = await qualtrics([answer(1)], { throttled: 2 });
  expect((await run()).responses).toEqual([answer(1)]);
});

test('a failed export and a cut-off archive are errors', async () => {
  expect((await (await qualtrics([answer(1)], { end: 'failed' }))()).code).toBe('poll_failed');
  expect((await (await qualtrics([answer(1)], { spoil: (zip) => zip.subarray(0, 60) }))()).code).toBe(
    'upstream_bad_body',
  );
});
