import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DataError } from '../../src/data/data-error.ts';
import { parseJson } from '../../src/data/json-text.ts';
import { decodeMessage } from '../../src/protobuf/decode.ts';
import { encodeMessage } from '../../src/protobuf/encode.ts';
import { readProtos } from '../../src/protobuf/read-protos.ts';
import { describeMisfit } from '../../src/steps/grpc/message.ts';
import { scratchFolder } from '../support/scratch.ts';
import { proto } from './support.ts';

const { request: everything } = readProtos([proto]).get('shop.v1.Mirror/Reflect');
const decode = (bytes, type = everything, size = 1e6) => JSON.parse(decodeMessage(type, Buffer.from(bytes), { size }));
const encode = (json) => encodeMessage(everything, parseJson(json, { keepSpelling: true }));

function complaintAbout(json) {
  try {
    return encode(json);
  } catch (misfit) {
    return describeMisfit(misfit);
  }
}

test.each([
  ['{"parts":[{},{"partname":"a"}]}', 'message.parts[1].partname is no field of shop.v1.Part'],
  ['{"__proto__":{}}', 'is no field'],
  ['{"int32":1.5}', 'whole number'],
  ['{"int32":2147483648}', 'to 2147483647'],
  ['{"int32":""}', 'whole number'],
  ['{"int32":true}', 'whole number'],
  ['{"uint64":-1}', 'from 0 to'],
  ['{"int64":9223372036854775808}', 'whole number'],
  ['{"int64":"1e999999999"}', 'whole number'],
  ['{"float":1e39}', 'a float can hold'],
  ['{"double":"12 kg"}', 'a double can hold'],
  ['{"bool":"false"}', 'true or false'],
  ['{"text":5}', 'must be text'],
  ['{"text":"\\ud800"}', 'surrogate'],
  ['{"data":"not base64"}', 'base64'],
  ['{"colour":"REDD"}', 'a value of shop.v1.Colour'],
  ['{"colour":7}', 'a value of shop.v1.Colour'],
  ['{"longs":1}', 'must be a list'],
  ['{"longs":[null]}', 'longs[0] must be a whole number'],
  ['{"byBool":{"yes":"RED"}}', 'has a key that must be true or false'],
  ['{"part":"a"}', 'must be an object'],
  ['{"word":"a","count":1}', 'count cannot be given beside "word"'],
  ['{"byText":{},"by_text":{}}', 'cannot be given beside'],
  ['{"at":"2026-02-30T00:00:00Z"}', 'must be a time'],
  ['{"at":"2026-01-31T09:30:00"}', 'must be a time'],
  ['{"took":"1m"}', 'seconds'],
  ['{"mask":"part_name"}', 'camel case'],
  ['{"struct":{"id":9007199254740993}}', 'struct.id has more digits'],
  ['{"any":{"@type":"x/shop.v1.Nothing"}}', '@type'],
  [`{"part":${'{"inner":'.repeat(120)}{}${'}'.repeat(121)}`, 'messages deep'],
])('%s is refused', (json, complaint) => expect(complaintAbout(json)).toMatch(complaint));

test('other spellings of a value are taken', () => {
  const given =
    '{"int32":"1e2","uint32":5.0,"double":"1.5","text":null,"word":null,"count":1,"at":"2026-01-31T09:30:00.5+01:00"}';
  expect(decode(encode(given))).toMatchObject({
    int32: 100,
    uint32: 5,
    double: 1.5,
    text: '',
    count: 1,
    at: '2026-01-31T08:30:00.500Z',
  });
});

describe('a reply', () => {
  test('in several parts is merged, and may have new fields and enum values', () => {
    const parts = [
      encode('{"word":"a","longs":[1]}'),
      encode('{"part":{"partName":"b"}}'),
      encode('{"part":{"inner":{}},"longs":[2]}'),
    ];
    const message = decode(Buffer.concat([...parts, Buffer.from([0xa0, 0x06, 1, 0x80, 0x01, 9])]));
    expect(message).toMatchObject({ longs: ['1', '2'], part: { partName: 'b', inner: { partName: '' } }, colour: 9 });
    expect(message).not.toHaveProperty('word');
  });

  test('of another type, or too large as JSON, is refused', () => {
    expect(() => decode([0x0a, 1, 0x61])).toThrow('"int32" has another type');
    expect(() => decode([0x72, 1, 0xff])).toThrow('not UTF-8');
    expect(() => decode(encode(JSON.stringify({ parts: Array(200).fill({}) })), everything, 2000)).toThrow(
      'limits.responseBody',
    );
  });

  test('of any bytes gives JSON or a DataError', () => {
    const sound = encode(
      '{"byLong":{"1":{}},"struct":{"a":[1]},"mask":"a","took":"1s","any":{"@type":"x/shop.v1.Part"},"longs":[1]}',
    );
    fc.assert(
      fc.property(fc.nat(sound.length - 1), fc.nat(255), (at, byte) => {
        try {
          expect(decode(sound.with(at, byte))).toHaveProperty('int32');
        } catch (error) {
          expect(error).toBeInstanceOf(DataError);
        }
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe('.proto files', () => {
  const read = (text, others) => readProtos([join(scratchFolder({ 'a.proto': text, ...others }), 'a.proto')]);
  const service = 'service S { rpc M(A) returns (A); }';

  test('may be proto2, with a BOM, and import options that are not at hand', () => {
    const { request } =
      read(`\ufeffsyntax = "proto2";\r\nimport "validate/validate.proto"; import "google/api/annotations.proto";
      message A { required int32 a = 1 [(validate.rules).int32.gt = 0]; optional int32 b = 2; repeated group Row = 3 { optional int32 c = 4; } }
      ${service}`).get('S/M');
    expect(decode(encodeMessage(request, { a: 1, row: [{ c: 2 }] }), request)).toEqual({ a: 1, row: [{ c: 2 }] });
    expect(() => encodeMessage(request, {})).toThrow('required field "a"');
  });

  test('tell a proto3 optional field that is zero from one that is not set', () => {
    const { request } = read(
      `syntax = "proto3"; message A { optional int32 a = 1; optional int32 b = 2; } ${service}`,
    ).get('S/M');
    expect(decode(encodeMessage(request, { a: 0 }), request)).toEqual({ a: 0 });
  });

  test('that cannot be used are named', () => {
    expect(() => read('import "b.proto";', { 'b.proto': 'syntax = "proto3";\n\nmessage {' })).toThrow(/b\.proto:3: /);
    expect(() => read(`syntax = "proto3"; import "lost.proto"; ${service}`)).toThrow(/type: A.*not found: lost\.proto/);
    const withField = (field) => () => read(`syntax = "proto3"; message A { ${field}; } ${service}`);
    expect(withField('int32 a = 0')).toThrow('the number of A.a');
    expect(withField('int32 a = 1 [json_name = 1]')).toThrow('the json_name of A.a');
    expect(withField('int32 a = 1 [json_name = "b"]; int32 b = 2')).toThrow('the json_name of A.a');
    expect(() => read('syntax = "proto3";')).toThrow('no service');
    expect(() => readProtos(['/no/such.proto'])).toThrow('no such file');
  });
});
