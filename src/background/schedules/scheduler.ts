import { type Clock, systemClock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { causeOf } from '../../failure/cause-of.ts';
import type { CatalogEntry } from '../../registry/catalog-entry.ts';
import type { LiveCatalog } from '../../registry/live-catalog.ts';
import type { ScheduleStore } from '../../store/schedules/schedule-store.ts';
import { type Scheduled, scheduledOf } from './scheduled-workflows.ts';
import type { Ticks } from './ticks.ts';

export interface SchedulerParts {
  catalog: Pick<LiveCatalog, 'entries' | 'onChange'>;
  schedules: Pick<ScheduleStore, 'retireAllBut'>;
  ticks: Pick<Ticks, 'look'>;
  clock: Clock;
  log: Log;
}

/** Unlike a run's clock, it follows the machine's when that is set, or wakes from sleep. */
export const timeOfDay: Clock = { now: () => Date.now(), after: systemClock.after };

/** Timers do not notice when the machine's clock is set. A look that failed is also repeated after this long. */
const LONGEST_SLEEP_MS = 1000;

/** Looks at each schedule when it is due, with one timer for all of them. */
export class Scheduler {
  readonly #parts: SchedulerParts;
  #watched = new Map<CatalogEntry, { scheduled: Scheduled; due: number }>();
  /** The names last given to `retireAllBut`. */
  #keptNames: string | undefined;
  #hasChanged = true;
  #isRunning = false;
  #isFailing = false;
  #round: Promise<void> | undefined;
  #stopTimer: (() => void) | undefined;

  constructor(parts: SchedulerParts) {
    this.#parts = parts;
  }

  start(): void {
    this.#isRunning = true;
    this.#parts.catalog.onChange = () => {
      this.#hasChanged = true;
      this.#sleep(0);
    };
    this.#sleep(0);
  }

  /** Has a schedule looked at now, since something besides time has moved it on. */
  review(workflow: string): void {
    for (const watch of this.#watched.values()) if (watch.scheduled.workflow.name === workflow) watch.due = 0;
    this.#sleep(0);
  }

  async close(): Promise<void> {
    this.#isRunning = false;
    this.#stopTimer?.();
    await this.#round;
  }

  #sleep(milliseconds: number): void {
    if (!this.#isRunning || this.#round) return;
    this.#stopTimer?.();
    const wake = (): void => {
      this.#round = this.#lookAtDue().then((due) => {
        this.#round = undefined;
        if (due === Infinity) return;
        this.#sleep(Math.max(0, Math.min(due - this.#parts.clock.now(), LONGEST_SLEEP_MS)));
      });
    };
    this.#stopTimer = this.#parts.clock.after(milliseconds, wake, 'wait');
  }

  /** Gives the time of the next round. Never rejects. */
  async #lookAtDue(): Promise<number> {
    const { ticks, clock, log } = this.#parts;
    const errors: unknown[] = [];
    if (this.#hasChanged) await this.#followCatalog().catch((error) => errors.push(error));
    for (const watch of this.#watched.values()) {
      if (!this.#isRunning || watch.due > clock.now()) continue;
      try {
        watch.due = await ticks.look(watch.scheduled, clock.now());
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0 && !this.#isFailing) log.warn(causeOf(errors[0]), 'Cannot start scheduled runs yet');
    this.#isFailing = errors.length > 0;
    if (this.#isFailing) return clock.now() + LONGEST_SLEEP_MS;
    if (this.#hasChanged) return 0;
    return [...this.#watched.values()].reduce((earliest, { due }) => Math.min(earliest, due), Infinity);
  }

  async #followCatalog(): Promise<void> {
    const { catalog, schedules } = this.#parts;
    this.#hasChanged = false;
    const before = this.#watched;
    this.#watched = new Map();
    const names: string[] = [];
    for (const entry of catalog.entries().filter(({ mayHaveSchedule }) => mayHaveSchedule)) {
      const scheduled = scheduledOf(entry);
      if (scheduled) this.#watched.set(entry, before.get(entry) ?? { scheduled, due: 0 });
      // One that is not valid just now keeps its place.
      if (entry.definition.schedule !== undefined) names.push(entry.stored.name);
    }
    const keptNames = names.sort().join();
    if (keptNames === this.#keptNames) return;
    await schedules.retireAllBut(names).catch((error) => {
      this.#hasChanged = true;
      throw error;
    });
    this.#keptNames = keptNames;
  }
}
