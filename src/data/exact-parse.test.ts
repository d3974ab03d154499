import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalDigits, ExactNumber } from './exact-number.ts';
import { setOwn } from './json.ts';
import { parseJson, stringifyJson } from './json-text.ts';

const SETTINGS = { seed: 15, numRuns: 2000 };

const numberText = fc.oneof(
  fc.constantFrom('-0', '0', '1.5', '1.50', '0.1', '0.10000000000000000001', '0.000001', '0.0000001', '1e+21', '1e21'),
  fc.constantFrom('9007199254740991', '9007199254740992', '-9007199254740991', '100000000000000000000', '1e400'),
  fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.[0159]{1,19})?([eE][+-]?\d{1,2})?$/),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
);
// Few keys, so that they often repeat.
const keyText = fc.constantFrom('"a"', '"\\u0061"', '"0"', '"length"', '"text"', '"__proto__"', '"\\\\"', '"1.50:,"');

/** A document as text, and the value that it should give, worked out without the parser. */
function documents(keepSpelling) {
  const number = numberText.map((text) => {
    const double = Number(text);
    const fits = Number.isFinite(double) && canonicalDigits(String(double)) === canonicalDigits(text);
    const isUnsafe = /^-?\d+$/.test(text) && !Number.isSafeInteger(double);
    const isExact = !fits || isUnsafe || (keepSpelling && String(double) !== text);
    return { text, value: isExact ? new ExactNumber(text) : double };
  });
  const other = fc
    .constantFrom('null', 'true', 'false', '"1.50"', '"\\"[1.0"')
    .map((text) => ({ text, value: JSON.parse(text) }));
  return fc.letrec((tie) => ({
    any: fc.oneof({ maxDepth: 4 }, number, number, other, tie('list'), tie('object')),
    list: fc.array(tie('any'), { maxLength: 4 }).map((items) => ({
      text: `[${items.map(({ text }) => text).join(', ')}]`,
      value: items.map(({ value }) => value),
    })),
    object: fc.array(fc.tuple(keyText, tie('any')), { maxLength: 6 }).map((fields) => {
      const value = {};
      for (const [key, field] of fields) setOwn(value, JSON.parse(key), field.value);
      return { text: `{${fields.map(([key, { text }]) => `${key} :${text}`).join(',\n')}}`, value };
    }),
  })).any;
}

/** Tells an ExactNumber from a double, and is not confused by a key named `__proto__`. */
function shown(value) {
  if (value instanceof ExactNumber) return `exact ${value.text}`;
  if (typeof value !== 'object' || value === null) return value;
  return Array.isArray(value) ? value.map(shown) : { fields: Object.entries(value).map(shown) };
}

test.each([true, false])(
  'every number lands in its place, repeated keys included (keepSpelling: %s)',
  (keepSpelling) => {
    const property = fc.property(documents(keepSpelling), ({ text, value }) => {
      expect(shown(parseJson(text, { keepSpelling }))).toEqual(shown(value));
    });
    fc.assert(property, SETTINGS);
  },
);

test('what stands beside an exact number is written as JSON.stringify would', () => {
  const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
    const beside = [value, undefined, { gone: undefined }, Number.NaN, new Date(0), '\ud800'];
    expect(stringifyJson([new ExactNumber('1.50'), beside])).toBe(`[1.50,${JSON.stringify(beside)}]`);
  });
  fc.assert(property, { ...SETTINGS, numRuns: 300 });
});

test('a long document comes back as it was written', () => {
  const row = (_, n) => `{"id":1234567890${100_000_000 + n},"amount":${n}.50,"key${n}":${n}}`;
  const text = `[${Array.from({ length: 3000 }, row)},${'7'.repeat(2000)}]`;
  expect(stringifyJson(parseJson(text, { keepSpelling: true }))).toBe(text);
});

test('nesting is limited alike with and without spelling', () => {
  for (const keepSpelling of [true, false]) {
    expect(parseJson('[{"a":[1]}]', { nesting: 3, keepSpelling })).toEqual([{ a: [1] }]);
    expect(() => parseJson('[{"a":[1]}]', { nesting: 2, keepSpelling })).toThrow('limits.nesting (2)');
  }
});
