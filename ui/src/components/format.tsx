import { createElement, Fragment, type ReactNode } from 'react';

const relative = new Intl.RelativeTimeFormat('en', { style: 'long' });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const list = new Intl.ListFormat('en-GB');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** With `isDue` it is a time to come, such as a schedule's next tick. */
export function TimeAgo({ time, isDue }: { time: string | number; isDue?: boolean }): ReactNode {
  const date = new Date(time);
  const ahead = date.getTime() - Date.now();
  const unit = UNITS.find(([, size]) => Math.abs(ahead) >= size);
  const soon = ahead > 0 ? relative.format(Math.ceil(ahead / 1000), 'second') : 'now';
  return (
    <time dateTime={date.toISOString()} title={absolute.format(date)}>
      {unit ? relative.format(Math.trunc(ahead / unit[1]), unit[0]) : isDue ? soon : 'just now'}
    </time>
  );
}

/** With its zone, since it is compared with other systems' records. Today's has no date. */
export function clockTime(time: number): string {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return new Date(time).toLocaleString(undefined, { dateStyle: isToday ? undefined : 'medium', timeStyle: 'long' });
}

export function elapsed(milliseconds: number): string {
  if (milliseconds < 1000) return `${Number(milliseconds.toFixed(milliseconds < 10 ? 1 : 0))} ms`;
  if (milliseconds < 120_000) return `${Number((milliseconds / 1000).toFixed(2))} s`;
  if (milliseconds < 7_200_000) return `${Number((milliseconds / 60_000).toFixed(1))} min`;
  return `${Number((milliseconds / 3_600_000).toFixed(1))} h`;
}

/** Names in a sentence, each in quotes as in the bridge's own messages. */
export function named(names: readonly string[]): string {
  return list.format(Array.from(new Set(names), (name) => `"${name}"`));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Text in which backticks mark code. Everything else is shown as it is. */
export function Prose({ text = '' }: { text: string | undefined }): ReactNode {
  const parts = text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? createElement('code', null, part) : part));
  return createElement(Fragment, null, ...parts);
}
