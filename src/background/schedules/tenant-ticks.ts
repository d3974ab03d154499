import type { Log } from '../../base/log.ts';
import { latestDue } from '../../base/timetable.ts';
import type { Config } from '../../config/schema.ts';
import { getOwn } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import type { Catalog } from '../../registry/catalog.ts';
import { footprintOf } from '../../runs/footprint.ts';
import type { ScheduleRecord, ScheduleStore } from '../../store/schedules/schedule-store.ts';
import type { Tenant } from '../../tenants/tenant.ts';
import type { TenantDirectory } from '../../tenants/tenant-directory.ts';
import { type Scheduled, underTiming } from './scheduled-workflows.ts';
import type { Ticks } from './ticks.ts';

export interface TenantTickParts {
  ticks: Ticks;
  schedules: ScheduleStore;
  tenants: Pick<TenantDirectory, 'all' | 'find' | 'lookUp' | 'isCurrent' | 'refresh'>;
  catalog: Pick<Catalog, 'find'>;
  connections: Config['connections'];
  log: Log;
}

export interface TenantRuns {
  runs: { tenant: string; runId: string }[];
  skipped: { tenant: string; detail: string }[];
}

/** These share one commit. */
const TENANTS_AT_ONCE = 50;

/**
 * Spreads a schedule's ticks over its tenants. Each tenant has a record of its own, so one whose run hangs is skipped
 * alone. The record with no tenant holds the pause, and moves on once every tenant has had the tick.
 */
export class TenantTicks {
  readonly #parts: TenantTickParts;

  constructor(parts: TenantTickParts) {
    this.#parts = parts;
  }

  /** As `Ticks.look`, for a schedule with or without tenants. */
  async look(scheduled: Scheduled, now: number): Promise<number> {
    const { ticks, schedules } = this.#parts;
    const { workflow, schedule } = scheduled;
    if (!schedule.tenants) return ticks.look(scheduled, now);
    const stored = await schedules.get(workflow.name);
    const whole = underTiming(stored, scheduled);
    const tick = whole.paused ? undefined : latestDue(schedule.timetable, whole.doneUntil, now);
    let due = schedule.timetable.next(now);
    const owed = whole.paused ? [] : await schedules.tenantsOwedTick(workflow.name);
    if (tick !== undefined || owed.length > 0) {
      const tenants = await this.#tenantsOf(scheduled, tick !== undefined);
      await inGroups(tick === undefined ? tenants.filter(({ id }) => owed.includes(id)) : tenants, async (tenant) => {
        const own = tenant.isServing ? await ticks.look(forTenant(scheduled, tenant, whole), now) : due;
        due = Math.min(due, own);
      });
    }
    // If this is refused, another instance has done the same, or the schedule was paused.
    if (tick !== undefined || whole !== stored)
      await schedules.advance({ ...whole, doneUntil: tick ?? whole.doneUntil });
    return due;
  }

  /** A tick that a person asks for: for all the schedule's tenants, or `only` for one. */
  async tickNow(scheduled: Scheduled, now: number, only?: string): Promise<TenantRuns> {
    const { ticks, schedules, tenants: directory } = this.#parts;
    if (only !== undefined) await directory.lookUp(only);
    const tenants = (await this.#tenantsOf(scheduled, false)).filter(({ id }) => (only ?? id) === id);
    if (only !== undefined && tenants.length === 0) throw new Failure('not_found', 'The schedule has no such tenant.');
    const whole = underTiming(await schedules.get(scheduled.workflow.name), scheduled);
    const result: TenantRuns = { runs: [], skipped: [] };
    await inGroups(tenants, async (tenant) => {
      try {
        result.runs.push({ tenant: tenant.id, runId: await ticks.tickNow(forTenant(scheduled, tenant, whole), now) });
      } catch (error) {
        const { code, message } = Failure.from(error);
        if (code !== 'conflict' || only !== undefined) throw error;
        result.skipped.push({ tenant: tenant.id, detail: message });
      }
    });
    return result;
  }

  async #tenantsOf({ workflow, schedule }: Scheduled, warns: boolean): Promise<Tenant[]> {
    const { tenants, catalog, connections, log } = this.#parts;
    if (!tenants.isCurrent) await tenants.refresh();
    if (schedule.tenants === 'all') {
      const { upstreams } = await footprintOf(workflow, catalog);
      const needed = upstreams.filter((name) => getOwn(connections, name)?.perTenant);
      return tenants
        .all()
        .filter(({ isServing, life }) => isServing && needed.every((name) => life.upstream.has(name)));
    }
    const listed = schedule.tenants ?? [];
    const missing = listed.filter((id) => !tenants.find(id)?.isServing);
    if (warns && missing.length > 0)
      log.warn({ workflow: workflow.name, tenants: missing }, 'A schedule lists tenants that do not exist');
    return listed.flatMap((id) => (missing.includes(id) ? [] : (tenants.find(id) ?? [])));
  }
}

function forTenant(scheduled: Scheduled, { id }: Tenant, whole: ScheduleRecord): Scheduled {
  return { ...scheduled, tenant: { id, whole } };
}

/** One tenant's failure does not keep the rest from their turn. It rejects at the end, with the first. */
async function inGroups(tenants: readonly Tenant[], work: (tenant: Tenant) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  for (let done = 0; done < tenants.length; done += TENANTS_AT_ONCE) {
    const group = tenants.slice(done, done + TENANTS_AT_ONCE);
    const before = errors.length;
    await Promise.all(group.map((tenant) => work(tenant).catch((error) => errors.push(error))));
    // The store is away.
    if (errors.length - before === group.length) break;
  }
  if (errors.length > 0) throw errors[0];
}
