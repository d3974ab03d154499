import { formatDuration } from '../../data/quantities.ts';
import type { JournalSettings } from '../../engine/journal/journal.ts';
import { Failure } from '../../failure/failure.ts';
import { EndedRun } from '../../runs/ended-run.ts';
import { hasEnded, type RunRevision, type RunStore, type StoredRun } from '../../store/runs/run-store.ts';
import type { ScheduleRecord } from '../../store/schedules/schedule-store.ts';

/** What a schedule's last run leaves its next tick to do. */
export type Verdict =
  | { kind: 'clear'; hasCompleted: boolean }
  | { kind: 'busy'; run: StoredRun }
  | { kind: 'rerun'; run: StoredRun; change: RunRevision; reruns: number }
  | { kind: 'needsPerson'; run: StoredRun; why: string };

const MOST_RERUNS = 3;

/** `version` is the one that a new run would have. */
export async function judgeLastRun(
  record: ScheduleRecord,
  version: number,
  { store, settings }: { store: RunStore; settings: JournalSettings },
): Promise<Verdict> {
  const found = record.run === undefined ? undefined : await store.get(record.run);
  if (!found) return { kind: 'clear', hasCompleted: false };
  const { run } = found;
  if (!hasEnded(run.state)) return { kind: 'busy', run };
  const { written, uncertain, dismissed } = run.ending ?? {};
  const needsPerson = (why: string): Verdict => ({ kind: 'needsPerson', run, why });
  // A new run would send these writes again, under other keys.
  const isUnfinished = run.state === 'failed' && (written ?? uncertain) !== undefined && !dismissed;
  if (!isUnfinished)
    return run.attention
      ? needsPerson('It is marked for attention.')
      : { kind: 'clear', hasCompleted: run.state === 'completed' };
  if (run.version !== version) return needsPerson('It left writes behind, and the workflow has changed since.');

  const ended = await EndedRun.read(found, store, settings);
  // A long copy to a sink that refuses now and then fails many times, and still gets to its end.
  const reruns = ended.reviser.gotFurther ? 0 : record.reruns;
  if (reruns >= MOST_RERUNS)
    return needsPerson(`It left writes behind, and ${MOST_RERUNS} reruns in a row have got no further.`);
  const { clock, resumeWithin } = settings;
  if (ended.reviser.ledger.uncertain.some(({ intent }) => clock.now() - intent.wall > resumeWithin))
    return needsPerson(`It has an uncertain write older than runs.resumeWithin (${formatDuration(resumeWithin)}).`);
  try {
    return { kind: 'rerun', run, change: ended.rerun().change, reruns: reruns + 1 };
  } catch (error) {
    const { code, message } = Failure.from(error);
    if (code !== 'conflict') throw error;
    return needsPerson(message);
  }
}
