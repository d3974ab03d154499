import { type Caller, permit } from '../access/caller.ts';
import { type Scheduled, scheduledOf, underTiming } from '../background/schedules/scheduled-workflows.ts';
import type { Scheduler } from '../background/schedules/scheduler.ts';
import type { TenantRuns, TenantTicks } from '../background/schedules/tenant-ticks.ts';
import { SCHEDULE_CALLER, type Ticks } from '../background/schedules/ticks.ts';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { Schedule } from '../engine/plan.ts';
import type { RunState } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { LiveCatalog } from '../registry/live-catalog.ts';
import type { RunStore } from '../store/runs/run-store.ts';
import type { FailingTenant, ScheduleStore } from '../store/schedules/schedule-store.ts';

export type ScheduleView = Schedule['timing'] & {
  workflow: string;
  tenants?: Schedule['tenants'];
  paused: boolean;
  /** Null while it is paused. In the past if no instance has acted on it yet. */
  nextTick: string | null;
  skipped: number;
  /** Newest first. */
  lastRuns: { id: string; tenant?: string; state: RunState; startedAt: number; attention: boolean }[];
  /** With many tenants, `lastRuns` may hold none of these. */
  failingTenants?: FailingTenant[];
};

export interface ScheduleService {
  list(caller: Caller): Promise<ScheduleView[]>;
  pause(caller: Caller, workflow: string): Promise<ScheduleView>;
  resume(caller: Caller, workflow: string): Promise<ScheduleView>;
  /** Ticks now, even while it is paused. One with tenants does so for them all, unless `tenant` names one. */
  run(caller: Caller, workflow: string, tenant?: string): Promise<{ runId: string } | TenantRuns>;
}

export interface ScheduleServiceParts {
  catalog: Pick<LiveCatalog, 'entry' | 'entries'>;
  schedules: ScheduleStore;
  store: RunStore;
  ticks: Ticks;
  tenantTicks: TenantTicks;
  scheduler: Pick<Scheduler, 'review'>;
  clock: Clock;
  log: Log;
}

const LAST_RUNS_SHOWN = 5;
const FAILING_TENANTS_SHOWN = 100;

export function createScheduleService(parts: ScheduleServiceParts): ScheduleService {
  const { catalog, schedules, store, ticks, tenantTicks, scheduler, clock, log } = parts;

  function find(caller: Caller, workflow: string): Scheduled {
    permit(caller, 'edit');
    const scheduled = scheduledOf(catalog.entry(workflow));
    if (scheduled) return scheduled;
    throw new Failure('not_found', `There is no valid workflow "${workflow}" with a schedule.`);
  }

  async function viewOf(scheduled: Scheduled): Promise<ScheduleView> {
    const { timing, timetable, tenants } = scheduled.schedule;
    const { workflow, paused, doneUntil } = underTiming(await schedules.get(scheduled.workflow.name), scheduled);
    const skipped = await schedules.countSkipped(workflow);
    const runs = await store.list({ workflow, owner: SCHEDULE_CALLER.id, limit: LAST_RUNS_SHOWN });
    const lastRuns = runs.map(({ id, tenant, state, startedAt, attention }) => ({
      id,
      tenant,
      state,
      startedAt,
      attention,
    }));
    const nextTick = paused ? null : new Date(timetable.next(doneUntil)).toJSON();
    const failing = tenants && (await schedules.failingTenants(workflow, FAILING_TENANTS_SHOWN));
    const failingTenants = failing?.filter(({ tenant }) => tenants === 'all' || tenants?.includes(tenant));
    return { workflow, ...timing, tenants, paused, nextTick, skipped, lastRuns, failingTenants };
  }

  async function setPaused(caller: Caller, workflow: string, paused: boolean): Promise<ScheduleView> {
    const scheduled = find(caller, workflow);
    await ticks.setPaused(scheduled, paused, clock.now());
    const audit = paused ? 'schedule.pause' : 'schedule.resume';
    log.info({ audit, caller: caller.name, workflow }, paused ? 'Schedule paused' : 'Schedule resumed');
    return viewOf(scheduled);
  }

  async function tickNow(scheduled: Scheduled, tenant: string | undefined): Promise<{ runId: string } | TenantRuns> {
    if (tenant === undefined && !scheduled.schedule.tenants)
      return { runId: await ticks.tickNow(scheduled, clock.now()) };
    const started = await tenantTicks.tickNow(scheduled, clock.now(), tenant);
    return (tenant !== undefined && started.runs[0]) || started;
  }

  return {
    async list(caller) {
      permit(caller, 'view');
      const views: ScheduleView[] = [];
      for (const scheduled of catalog.entries().flatMap((entry) => scheduledOf(entry) ?? []))
        views.push(await viewOf(scheduled));
      return views.sort((a, b) => (a.workflow < b.workflow ? -1 : 1));
    },
    pause: (caller, workflow) => setPaused(caller, workflow, true),
    resume: (caller, workflow) => setPaused(caller, workflow, false),
    async run(caller, workflow, tenant) {
      const started = await tickNow(find(caller, workflow), tenant);
      const runId = 'runId' in started ? started.runId : undefined;
      log.info({ audit: 'schedule.run', caller: caller.name, workflow, tenant, runId }, 'Schedule run by hand');
      scheduler.review(workflow);
      return started;
    },
  };
}
