import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codecOf, jsonCodec, protobufCodec } from './codecs.ts';
import { bridgeService, methodOf } from './contract.ts';

const { requestType } = methodOf(bridgeService, 'Execute');
const decode = (text) => codecOf(Buffer.from(text)).decode(requestType, Buffer.from(text));
const plain = (message) => requestType.toObject(message, { defaults: true, arrays: true, bytes: String });

test('any message is read back as it was written, in the codec that wrote it', () => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ minLength: 121, maxLength: 125 }));
  const pairs = fc.array(fc.record({ name: text, value: text }));
  const message = fc.record(
    { name: text, contentType: text, body: fc.uint8Array(), query: pairs },
    { requiredKeys: [] },
  );
  const roundTrip = (written, codec) => {
    const bytes = codec.encode(requestType, written);
    const frame = codec.frame(requestType, written);
    expect([frame[0], frame.readUInt32BE(1), frame.subarray(5)]).toEqual([0, bytes.length, bytes]);
    expect(codecOf(bytes)).toBe(codec);
    expect(plain(codec.decode(requestType, bytes))).toEqual(plain(requestType.fromObject(written)));
  };
  fc.assert(fc.property(message, fc.constantFrom(jsonCodec, protobufCodec), roundTrip), { seed: 5, numRuns: 500 });
});

test('JSON takes both spellings of a name, null, URL-safe base64 and leading space', () => {
  expect(decode('{"content_type":"a"}').contentType).toBe('a');
  expect(decode('\n {"contentType":"a","query":null}')).toMatchObject({ contentType: 'a', query: [] });
  expect([...decode('{"body":"-_8"}').body]).toEqual([0xfb, 0xff]);
});

test.each([
  ['{"querry":[]}', '`querry` is not a field of ExecuteRequest. Did you mean `query`?'],
  ['{"query":{"a":"b"}}', '`query` must be a list.'],
  ['{"query":[{"name":"a","value":1}]}', '`query[0].value` must be text.'],
  ['{"body":{"a":1}}', '`body` must be base64 text.'],
  ['{"body":"{\\"a\\":1}"}', '`body` must be base64 text.'],
  ['{"name":', 'the JSON ends before it is complete'],
  ['\u000a\u0050a', 'neither a protobuf ExecuteRequest nor JSON'],
])('%j is refused', (text, complaint) => {
  expect(() => decode(text)).toThrow(complaint);
});
