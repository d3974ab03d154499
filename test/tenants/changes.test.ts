import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/scratch.ts';
import { bridgeFor } from './support.ts';

const PATH = '/api/tenants/acme';

test("a patch cannot point a gRPC connection's credentials at another host", async () => {
  const text = 'syntax = "proto3"; message None {} service Crm { rpc Get(None) returns (None); }';
  const bridge = await bridgeFor({ crm: { proto: join(scratchFolder({ 'crm.proto': text }), 'crm.proto') } });
  const auth = { type: 'bearer', token: 'acme-token' };
  await bridge.add('acme', { connections: { crm: { baseUrl: 'grpcs://127.0.0.1:1', auth } } });
  const move = (crm) => bridge.api('PATCH', PATH, { body: { connections: { crm } } });
  for (const baseUrl of ['grpcs://127.0.0.1:2', 'grpc://127.0.0.1:1'])
    expect((await move({ baseUrl })).json).toMatchObject({
      status: 400,
      detail: expect.stringMatching('its auth again'),
    });
  expect((await move({ baseUrl: 'grpcs://127.0.0.1:1/' })).status).toBe(200);
  expect((await move({ baseUrl: 'grpcs://127.0.0.1:2', auth })).status).toBe(200);
});

test('of several who add one tenant with If-None-Match, one succeeds', async () => {
  const bridge = await bridgeFor({ data: scratchFolder({}) });
  const add = (_, by) => bridge.api('PUT', PATH, { body: { values: { by } }, headers: { 'if-none-match': '*' } });
  const statuses = (await Promise.all(Array.from({ length: 5 }, add))).map(({ status }) => status);
  expect(statuses.toSorted()).toEqual([201, 412, 412, 412, 412]);
  expect((await bridge.api('GET', PATH)).json.values).toEqual({ by: statuses.indexOf(201) });
});

test('a patch does not undo a replacement that is made at the same time', async () => {
  const bridge = await bridgeFor({ data: scratchFolder({}) });
  await bridge.add('acme');
  for (let round = 0; round < 10; round++) {
    const patch = () => bridge.api('PATCH', PATH, { body: { secrets: { note: 'text' } } });
    await Promise.all([patch(), patch(), bridge.add('acme', { values: { round } }), patch()]);
    expect((await bridge.api('GET', PATH)).json.values).toEqual({ round });
  }
});
