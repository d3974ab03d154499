import type { Schedule, Workflow } from '../../engine/plan.ts';
import type { CatalogEntry } from '../../registry/catalog-entry.ts';
import type { ScheduleRecord } from '../../store/schedules/schedule-store.ts';

export interface Scheduled {
  readonly workflow: Workflow;
  readonly schedule: Schedule;
  /** When this version was saved, in milliseconds since the epoch. */
  readonly savedAt: number;
  /** Narrows a schedule that has tenants to one of them. `whole` is the record of the schedule itself. */
  readonly tenant?: { readonly id: string; readonly whole: ScheduleRecord };
}

/** Undefined for a workflow that has no schedule, or is no longer valid. */
export function scheduledOf(entry: CatalogEntry | undefined): Scheduled | undefined {
  const schedule = entry?.mayHaveSchedule ? entry.compile().plan?.schedule : undefined;
  return entry && schedule && { workflow: entry.workflow(), schedule, savedAt: Date.parse(entry.stored.savedAt) };
}

/** A timing that is new or changed counts from when it was saved, so that it makes up for no earlier tick. */
export function underTiming(record: ScheduleRecord, { schedule, savedAt, tenant }: Scheduled): ScheduleRecord {
  if (tenant) {
    const { timing, paused, doneUntil } = tenant.whole;
    return { ...record, timing, paused, doneUntil: Math.max(record.doneUntil, doneUntil) };
  }
  const timing = JSON.stringify(schedule.timing);
  return record.timing === timing ? record : { ...record, timing, doneUntil: Math.max(record.doneUntil, savedAt) };
}
