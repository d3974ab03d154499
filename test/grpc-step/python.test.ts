import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { requires } from '../support/requires.ts';
import { scratchFolder } from '../support/scratch.ts';
import { bridgeTo } from './support.ts';

const PYTHON = '/usr/bin/python3';
const found = spawnSync(PYTHON, ['-c', 'import grpc, grpc_tools.protoc']).status === 0;

const signed = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String);
const unsigned = fc.bigInt(0n, 2n ** 64n - 1n).map(String);
const natural = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const text = fc.string({ unit: 'binary' });
const colour = fc.constantFrom('NONE', 'RED', 'INFRA_RED');
const part = fc.record({ partName: text, inner: fc.record({ partName: text }) }, { requiredKeys: ['partName'] });
const fraction = fc.constantFrom('', '.500', '.000010', '.123456789');
const moment = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
const loose = fc.constantFrom(null, 1.5, 'a', false, [], {}, [null, { a: [1] }]);
const type = 'type.googleapis.com/';

/** Messages in the very form in which they come back. */
const messages = fc
  .tuple(
    fc.record(
      {
        int32: fc.integer(),
        uint32: natural,
        sint32: fc.integer(),
        fixed32: natural,
        sfixed32: fc.integer(),
        int64: signed,
        uint64: unsigned,
        sint64: signed,
        fixed64: unsigned,
        sfixed64: signed,
        float: fc.constantFrom(0.1, -2.5, 3.4e38, 'NaN', '-Infinity'),
        double: fc.double({ noNaN: true, min: -1e15, max: 1e15 }).map((number) => number + 0),
        bool: fc.boolean(),
        text,
        renamed: text,
        colour,
        maybe: fc.constantFrom(0, 7),
        data: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('base64')),
        longs: fc.array(signed),
        loose: fc.array(fc.integer()),
        parts: fc.array(part),
        byText: fc.dictionary(fc.string(), signed),
        byLong: fc.dictionary(unsigned, part),
        byBool: fc.dictionary(fc.constantFrom('true', 'false'), colour),
        at: fc.tuple(moment, fraction).map(([date, digits]) => `${date.toISOString().slice(0, 19)}${digits}Z`),
        took: fc
          .tuple(fc.constantFrom('-3', '0', '315576000000'), fraction)
          .map(([whole, digits]) => `${whole}${digits}s`),
        mask: fc.constantFrom('', 'partName,inner.partName'),
        struct: fc.dictionary(fc.string(), loose),
        value: loose,
        wrapped: signed,
        any: fc.constantFrom(
          { '@type': `${type}shop.v1.Part`, partName: 'a' },
          { '@type': `${type}google.protobuf.Duration`, value: '-0.500s' },
        ),
      },
      { requiredKeys: [] },
    ),
    fc.oneof(fc.constant({}), fc.record({ word: text }), fc.record({ part }), fc.constant({ count: 0 })),
  )
  .map(([fields, choice]) => JSON.parse(JSON.stringify({ ...fields, ...choice })));

test.runIf(requires(found, 'the packages python3-grpcio and python3-grpc-tools'))(
  "a Python server reads what was meant, and its replies come out as Python's own JSON",
  async () => {
    const server = spawn(PYTHON, ['-B', packageFile('test/grpc-step/python_server.py'), scratchFolder()], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    onTestFinished(() => server.kill());
    const [port] = await once(server.stdout, 'data');
    const bridge = await bridgeTo({ baseUrl: `grpc://127.0.0.1:${Number(port)}` });
    const target = { connection: 'bank', method: 'shop.v1.Mirror/Reflect' };
    await bridge.put('w', [{ id: 'a', type: 'grpc', target, input: { message: '${request.body}' }, readOnly: true }]);

    for (const message of [
      {},
      { text: 'compressed '.repeat(1000) },
      ...fc.sample(messages, { seed: 1, numRuns: 80 }),
    ]) {
      const reply = await bridge.execute('w', message);
      expect(reply.status, reply.text).toBe(200);
      expect(reply.json.message).toEqual(JSON.parse(reply.json.json));
      expect(reply.json.message).toMatchObject(message);
    }
    const exact = await bridge.execute('w', '{"uint64":18446744073709551615,"old_name":"a","colour":1,"data":"_-8"}');
    expect(JSON.parse(exact.json.json)).toMatchObject({
      uint64: '18446744073709551615',
      renamed: 'a',
      colour: 'RED',
      data: '/+8=',
    });
    expect((await bridge.execute('w', { text: 'fail' })).json).toEqual({
      code: 'FAILED_PRECONDITION',
      message: '100% épuisé',
      details: [],
    });
  },
);
