import { z } from 'zod';
import { cronTimetable, intervalTimetable, type Timetable } from '../../base/timetable.ts';
import { namedZoneClock } from '../../base/zone-clock.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatDuration } from '../../data/quantities.ts';
import { duration } from '../../document/fields.ts';
import type { Report } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import { Failure } from '../../failure/failure.ts';
import { jsonRequest } from '../message/messages.ts';
import type { Schedule } from '../plan.ts';
import type { Program } from '../program.ts';
import { requireInputs } from '../scope/context-view.ts';
import { TENANT_ID, TENANT_ID_RULE } from '../scope/tenant.ts';

export const scheduleFields = z
  .strictObject({
    cron: z.string().optional().describe('Minute, hour, day, month and weekday, such as `0 6 * * MON-FRI`.'),
    timezone: z.string().optional().describe('For `cron`: a name such as `Europe/Berlin`. By default UTC.'),
    every: duration()
      .refine((milliseconds) => !(milliseconds < 1000), 'must be 1s or more')
      .optional()
      .describe('In place of `cron`: the time between ticks.'),
    input: z
      .custom<JsonObject>((input) => isJsonObject(input as Json), 'must be an object')
      .meta({ type: 'object' })
      .optional()
      .describe("The run's `context`."),
    tenants: z
      .union(
        [z.literal('all'), z.array(z.string().regex(TENANT_ID, TENANT_ID_RULE)).min(1)],
        'must be all, or a list of ids',
      )
      .optional()
      .describe('One run for each of these. `all` means those that have every connection which the workflow uses.'),
  })
  .refine(({ cron, every }) => cron !== undefined || every !== undefined, 'needs "cron" or "every"');

/** Undefined if it has findings. */
export function compileSchedule(fields: z.output<typeof scheduleFields>, report: Report): Schedule | undefined {
  const { cron, timezone, every, input = {} } = fields;
  const tenants = Array.isArray(fields.tenants) ? [...new Set(fields.tenants)] : fields.tenants;
  const refuse = (key: string, message: string, suggestion?: string): undefined =>
    void report({ code: 'invalid_value', path: ['schedule', key], message, suggestion });
  if (stringifyJson(input).includes('${')) refuse('input', '"input" is taken as written, so it cannot hold ${…}.');
  if (every !== undefined) {
    if (cron !== undefined) return refuse('every', 'A schedule takes either "cron" or "every".');
    if (timezone !== undefined) return refuse('timezone', '"timezone" goes with "cron"; "every" has no use for it.');
    return {
      timing: { every: formatDuration(every) },
      timetable: intervalTimetable(Math.round(every)),
      input,
      tenants,
    };
  }
  if (cron === undefined) return undefined;
  const zone = timezone ?? 'UTC';
  const isZone = namedZoneClock(zone) !== undefined;
  if (!isZone) {
    const suggestion = nearestName(zone, Intl.supportedValuesOf('timeZone'));
    refuse('timezone', '"timezone" must be the name of a time zone, such as Europe/Berlin.', suggestion);
  }
  const timetable = readCron(cron, isZone ? zone : 'UTC');
  if (typeof timetable === 'string') return refuse('cron', timetable);
  return { timing: { cron, timezone: zone }, timetable, input, tenants };
}

/** Reports what would make every scheduled run fail before its first step. */
export function checkScheduledInput({ input, tenants }: Schedule, program: Program, report: Report): void {
  const { inputSchema, requiredInputs, idempotencyKey } = program;
  if (idempotencyKey) {
    const message = 'Every tick has the same input, so with an "idempotencyKey" only the first could run.';
    report({ code: 'invalid_value', path: ['idempotencyKey'], message });
  }
  // The schedule names the tenant, and a tick has no request, so the workflow's own `tenant` must be optional.
  if (tenants && program.tenant && !program.tenant.whenMissing) {
    const message =
      'With "schedule.tenants", "tenant" must be one that a tick leaves out, such as ${context.customer?}.';
    report({ code: 'invalid_value', path: ['tenant'], message });
    return;
  }
  const { method, path, headers } = jsonRequest(input);
  const request = {
    method,
    path,
    headers,
    params: {},
    query: {},
    body: input,
    raw: stringifyJson(input),
  } as JsonObject;
  try {
    const context = inputSchema?.apply(input, new Set()) ?? input;
    requireInputs(requiredInputs, { read: (name) => (name === 'context' ? context : request) });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const message = `The schedule's "input" does not suit this workflow. ${error.message}`;
    report({ code: 'invalid_value', path: ['schedule', 'input'], message });
  }
}

/** Gives the fault, if it has one. */
function readCron(line: string, zone: string): Timetable | string {
  // The library also takes seconds, years and dates, by which a slip of one field would quietly mean something else.
  if (!/^\s*(?:@\w+|[^\s:]+(?:\s+[^\s:]+){4})\s*$/.test(line))
    return '"cron" must have five fields: minute, hour, day, month and weekday. For seconds, use "every".';
  try {
    const timetable = cronTimetable(line, zone);
    return timetable.next(Date.UTC(2024, 0)) === Infinity ? '"cron" matches no date.' : timetable;
  } catch (error) {
    return `"cron" cannot be read: ${(error as Error).message.replace(/^Cron\w+: |\.$/g, '')}.`;
  }
}
