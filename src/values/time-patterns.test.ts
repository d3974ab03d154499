import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cel, compile, failureOf, scopeOf } from '../../test/values/support.ts';
import { createValueCompiler } from './compiler.ts';
import { formatInPattern, parseInPattern } from './time-patterns.ts';

test.each([
  ['timestamp("2026-03-01T10:00:00.000+0100")', '2026-03-01T09:00:00.000Z'],
  ['timestamp("2026-03-01 10:00:00.123456-05")', '2026-03-01T15:00:00.123Z'],
  ['timestamp("2026-03-01 10:00:00 UTC")', '2026-03-01T10:00:00.000Z'],
  ['timestamp("2026-03-01t10:00z")', '2026-03-01T10:00:00.000Z'],
  ['parseTime("31.01.2026 09:30", "dd.MM.yyyy HH:mm", "Europe/Berlin")', '2026-01-31T08:30:00.000Z'],
  ['parseTime("7/4/26 12:05 am", "M/d/yy h:mm a", "-05:30")', '2026-07-04T05:35:00.000Z'],
  ['parseTime("20260131", "yyyyMMdd")', '2026-01-31T00:00:00.000Z'],
  ['parseTime("Sat, 31 Jan 2026 09:30 +0100", "EEE, d MMM yyyy HH:mm ZZZ", "Asia/Tokyo")', '2026-01-31T08:30:00.000Z'],
  ['parseTime("25.10.2026 02:30", "dd.MM.yyyy HH:mm", "Europe/Berlin", "earlier")', '2026-10-25T00:30:00.000Z'],
  ['parseTime("25.10.2026 02:30", "dd.MM.yyyy HH:mm", "Europe/Berlin", "later")', '2026-10-25T01:30:00.000Z'],
  ['formatTime("2026-07-31T22:30:00Z", "dd.MM.yyyy HH:mm ZZ", "europe/berlin")', '01.08.2026 00:30 +02:00'],
  [`formatTime(0, "EEEE, MMMM d 'at' h:mm a")`, 'Thursday, January 1 at 12:00 AM'],
])('%s', (code, expected) => expect(cel(code)).toBe(expected));

test.each([
  ['parseTime("31.02.2026", "dd.MM.yyyy")', /does not exist/],
  ['parseTime("2026-01-31", "dd.MM.yyyy")', /does not fit/],
  ['parseTime("31.01.", "dd.MM.")', /must have the year/],
  ['parseTime("31.01.2026 09:30", "dd.MM.yyyy HH:mm")', /needs a zone/],
  ['parseTime("31.01.2026 09:30", "dd.MM.yyyy HH:mm", "local")', /time zone/],
  ['parseTime("29.03.2026 02:30", "dd.MM.yyyy HH:mm", "Europe/Berlin")', /skip this time/],
  ['parseTime("25.10.2026 02:30", "dd.MM.yyyy HH:mm", "Europe/Berlin")', /twice/],
  ['parseTime("1/31/2026 13:00 AM", "M/d/yyyy h:mm a", "UTC")', /does not fit/],
  ['parseTime("5.7.104", "d.M.yy")', /does not fit/],
  ['parseTime("2026 13 1 PM", "yyyy H h a", "UTC")', /either H or h/],
  ['parseTime("2026111", "yyyyMd")', /two letters each/],
  ['parseTime("2026-01-31 09:30 +530", "yyyy-MM-dd HH:mm ZZZ")', /offset that does not exist/],
  ['parseTime("2026-01-31 09:30 -030", "yyyy-MM-dd HH:mm ZZZ")', /offset that does not exist/],
  ['parseTime("2026-01-31 09:30 +01:75", "yyyy-MM-dd HH:mm ZZ")', /offset that does not exist/],
  ['formatTime(0, "YYYY-MM-DD")', /may hold yyyy/],
  ['formatTime(0, "yyyy-mm-dd")', /the month is MM/],
  ['formatTime(0, "yyyy-mm-dd HH:mm")', /the month is MM/],
  ['formatTime(0, "yyyy-MM-dd HH:MM")', /the month is MM/],
  ['formatTime(0, "hh:mm")', /go together/],
])('%s fails', (code, cause) => expect(failureOf(() => cel(code)).message).toMatch(cause));

test('a time is read back from what was written, in any zone', () => {
  const zones = fc.constantFrom('UTC', 'Europe/Berlin', 'America/Sao_Paulo', 'Australia/Lord_Howe', '-00:30');
  const patterns = fc.constantFrom('M/d/yyyy h:mm a', 'yyyyMMddHHmm', 'dMMMyyyy Hmm ZZZ', "yyyy-MM-dd'T'HH:mmZZ");
  const property = fc.property(fc.nat(2_000_000), patterns, zones, (quarters, pattern, zone) => {
    const time = new Date(quarters * 900_000);
    const text = formatInPattern(time, pattern, zone);
    expect(['earlier', 'later'].map((which) => parseInPattern(text, pattern, zone, which))).toContainEqual(time);
  });
  fc.assert(property, { seed: 18 });
});

test("a plugin's function of the same name wins", () => {
  const compiler = createValueCompiler([{ name: 'formatTime', summary: '', parameters: [], call: () => 'mine' }]);
  expect(compile('${formatTime()}', 'value', compiler).evaluate(scopeOf())).toBe('mine');
});
