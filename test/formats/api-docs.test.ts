import { execFile } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { promisify } from 'node:util';
import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, it } from 'vitest';
import { CLI_ADMIN_KEY, serveProcess } from '../support/cli.ts';
import { ADMIN_KEY, startBridge } from '../support/server.ts';

it('describes registered workflows from the inputs that they read', async () => {
  const { api, put } = await startBridge();
  const value = [
    '${context.id}',
    '${context.note?}',
    '${context.card.number}',
    '${request.headers.X-Tenant}',
    '${request.query.dry ?? false}',
  ];
  const steps = [{ id: 'echo', type: 'transform', value }];
  await put('pay', { description: 'Pays <now>', route: 'POST /accounts/{id}/payments', steps });
  await put('helper', { access: 'internal', steps });

  const { json } = await api('GET', '/openapi.json');
  expect(await new Validator().validate(structuredClone(json))).toEqual({ valid: true });
  expect(Object.keys(json.paths)).toEqual(['/accounts/{id}/payments']);
  const { parameters, requestBody } = json.paths['/accounts/{id}/payments'].post;
  expect(parameters.map((one) => [one.name.toLowerCase(), one.in, one.required])).toEqual([
    ['id', 'path', true],
    ['x-tenant', 'header', true],
    ['dry', 'query', false],
  ]);
  expect(requestBody.content['application/json'].schema).toEqual({
    type: 'object',
    properties: { note: {}, card: {} },
    required: ['card'],
  });

  const page = await api('GET', '/docs');
  expect(page.text).toContain('Pays &#60;now&#62;');
  expect(page.headers['content-security-policy']).toContain("default-src 'none'");
});

/** Runs each example of a page with the real curl, and gives the statuses by workflow. */
async function tryExamples(page, key, sign = (_body) => '') {
  const statuses = {};
  for (const [, name, escaped] of page.matchAll(/<section id="(.*?)">.*?<pre tabindex="0">(.*?)<\/pre>/gs)) {
    const command = escaped.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
    const env = { PATH: process.env.PATH, BRIDGE_KEY: key, X_SIGNATURE: sign(/-d '(.*)'$/s.exec(command)?.[1] ?? '') };
    const { stdout } = await promisify(execFile)('sh', ['-c', `${command} -s -w '\\n%{http_code}'`], { env });
    statuses[name] = stdout.slice(-3) < 300 ? 'ok' : stdout;
  }
  return statuses;
}

it('gives examples that pass nested, formatted and referenced inputs', async () => {
  const { api, put, url } = await startBridge();
  const text = (more) => ({ type: 'string', ...more });
  const object = (properties, more) => ({ type: 'object', required: Object.keys(properties), properties, ...more });
  const echo = (...value) => [{ id: 'echo', type: 'transform', value }];
  const formats = ['email', 'date', 'date-time', 'uuid', 'uri', 'ipv4'].map((format) => [format, text({ format })]);
  const line = object({ sku: text({ pattern: '^[A-Z]{2}-\\d{4}$' }), count: { type: 'integer', exclusiveMinimum: 0 } });
  const workflows = {
    formats: { inputSchema: object(Object.fromEntries(formats)), steps: echo(1) },
    nested: {
      inputSchema: object(
        {
          lines: { type: 'array', minItems: 2, items: { $ref: '#/$defs/line' } },
          to: { type: 'object', required: ['city'] },
        },
        { $defs: { line } },
      ),
      steps: echo('${context.lines[1].sku}', '${context.to.street}'),
    },
    combined: {
      inputSchema: { allOf: [object({ a: text({ minLength: 20 }) }), object({ b: { type: 'boolean' } })] },
      steps: echo(1),
    },
    read: { steps: echo('${context.card.owner.name}', '${request.body.items[0].id}', '${request.headers.x-shop}') },
    queried: {
      route: 'GET /days/{day}',
      inputSchema: object({
        day: text({ format: 'date' }),
        ids: { type: 'array', minItems: 2, items: { type: 'integer' } },
      }),
      steps: echo(1),
    },
  };
  for (const [name, definition] of Object.entries(workflows)) await put(name, definition);
  const { text: page } = await api('GET', '/docs');
  expect(page).toContain(`The base address is <code>${url}</code>`);
  expect(await tryExamples(page, ADMIN_KEY)).toEqual(
    Object.fromEntries(Object.keys(workflows).map((name) => [name, 'ok'])),
  );

  const signedOut = (accept) => api('GET', '/docs', { key: null, headers: { accept } });
  expect([(await signedOut('text/html')).headers.location, (await signedOut('*/*')).status]).toEqual([
    '/ui/#/docs',
    401,
  ]);
});

it("gives examples that work for all of the demo's workflows", async () => {
  const { request } = await serveProcess(['--demo']);
  const sign = (body) => createHmac('sha256', 'demo-webhook-key').update(body).digest('hex');
  const statuses = await tryExamples(await (await request('GET', '/docs')).text(), CLI_ADMIN_KEY, sign);
  expect(Object.keys(statuses).length).toBeGreaterThan(4);
  expect(Object.entries(statuses).filter(([, status]) => status !== 'ok')).toEqual([]);
});
