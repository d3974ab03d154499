import { expect, test } from 'vitest';
import { Metrics } from './metrics.ts';
import { metricsText } from './metrics-text.ts';

function setUp(...names) {
  const metrics = new Metrics({ has: (name) => names.includes(name) }, 3);
  function run(trace, ...steps) {
    const whole = { workflow: 'pay', version: 1, state: 'completed', durationMs: 5, ...trace };
    metrics.runsInFlight++;
    for (const step of steps) metrics.stepEnded({ state: 'completed', durationMs: 250, ...step }, whole);
    metrics.runEnded(whole);
  }
  return { metrics, run, lines: async () => (await metricsText(metrics, undefined)).split('\n') };
}

test('counts by workflow, step and connection', async () => {
  const { run, lines } = setUp('pay');
  const charge = { id: 'charge', method: 'POST', connection: 'b"a\\nk' };
  const error = { code: 'timeout' };
  run({}, { ...charge, status: 201 });
  run({ state: 'failed', error, durationMs: 400_000 }, { ...charge, state: 'failed', error });
  expect(await lines()).toEqual(
    expect.arrayContaining([
      'bridge_runs_in_flight 0',
      'bridge_runs_total{workflow="pay",state="failed"} 1',
      'bridge_run_errors_total{workflow="pay",code="timeout"} 1',
      'bridge_run_duration_seconds_bucket{workflow="pay",le="0.001"} 0',
      'bridge_run_duration_seconds_bucket{workflow="pay",le="0.005"} 1',
      'bridge_run_duration_seconds_bucket{workflow="pay",le="300"} 1',
      'bridge_run_duration_seconds_bucket{workflow="pay",le="+Inf"} 2',
      'bridge_run_duration_seconds_sum{workflow="pay"} 400.005',
      'bridge_steps_total{workflow="pay",step="charge",state="completed"} 1',
      'bridge_step_duration_seconds_sum{workflow="pay",step="charge"} 0.5',
      'bridge_step_duration_seconds_count{workflow="pay",step="charge"} 2',
      'bridge_connection_steps_total{connection="b\\"a\\\\nk",outcome="2xx"} 1',
      'bridge_connection_steps_total{connection="b\\"a\\\\nk",outcome="timeout"} 1',
    ]),
  );
});

test('drafts, deleted workflows and replaced steps do not grow the labels, even if nobody scrapes', () => {
  const { metrics, run } = setUp('pay');
  for (let n = 1; n <= 1000; n++) {
    run({ workflow: `draft-${n}`, version: 0 }, { id: `step-${n}` });
    run({ workflow: `deleted-${n}` }, { id: 'a' });
    run({ version: n }, { id: `step-${n}` });
  }
  expect(metrics.workflows.size).toBeLessThan(110);
  metrics.forgetDeleted();
  const steps = [...metrics.workflows].map(([name, series]) => [name, [...series.steps.keys()]]);
  expect(Object.fromEntries(steps)).toEqual({ '(draft)': [], pay: ['step-1000'] });
  run({ version: 1000 }, ...[...'abcdef'].map((id) => ({ id })));
  expect([...metrics.workflows.get('pay').steps.keys()]).toEqual(['step-1000', 'a', 'b', '(other)']);
});
