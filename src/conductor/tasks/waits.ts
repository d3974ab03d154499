import type { Json, JsonObject } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import { joinTemplate } from '../../values/template.ts';
import type { Conversion, Task } from '../conversion.ts';
import { Fields, Unconvertible } from '../fields.ts';
import { returnCompletionValue, scriptSteps } from './scripts.ts';

/** The time allowed for a wait that Conductor does not limit, or whose length is not known when importing. */
export const OPEN_WAIT_MS = 365 * 86_400_000;

export function convertWait(task: Task, conversion: Conversion): JsonObject[] {
  const { id, input } = task;
  const [duration, until] = ['duration', 'until'].map((key) => input.text(key)?.trim() || undefined);
  if (duration !== undefined && until !== undefined) throw new Unconvertible('It has both "duration" and "until".');
  const written = duration ?? until;
  if (written === undefined) return convertSignalWait(task, conversion);
  // The other inputs are only for people to see.
  input.rest();
  const wait = conversion.newId(`${id}_wait`);
  const output = { id, type: 'transform', value: {} };
  if (duration !== undefined && !duration.includes('${'))
    return [waitStep(wait, readNow(readDuration, duration), conversion), output];

  conversion.waitsMs += OPEN_WAIT_MS;
  if (until !== undefined) conversion.note('An "until" with no time zone is now read as UTC.');
  const read = until === undefined ? readDuration : readMoment;
  const steps = written.includes('${') ? readLater(read, written, task, conversion) : [];
  const milliseconds = steps[0] ? `${steps[0].id}.milliseconds` : readNow(read, written);
  const length = until === undefined ? milliseconds : `max(0, ${milliseconds} - epochSeconds(now()) * 1000)`;
  return [...steps, { id: wait, type: 'wait', duration: `\${${length}}ms` }, output];
}

/** HUMAN, and a WAIT with no end of its own. */
export function convertSignalWait({ id, ref, input, settings, timeoutMs }: Task, conversion: Conversion): JsonObject[] {
  input.rest();
  const signal = conversion.newId(`${id}_signal`);
  const limit = timeoutMs || OPEN_WAIT_MS;
  conversion.waitsMs += limit;
  // Each pass has its own key, as it has its own name in Conductor. Under one key, a second "yes" would be a repeat.
  const key = joinTemplate([{ code: 'run.id' }, `:${ref}`, ...(conversion.loop ? ['__', { code: 'index + 1' }] : [])]);
  conversion.note(
    `It now waits at most ${formatDuration(limit)} for POST /api/signals with the key RUN_ID:${ref}${conversion.loop ? '__ITERATION' : ''}, whose value is its output.`,
  );
  return [
    { id: signal, type: 'await', key, ...settings, timeout: formatDuration(limit) },
    { id, type: 'transform', value: `\${${signal} == null ? {} : ${signal}}` },
  ];
}

export function waitStep(id: string, milliseconds: number, conversion: Conversion): JsonObject {
  conversion.waitsMs += milliseconds;
  return { id, type: 'wait', duration: formatDuration(milliseconds) };
}

function readNow(read: (text: Json) => number, text: string): number {
  try {
    return read(text);
  } catch (error) {
    throw new Unconvertible((error as Error).message);
  }
}

function readLater(read: (text: Json) => number, text: string, task: Task, conversion: Conversion): JsonObject[] {
  const id = conversion.newId(`${task.id}_time`);
  const reading = { ...task, id, input: new Fields({ text }, 'The input'), settings: {}, isLast: false };
  const body = returnCompletionValue('javascript', `(${read})($.text)`);
  return scriptSteps(reading, body, '{ milliseconds: result }', conversion);
}

// For a time that comes from data, these two run in a script step, so they can use nothing outside themselves.

function readDuration(text: Json): number {
  const units =
    /^(?=\d)(?:(\d+)(?:days?|d))?(?:(\d+)(?:hours?|hrs?|h))?(?:(\d+)(?:minutes?|mins?|m))?(?:(\d+)(?:seconds?|secs?|s))?$/i;
  const found = units.exec(String(text).replace(/\s/g, ''));
  if (!found) throw new Error('"duration" must read like 1d 2h 3m 4s.');
  return [86_400, 3600, 60, 1].reduce((sum, seconds, index) => sum + Number(found[index + 1] ?? 0) * seconds * 1000, 0);
}

function readMoment(text: Json): number {
  const found = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d)(?: (?:GMT|UTC|(?:GMT)?([+-]\d\d):?(\d\d)))?)?$/.exec(String(text));
  const zone = found?.[3] ? `${found[3]}:${found[4]}` : 'Z';
  const moment = found ? Date.parse(`${found[1]}T${found[2] ?? '00:00'}:00${zone}`) : Number.NaN;
  if (Number.isNaN(moment))
    throw new Error('"until" must read like 2030-01-31, 2030-01-31 09:30 or 2030-01-31 09:30 GMT+02:00.');
  return moment;
}
