import { setImmediate } from 'node:timers/promises';

/** A clock that jumps to its next timer whenever nothing else is going on. */
export function virtualTime() {
  const timers = new Set();
  let time = 0;
  const clock = {
    now: () => time,
    after(milliseconds, callback) {
      const timer = { at: time + milliseconds, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };

  /** Lets time pass until `work` resolves. Time stands still while `isBusy`. */
  async function until(work, isBusy = () => false) {
    const outcome = [];
    work.then((value) => outcome.push(value));
    for (let idleTurns = 0; ; ) {
      // A loop may give the thread away for one turn.
      for (let turn = 0; turn < 3; turn++) await setImmediate();
      if (outcome.length > 0) return outcome[0];
      if (isBusy() || timers.size === 0) {
        if (++idleTurns > 5000) throw new Error('The run waits for nothing.');
        continue;
      }
      time = Math.min(...[...timers].map((timer) => timer.at));
      for (const timer of [...timers]) if (timer.at === time && timers.delete(timer)) timer.callback();
    }
  }

  const skip = (milliseconds) => {
    time += milliseconds;
  };
  return { clock, timers, until, skip };
}
