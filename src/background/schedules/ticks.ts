import { randomUUID } from 'node:crypto';
import type { Log } from '../../base/log.ts';
import { latestDue } from '../../base/timetable.ts';
import type { JournalSettings } from '../../engine/journal/journal.ts';
import { jsonRequest, type RunRequest } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { RunEnvironment } from '../../engine/run/setting.ts';
import { tenantNamedBy } from '../../engine/scope/tenant.ts';
import { conflict } from '../../runs/ended-run.ts';
import { newRun } from '../../runs/journalled-runs.ts';
import type { RunHistory } from '../../runs/run-history.ts';
import { encodeInput, type Owner } from '../../runs/run-input.ts';
import type { RunStore } from '../../store/runs/run-store.ts';
import type { ScheduleRecord, ScheduleStore } from '../../store/schedules/schedule-store.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { judgeLastRun, type Verdict } from './last-run.ts';
import { type Scheduled, underTiming } from './scheduled-workflows.ts';

export interface TickParts {
  schedules: ScheduleStore;
  store: RunStore;
  environment: RunEnvironment;
  settings: JournalSettings;
  history: Pick<RunHistory, 'recount'>;
  telemetry: Pick<Telemetry, 'ticked'>;
  log: Log;
}

export const SCHEDULE_CALLER: Owner = { id: 'schedule', name: 'schedule', claims: {} };

/** How often a rerun is looked at, while a tick waits to follow it. */
const LOOK_AT_RERUN_MS = 1000;

/** Acts on ticks. Each change holds only if no other instance has made one since the schedule was read. */
export class Ticks {
  readonly #parts: TickParts;

  constructor(parts: TickParts) {
    this.#parts = parts;
  }

  /** Does what is due, and gives the time at which to look again. */
  async look(scheduled: Scheduled, now: number): Promise<number> {
    const { workflow, schedule } = scheduled;
    for (;;) {
      const stored = await this.#parts.schedules.get(workflow.name, scheduled.tenant?.id);
      const record = underTiming(stored, scheduled);
      const tick = record.paused ? undefined : latestDue(schedule.timetable, record.doneUntil, now);
      const owed = record.paused ? undefined : record.owedTick;
      const next = schedule.timetable.next(now);
      if (tick === undefined && owed === undefined) {
        if (record === stored || scheduled.tenant || (await this.#parts.schedules.advance(record))) return next;
        continue;
      }
      const verdict = await judgeLastRun(record, workflow.version, this.#parts);
      if (tick !== undefined) await this.#act(scheduled, record, tick, verdict);
      else if (verdict.kind === 'busy') return Math.min(next, now + LOOK_AT_RERUN_MS);
      else await this.#followRerun(scheduled, record, owed as number, verdict);
    }
  }

  /** A tick that a person asks for. Gives the id of the run, or rejects with a 409 where a tick would be skipped. */
  async tickNow(scheduled: Scheduled, now: number): Promise<string> {
    for (;;) {
      const record = underTiming(
        await this.#parts.schedules.get(scheduled.workflow.name, scheduled.tenant?.id),
        scheduled,
      );
      const verdict = await judgeLastRun(record, scheduled.workflow.version, this.#parts);
      if (verdict.kind === 'busy') throw conflict(`The schedule's last run (${verdict.run.id}) has not ended.`);
      if (verdict.kind === 'needsPerson') {
        await this.#markForPerson(verdict);
        throw conflict(`The schedule's last run (${verdict.run.id}) needs a person. ${verdict.why}`);
      }
      // Another instance's clock may be ahead, and `run.scheduledAt` must not go back.
      const runId = await this.#act(scheduled, record, Math.max(now, record.doneUntil), verdict);
      if (runId) return runId;
    }
  }

  /** The ticks of a pause are not made up for. */
  async setPaused(scheduled: Scheduled, paused: boolean, now: number): Promise<void> {
    const { schedules } = this.#parts;
    for (;;) {
      const record = underTiming(await schedules.get(scheduled.workflow.name), scheduled);
      if (record.paused === paused) return;
      const doneUntil = Math.max(record.doneUntil, now);
      if (await schedules.advance({ ...record, paused, doneUntil, owedTick: undefined })) return;
    }
  }

  /** Gives the id of the run that it started or reran. */
  async #act(
    scheduled: Scheduled,
    before: ScheduleRecord,
    tick: number,
    verdict: Verdict,
  ): Promise<string | undefined> {
    const record = { ...before, doneUntil: Math.max(before.doneUntil, tick) };
    if (verdict.kind === 'clear') return this.#start(scheduled, record, tick);
    if (verdict.kind !== 'rerun') return this.#skip(record, verdict);
    const { schedules, history, telemetry, log } = this.#parts;
    const { run, change, reruns } = verdict;
    const advanced = { ...record, reruns, owedTick: record.paused ? undefined : tick };
    if (!(await schedules.advance(advanced, { rerun: run, change }))) return undefined;
    telemetry.ticked(record.workflow, 'rerun');
    log.info({ workflow: record.workflow, tenant: run.tenant, runId: run.id }, 'A schedule reruns its last run');
    if (run.attention) await history.recount();
    return run.id;
  }

  /** If the rerun failed, trying again is left to the next tick. */
  async #followRerun(scheduled: Scheduled, record: ScheduleRecord, tick: number, verdict: Verdict): Promise<void> {
    if (verdict.kind === 'needsPerson') await this.#markForPerson(verdict);
    if (verdict.kind === 'clear' && verdict.hasCompleted) await this.#start(scheduled, record, tick);
    else await this.#parts.schedules.advance({ ...record, owedTick: undefined });
  }

  async #start({ workflow, schedule }: Scheduled, record: ScheduleRecord, tick: number): Promise<string | undefined> {
    const request = jsonRequest(schedule.input);
    const input = {
      request,
      tenant: record.tenant ?? (await this.#ownTenant(workflow, request)),
      caller: SCHEDULE_CALLER,
      isAdmitted: true,
      scheduledAt: tick,
    };
    const start = newRun(randomUUID(), workflow, input, true);
    const advanced = { ...record, run: start.id, reruns: 0, owedTick: undefined };
    if (!(await this.#parts.schedules.advance(advanced, { start, input: encodeInput(input) }))) return undefined;
    this.#parts.telemetry.ticked(workflow.name, 'started');
    return start.id;
  }

  /** If it cannot be worked out, the run fails with the reason before its first step. */
  async #ownTenant({ plan }: Workflow, request: RunRequest): Promise<string | undefined> {
    const program = { ...plan.program, allow: undefined };
    const named = await tenantNamedBy(program, request, SCHEDULE_CALLER, this.#parts.environment).catch(
      () => undefined,
    );
    return named?.id;
  }

  async #skip(record: ScheduleRecord, verdict: Verdict): Promise<undefined> {
    if (verdict.kind === 'needsPerson') await this.#markForPerson(verdict);
    if (await this.#parts.schedules.advance({ ...record, skipped: record.skipped + 1 }))
      this.#parts.telemetry.ticked(record.workflow, 'skipped');
    return undefined;
  }

  async #markForPerson({ run, why }: Verdict & { kind: 'needsPerson' }): Promise<void> {
    const { store, history, log } = this.#parts;
    if (run.attention || !(await store.revise(run.id, run.revision, { attention: true }))) return;
    const fields = { runId: run.id, workflow: run.workflow, tenant: run.tenant, attention: true };
    log.error(fields, `A schedule starts no runs until a person has dealt with its last one. ${why}`);
    await history.recount();
  }
}
