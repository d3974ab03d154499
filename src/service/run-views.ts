import { systemClock } from '../base/clock.ts';
import type { RunTrace } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { StoredRun } from '../store/runs/run-store.ts';
import type { RunSummary } from './service.ts';

export const DEFAULT_LIMIT = 100;

export function withoutSteps({ steps: _, ...summary }: RunTrace): RunSummary {
  return summary;
}

export function summaryOf(run: StoredRun): RunSummary {
  const { id, workflow, version, state, caller, tenant, startedAt, attempt, ending } = run;
  const durationMs = state === 'running' || state === 'waiting' ? timeSince(startedAt) : 0;
  // In format 1, an interrupted run has no ending.
  const error =
    state === 'interrupted'
      ? ({ code: 'interrupted', detail: 'The instance stopped while the run was in progress.' } as const)
      : undefined;
  const marks = { background: run.background || undefined, attention: run.attention || undefined };
  return { id, workflow, version, state, caller, tenant, startedAt, durationMs, attempt, ...marks, error, ...ending };
}

/** Durations are written when a step or a run ends; until then they are the time so far. */
export function asOfNow(trace: RunTrace): RunTrace {
  const durationMs = timeSince(trace.startedAt);
  const steps = trace.steps.map((step) =>
    step.state === 'running' ? { ...step, durationMs: Math.max(0, Math.round(durationMs - step.startMs)) } : step,
  );
  return { ...trace, durationMs, steps };
}

/** The `cursor` that lists the runs after this one. */
export function cursorAfter({ startedAt, id }: RunSummary): string {
  return Buffer.from(`${startedAt} ${id}`).toString('base64url');
}

export function positionOf(cursor: string): Pick<StoredRun, 'startedAt' | 'id'> {
  const [, startedAt, id] = /^(\d+(?:\.\d+)?) ([\da-f-]{36})$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (id === undefined) throw new Failure('bad_request', '"cursor" must be the "next" of an earlier list.');
  return { startedAt: Number(startedAt), id };
}

/** The start may be by the database's clock, which can be ahead. */
function timeSince(startedAt: number): number {
  return Math.max(0, Math.round(systemClock.now() - startedAt));
}
