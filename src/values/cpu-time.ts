import { openSync, readSync } from 'node:fs';

let clock: (() => number) | undefined;

/** The milliseconds for which this thread has run. Unlike the time of day, it stands still while others have the CPU. */
export function cpuTime(): number {
  clock ??= nodeClock() ?? linuxClock() ?? (() => inMilliseconds(process.cpuUsage()));
  return clock();
}

function inMilliseconds({ user, system }: NodeJS.CpuUsage): number {
  return (user + system) / 1000;
}

/** Node 20 has only `cpuUsage`, which counts the threads that run scripts and XML too, and so is the last resort. */
function nodeClock(): (() => number) | undefined {
  const { threadCpuUsage } = process as { threadCpuUsage?: () => NodeJS.CpuUsage };
  return threadCpuUsage && (() => inMilliseconds(threadCpuUsage.call(process)));
}

function linuxClock(): (() => number) | undefined {
  try {
    const file = openSync('/proc/thread-self/schedstat', 'r');
    const line = Buffer.alloc(80);
    const read = (): number => Number.parseFloat(line.toString('latin1', 0, readSync(file, line, 0, 80, 0))) / 1e6;
    return read() > 0 ? read : undefined;
  } catch {
    return undefined;
  }
}
