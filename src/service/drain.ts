import type { BackgroundRuns } from '../background/queue/background-runs.ts';
import type { Scheduler } from '../background/schedules/scheduler.ts';
import type { SignalExchange } from '../background/signals/signal-exchange.ts';
import type { WorkerTasks } from '../background/tasks/worker-tasks.ts';
import type { Triggers } from '../background/triggers/triggers.ts';
import { systemClock } from '../base/clock.ts';
import { within } from '../base/waiting.ts';
import type { JournalledRuns } from '../runs/journalled-runs.ts';
import type { Launcher } from '../runs/launcher.ts';
import type { WorkflowCalls } from './workflow-calls.ts';

export interface DrainedParts {
  execution: WorkflowCalls;
  tasks: WorkerTasks;
  signals: SignalExchange;
  triggers: Triggers | undefined;
  scheduler: Scheduler;
  background: BackgroundRuns;
  journalled: JournalledRuns;
  launcher: Launcher;
}

/** How long the last changes wait for a store that is away. Their runs then go on from what was stored before. */
const PATIENCE_WITH_STORE = 5000;

/**
 * Takes no new work. Runs that nobody waits for are handed over at once, and the others have `drainFor` milliseconds.
 * With a store in memory there is nobody to hand over to, so every run is left to finish.
 */
export async function drainRuns(parts: DrainedParts, drainFor: number, canHandOver: boolean): Promise<void> {
  const { execution, tasks, triggers, background, journalled, launcher } = parts;
  execution.drain();
  tasks.drain();
  const intake = Promise.all([triggers?.close(), parts.scheduler.close(), background.close()]);
  if (!canHandOver) {
    parts.signals.drain();
    await intake;
    await launcher.idle();
    return journalled.idle();
  }
  journalled.handOver('unattended');
  const cutOff = (): void => {
    journalled.handOver('all');
    launcher.cancelUnjournalled();
  };
  const stopTimer = systemClock.after(drainFor, cutOff, 'limit');
  await launcher.idle();
  await within(PATIENCE_WITH_STORE, Promise.all([intake, journalled.idle()])).catch(() => {});
  // A request that was on its way in may have started a run meanwhile.
  await launcher.idle();
  stopTimer();
  execution.releaseRepeats();
}
