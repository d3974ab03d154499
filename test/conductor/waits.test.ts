import { expect, test } from 'vitest';
import { imported } from './running.ts';
import { importAll, task } from './support.ts';

const waitStepOf = (input) =>
  JSON.parse(importAll({ tasks: [task('w', 'WAIT', input)] })[0].text).steps.find(({ type }) => type === 'wait');

test('a duration may be spelled out', () => {
  expect(waitStepOf({ duration: '1 Day 2hrs 3 min 4s' }).duration).toBe(`${((24 + 2) * 60 + 3) * 60 + 4}s`);
});

test.each([
  ['2030-01-31', '2030-01-31T00:00Z'],
  ['2030-01-31 09:30', '2030-01-31T09:30Z'],
  ['2030-01-31 09:30 GMT+02:00', '2030-01-31T07:30Z'],
  ['2030-01-31 09:30 -0330', '2030-01-31T13:00Z'],
])('until %s is %s', (until, moment) => {
  expect(waitStepOf({ until }).duration).toContain(String(Date.parse(moment)));
});

test.each([
  [{ until: '2001-02-03 04:05' }, undefined, 200],
  [{ until: '${workflow.input.time}' }, '2001-02-03 04:05 UTC', 200],
  [{ until: '${workflow.input.time}' }, 'tomorrow', 500],
  [{ duration: '${workflow.input.time} seconds' }, 0, 200],
  [{ duration: '${workflow.input.time}' }, null, 500],
])('a WAIT for %j, given %j, ends with %d', async (input, time, status) => {
  const { run } = await imported({ tasks: [task('w', 'WAIT', input)] });
  const reply = await run(time === undefined ? {} : { time });
  expect([reply.status, reply.body.code]).toEqual([status, status === 200 ? undefined : 'script_error']);
});

test.each([{ until: '2999-01-01' }, { duration: '${workflow.input.hours}h' }])(
  'a WAIT for %j does wait',
  async (input) => {
    const { run } = await imported({
      tasks: [task('w', 'WAIT', input)],
      timeoutSeconds: 1,
      timeoutPolicy: 'TIME_OUT_WF',
    });
    expect((await run({ hours: 1 })).body.code).toBe('timeout');
  },
);
