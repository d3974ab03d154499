import { createContext, Script } from 'node:vm';
import { checkTimeUsed, restartBudget, TIME_LIMIT_MS } from './budget.ts';

/** A little over the limit, so that on an idle machine the first interruption finds the limit passed. */
const FIRST_TIMEOUT_MS = TIME_LIMIT_MS * 1.2;

let watchdog: { script: Script; context: { work?: () => unknown } } | undefined;

/**
 * For work that uses a regular expression, which only V8 can interrupt. This starts a thread, so it is not for all work.
 *
 * V8 goes by the time of day, and cannot resume what it has interrupted. So work that turns out not to have spent its
 * budget, as on a busy machine, is done again with a longer timeout. `onInterrupt` may throw to prevent that.
 */
export function underWatchdog<T>(work: (cpuAtStart: number) => T, onInterrupt?: () => void): T {
  watchdog ??= { script: new Script('work()'), context: createContext({}) };
  for (let timeout = FIRST_TIMEOUT_MS; ; timeout *= 2) {
    const cpuAtStart = restartBudget();
    watchdog.context.work = () => work(cpuAtStart);
    try {
      return watchdog.script.runInContext(watchdog.context, { timeout, displayErrors: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      onInterrupt?.();
      checkTimeUsed();
    } finally {
      watchdog.context.work = undefined;
    }
  }
}
