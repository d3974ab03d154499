import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../test/support/scratch.ts';
import { loadConfig, loadConfigOutline } from './load.ts';

const fileOf = (text) => join(scratchFolder({ 'bridge.yaml': text, 'steps.txt': '12\r\n' }), 'bridge.yaml');
const load = (text, env = {}) => loadConfig(fileOf(text), env);

test.each([
  ['${env.A:-eu}', {}, 'eu'],
  ['${env.A:-eu}', { A: '' }, 'eu'],
  ['${env.A:-eu}', { A: 'us' }, 'us'],
  ['${ env.A :- eu }', { A: 'us' }, 'us'],
  ['a${env.A:-}b', {}, 'ab'],
  ['${env.A:-http://h:1/a:-b}/${env.B:--1}', {}, 'http://h:1/a:-b/-1'],
  ['${env.A:-007}', {}, '007'],
  ['$${env.A:-eu}', {}, '${env.A:-eu}'],
])('%s with %j gives %s', (written, env, text) => {
  expect(load(`vars: { a: "${written}" }`, env).vars.a).toBe(text);
});

test('a variable is a number or a boolean just where the setting needs one', () => {
  const text = `
x-unused: \${env.UNSET}
x-breaker: &breaker { failures: "\${env.N}" }
limits: { steps: "\${file.steps.txt}", callDepth: "\${env.UNSET:-4}" }
secrets: { pin: "\${env.N}", flag: "\${env.YES}" }
connections:
  a: { perTenant: "\${env.YES}", breaker: *breaker }
  b: { perTenant: "\${env.UNSET:-false}", baseUrl: "http://h:\${env.N}" }
brokers: { k: { type: kafka, brokers: ["h:1"], tls: "\${env.YES}" } }`;
  const env = { N: '7', YES: 'True' };
  expect(load(text, env)).toMatchObject({
    limits: { steps: 12, callDepth: 4 },
    secrets: { pin: '7', flag: 'True' },
    connections: { a: { perTenant: true, breaker: { failures: 7 } }, b: { perTenant: false, baseUrl: 'http://h:7' } },
    brokers: { k: { tls: true } },
  });
  expect(loadConfigOutline(fileOf(text), env).known.perTenant).toEqual(['a']);
});

test('where variables need not be set, a limit without its own keeps the default', () => {
  expect(loadConfigOutline(fileOf('limits: { steps: "${env.N}" }'), {}).limits.steps).toBe(1000);
});

const forwarding = (name, more = '') =>
  `connections: { a: { baseUrl: "http://h", forwardHeaders: ["${name}"]${more} } }`;

test.each([
  ['limits: { steps: "${env.N:-ten}" }', '"steps" must be a number, not text'],
  ['limits: { steps: "${env.N:-}" }', '"steps" must be a number, not text'],
  ['limits: { steps: "${env.N:-1.5}" }', 'must be a whole number'],
  ['limits: { steps: "10" }', '"steps" must be a number, not text'],
  ['connections: { a: { perTenant: "${env.N:-yes}" } }', 'must be true or false'],
  ['vars: { a: "${env.A:-${env.B}}" }', 'cannot hold braces or another variable'],
  ['vars: { a: "${env.A:eu}" }', 'A default is written ${env.A:-default}'],
  [forwarding('Bridge-Key'), 'never forwarded'],
  [forwarding('Idempotency-Key'), 'Give each step an idempotencyKey'],
  [forwarding('Content-Length'), 'cannot be forwarded'],
  [forwarding('X-*'), 'the name of one header'],
  [forwarding('authorization', ', auth: { type: bearer, token: t }'), 'auth sets the same header'],
  [forwarding('authorization', ', headers: { Authorization: t }'), 'is also under headers'],
])('%s is refused', (text, message) => {
  expect(() => load(text)).toThrow(message);
});
