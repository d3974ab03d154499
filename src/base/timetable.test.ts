import { expect, test } from 'vitest';
import { cronTimetable, intervalTimetable, latestDue, type Timetable } from './timetable.ts';

function between(timetable: Timetable, from: string, to: string): string[] {
  const moments: string[] = [];
  for (let at = timetable.next(Date.parse(from)); at < Date.parse(to); at = timetable.next(at))
    moments.push(new Date(at).toISOString().slice(5, 16));
  return moments;
}

test.each([
  ['Europe/Berlin', '30 2 * * *', ['03-29T01:00', '03-30T00:30', '10-25T00:30', '10-26T01:30']],
  ['America/New_York', '30 1 * * *', ['03-08T06:30', '03-09T05:30', '11-01T05:30', '11-02T06:30']],
  ['Australia/Lord_Howe', '15 2 * * *', ['04-04T15:45', '10-03T15:30', '10-04T15:15']],
  ['America/Santiago', '0 0 * * *', ['04-05T04:00', '09-06T04:00', '09-07T03:00']],
])('in %s, "%s" is due once on each day of a year', (zone, line, around) => {
  const moments = between(cronTimetable(line, zone), '2026-01-01T12:00Z', '2027-01-01T12:00Z');
  expect(moments).toHaveLength(365);
  expect(moments).toEqual(expect.arrayContaining(around));
});

test('the times of a skipped hour become one, and those of a repeated hour are not due again', () => {
  const halfHours = cronTimetable('*/30 * * * *', 'Europe/Berlin');
  expect(between(halfHours, '2026-03-29T00:15Z', '2026-03-29T01:45Z')).toEqual([
    '03-29T00:30',
    '03-29T01:00',
    '03-29T01:30',
  ]);
  expect(between(halfHours, '2026-10-25T00:15Z', '2026-10-25T02:15Z')).toEqual(['10-25T00:30', '10-25T02:00']);
  expect(between(halfHours, '2026-10-25T01:10Z', '2026-10-25T02:15Z')).toEqual(['10-25T02:00']);
});

test('of many missed moments, the latest is found', () => {
  const [from, now] = [Date.parse('2026-01-01T00:00Z'), Date.parse('2026-10-25T01:20:30.5Z')];
  expect(latestDue(cronTimetable('* * * * *', 'Europe/Berlin'), from, now)).toBe(Date.parse('2026-10-25T00:59Z'));
  expect(latestDue(intervalTimetable(1500), 0, 6000)).toBe(6000);
  expect(latestDue(intervalTimetable(1500), 6000, 7499)).toBeUndefined();
});
