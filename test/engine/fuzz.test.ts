import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExactNumber } from '../../src/data/exact-number.ts';
import { parseJson, stringifyJson } from '../../src/data/json-text.ts';
import { formatDuration, formatSize, parseDuration, parseRate, parseSize } from '../../src/data/quantities.ts';
import { SourceDocument } from '../../src/document/source-document.ts';
import { parseRoute } from '../../src/engine/compile/route.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { packageFile } from '../../src/package-files.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';

/** FUZZ_SECONDS=60 searches on with new seeds, for that long in each test. */
const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const runs = (numRuns) => (seconds ? { numRuns: 1e9, interruptAfterTimeLimit: seconds * 1000 } : { seed: 7, numRuns });
const options = { timeout: 180_000 + seconds * 2000 };
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));

const compiler = createCompiler(
  { connections: ['shop', 'bank'], brokers: [], secrets: ['webhookKey'] },
  limitsSchema.parse({}),
);
const examples = readdirSync(packageFile('examples'), { recursive: true })
  .filter((name) => /(?<!\.test|bridge)\.yaml$/.test(name) && !name.includes('openapi'))
  .map((name) => readFileSync(packageFile(`examples/${name}`), 'utf8'));

function expectPlanOrFindings(text) {
  const { plan, findings } = compiler.compile(text);
  expect(plan === undefined).toBe(findings.length > 0);
  const reviewed = compiler.review(text, { has: () => false, names: () => [], signatureOf: () => undefined });
  for (const { line, column } of [...findings, ...reviewed.findings]) expect(Math.min(line, column)).toBeGreaterThan(0);
}

function placesIn(value) {
  if (typeof value !== 'object' || value === null || value instanceof ExactNumber) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

test('damaged text gives a plan or findings', options, () => {
  const insertion = textOf(
    '{',
    '}',
    '[',
    ']',
    ':',
    ' ',
    '\n',
    '- ',
    '"',
    "'",
    '${',
    '&a ',
    '*a',
    '!!',
    '#',
    '\t',
    '|',
    '?',
    '\ud800',
    '\0',
  );
  fc.assert(
    fc.property(fc.constantFrom(...examples), fc.nat(), fc.nat(30), insertion, (text, place, removed, inserted) => {
      const at = place % text.length;
      expectPlanOrFindings(text.slice(0, at) + inserted + text.slice(at + removed));
    }),
    runs(400),
  );
});

test('any value in any place gives a plan or findings', options, () => {
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    textOf('${', '}', '{', 'id', 'context', '.', '?', 'https://', '/', '#', '$.', 'steps', ' ', '*'),
  );
  const keys = fc.constantFrom(
    undefined,
    'when',
    'catch',
    'compensate',
    'children',
    'dependsOn',
    'output',
    'paginate',
    'type',
    'retry',
    '__proto__',
  );
  fc.assert(
    fc.property(
      fc.constantFrom(...examples),
      fc.array(fc.tuple(fc.nat(), keys, value), { minLength: 1, maxLength: 3 }),
      (text, changes) => {
        const definition = new SourceDocument(text).value;
        for (const [choice, newKey, replacement] of changes) {
          const places = placesIn(definition);
          const [parent, key] = places[choice % places.length];
          Object.defineProperty(parent, newKey ?? key, {
            value: structuredClone(replacement),
            enumerable: true,
            configurable: true,
            writable: true,
          });
        }
        expectPlanOrFindings(stringifyJson(definition));
      },
    ),
    runs(1000),
  );
});

test('a route is refused, or keeps its path', options, () => {
  fc.assert(
    fc.property(
      fc.constantFrom('GET /', 'POST ', ''),
      textOf('/', '{', '}', 'id', 'a', ' ', '.', '%', ':', '?', 'é'),
      (start, rest) => {
        const route = parseRoute(start + rest);
        if (typeof route === 'string') return;
        expect(route.segments.map((segment) => `/${segment.literal ?? `{${segment.parameter}}`}`).join('')).toBe(
          route.path,
        );
      },
    ),
    runs(3000),
  );
});

test('a quantity is refused or is a finite amount, and what is printed reads back', options, () => {
  fc.assert(
    fc.property(
      textOf('1', '0', '.', 'm', 's', 'h', 'd', '-', 'e', ' ', 'KiB', 'B', '/', '9'.repeat(400)),
      fc.nat(),
      (text, amount) => {
        for (const result of [parseDuration(text), parseSize(text), parseRate(text)?.perMs]) {
          expect(result === undefined || (Number.isFinite(result) && result >= 0)).toBe(true);
        }
        expect([parseDuration(formatDuration(amount)), parseSize(formatSize(amount))]).toEqual([amount, amount]);
      },
    ),
    runs(3000),
  );
});

test('JSON keeps the value of every number, and leaves text that looks like one alone', options, () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/);
  const scaled = (text) => {
    const [, whole, fraction = '', exponent = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text);
    return BigInt(whole + fraction) * 10n ** BigInt(1100 + Number(exponent) - fraction.length);
  };
  fc.assert(
    fc.property(
      number,
      fc.string({ unit: fc.constantFrom('\\', '"', '1234567890123456', '[', 'e') }),
      (digits, text) => {
        const source = `{"__proto__":${JSON.stringify(text)},"n":[${digits}]}`;
        const parsed = parseJson(source);
        expect(Object.values(parsed)[0]).toBe(text);
        expect(scaled(stringifyJson(parsed.n[0]))).toBe(scaled(digits));
        expect(stringifyJson(parseJson(source, { keepSpelling: true }))).toBe(source);
      },
    ),
    runs(3000),
  );
});
