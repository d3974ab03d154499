import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';

const runTests = (files, ...args) => cli(['test', ...(args.length > 0 ? args : ['.'])], { cwd: scratchFolder(files) });

const order = `
route: POST /customers/{id}/orders
steps:
  - id: created
    type: http
    target: { url: "https://shop.example/orders", method: POST }
    input:
      query: { customer: "\${context.id}" }
      headers: { X-Ref: "ref-\${uuid()}" }
      body: { total: "\${context.total}" }
    output: { select: "\${response.body}" }
`;

test('the connectors pass their test files', async () => {
  const { code, stdout } = await cli(['test', packageFile('examples/connectors')]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('16 passed, 0 failed.')]);
});

test('the example in the manual passes', async () => {
  const blocks = readFileSync(packageFile('docs/testing.md'), 'utf8').matchAll(/```yaml\n# (\S+)\n(.*?)```/gs);
  const { stdout } = await runTests(Object.fromEntries(Array.from(blocks, ([, name, text]) => [name, text])));
  expect(stdout).toContain('2 passed, 0 failed.');
});

test('each way of failing is shown at its line', async () => {
  const { code, stdout } = await runTests({
    'order.yaml': order,
    'order.test.yaml': `cases:
  - name: passes
    request: &request { path: /customers/a%20b/orders, body: { total: 9007199254740993 } }
    upstreams:
      - &call
        request:
          method: post
          url: https://shop.example/orders?customer=a+b
          headers: { X-REF: ref-<any>, Cookie: null }
          body: { total: 9007199254740993 }
        response: { body: { id: 1, state: open } }
    expect: { body: { state: open, id: <any> }, steps: { created: completed } }
  - name: wrong call
    request: { params: { id: a b }, body: { total: 9007199254740992 } }
    upstreams: [*call]
  - name: wrong reply
    request: *request
    upstreams: [*call, { request: { url: /stock } }]
    expect: { body: { id: 1, state: paid } }
  - name: no entry
    request: *request
    expect: { status: 502 }
  - name: failed run
    request: *request
    upstreams: [{ request: { method: POST, url: /orders }, error: reset }]
`,
  });
  expect(code).toBe(1);
  expect(stdout.replace(/ref-[\w-]+/g, 'ref-…')).toMatchInlineSnapshot(`
    "order.test.yaml
      ✓ passes
      ✗ wrong call
          order.test.yaml:15:17: A call matches nothing under upstreams. This entry is the nearest:
              x-ref: ref-…
              cookie: null
            body:
          -   total: 9007199254740993
          +   total: 9007199254740992
      ✗ wrong reply
          order.test.yaml:18:24: This call was never made.
          order.test.yaml:19:21: "body" is not as expected:
            id: 1
          - state: paid
          + state: open
      ✗ no entry
          order.test.yaml:20:5: Nothing under upstreams expects this call:
          method: POST
          url: https://shop.example/orders
          query:
            customer: a b
          headers:
            x-ref: ref-…
            content-type: application/json
          body:
            total: 9007199254740993
      ✗ failed run
          order.test.yaml:23:5: Expected success, but the reply is 502.
          Step "created" failed with upstream_connection_lost: The test resets this connection.

    1 passed, 4 failed.
    "
  `);
});

test('time is virtual, and passes only while every step waits', async () => {
  const { stdout } = await runTests({
    'slow.yaml': `
timeout: 2d
steps:
  - id: all
    type: parallel
    children:
      - { id: pause, type: wait, duration: 1d }
      - { id: table, type: http, target: { url: "https://a.example/csv" }, timeout: 1ms }
      - { id: sum, type: script, code: "data = 1 + 1", timeout: 1ms }
      - { id: quick, type: http, target: { url: "https://a.example/late" }, timeout: 61m }
      - { id: late, type: http, target: { url: "https://a.example/late" }, timeout: 59m, optional: true }
      - { id: never, type: http, target: { url: "https://a.example/never" }, timeout: 36h, optional: true }
`,
    'slow.test.yaml': `
cases:
  - name: a day and a half
    upstreams:
      - { request: { url: /csv }, response: { headers: { Content-Type: text/csv }, body: "a\\n1\\n" } }
      - { request: { url: /late }, response: { body: done, delay: 1h }, times: 2 }
      - { request: { url: /never }, error: hang }
    expect:
      headers: { Bridge-Partial: "late, never" }
      body: { pause: null, table: [{ a: "1" }], sum: 2, quick: done, late: null, never: null }
`,
  });
  expect(stdout).toContain('1 passed, 0 failed.');
});

test('a configuration needs none of its variables, and tasks, starts, messages and calls stay inside the test', async () => {
  const { stdout } = await runTests(
    {
      'bridge.yaml': `
connections:
  crm: { baseUrl: "\${env.UNSET_URL}/v2", auth: { type: bearer, token: "\${env.UNSET_TOKEN}" } }
brokers: { bus: { type: rabbitmq, url: "\${env.UNSET_BUS}" } }
secrets: { pin: "\${file.absent.txt}", salt: real }
`,
      'flows/lookup.json': JSON.stringify({
        steps: [{ id: 'a', type: 'http', target: { connection: 'crm', url: '/p/${secrets.pin}/${secrets.salt}' } }],
      }),
      'flows/main.yaml': `
steps:
  - { id: person, type: call, workflow: lookup }
  - { id: review, type: task, name: review, input: { who: "\${caller.name}" }, timeout: 10s }
  - { id: audit, type: start, workflow: audit, input: { ok: "\${review.ok}" } }
  - { id: sent, type: publish, broker: bus, to: done, headers: { Kind: a }, body: { run: "\${audit.runId}" } }
`,
      'flows/main.test.yaml': `
secrets: { salt: made-up }
cases:
  - name: all goes well
    caller: { name: ann }
    upstreams: &upstreams [{ request: { url: "https://crm.test/v2/p/secret-pin/made-up" } }]
    tasks: [{ name: review, input: { who: ann }, output: { ok: true }, delay: 5s }]
    starts: [{ workflow: audit, input: { ok: true }, runId: r1 }]
    publishes: [{ broker: bus, to: done, headers: { kind: a }, body: { run: r1 }, messageId: m1 }]
    expect: { body: { messageId: m1 } }
  - name: nobody claims the task
    upstreams: *upstreams
    tasks: [{ name: review, error: unclaimed }]
    expect: { problem: { code: timeout, uncertain: null } }
  - name: the worker falls silent
    upstreams: *upstreams
    tasks: [{ name: review, error: leaseExpired }]
    expect: { problem: { code: task_lease_expired, uncertain: [review] } }
`,
    },
    'flows/main.yaml',
  );
  expect(stdout).toContain('3 passed, 0 failed.');
});

describe('a run of nothing does not pass', () => {
  test.each([
    [{ 'order.yaml': order }, 'There is no test file'],
    [{ 'order.test.yaml': 'cases: [{ name: a }]' }, 'there is no order.yaml beside it'],
    [{ 'order.yaml': order, 'order.test.yaml': 'cases: []' }, 'order.test.yaml:1:8: "cases" must not be empty'],
    [
      { 'order.yaml': order, 'order.test.yaml': 'cases:\n  - { name: a, expct: {} }' },
      /order.test.yaml:2:16: .*"expect"/,
    ],
    [
      {
        'a.yaml': 'steps: [{ id: a, type: http, target: { connection: crm, url: /a } }]',
        'b.test.yaml': 'workflow: a.yaml\ncases: [{ name: a }]',
      },
      /a.yaml:1:.*give --config/s,
    ],
  ])('case %#', async (files, complaint) => {
    const { code, stdout, stderr } = await runTests(files);
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(complaint)]);
  });
});
