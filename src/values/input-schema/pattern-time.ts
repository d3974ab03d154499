import { formatDuration } from '../../data/quantities.ts';
import { SLICE_MS, TIME_LIMIT_MS } from '../budget.ts';
import { cpuTime } from '../cpu-time.ts';
import { ExpressionError } from '../errors.ts';
import { underWatchdog } from '../watchdog.ts';

/*
 * A schema's patterns have a time limit of their own, which the rest of a long validation does not use up.
 * CPU time costs too much to read around each match. So matches are timed by the wall clock, and after each slice of
 * time they are charged that much, but no more than the CPU time of the whole slice.
 */

let charged = 0;
let sliceStart = 0;
let cpuAtSliceStart = 0;
let matchingInSlice = 0;
/** Zero between matches. */
let matchStart = 0;

/** Runs `work`, and stops it if its calls of `timedTest` take too long. */
export function withPatternLimit<T>(work: () => T): T {
  const attempt = (cpuAtStart: number): T => {
    charged = matchStart = 0;
    startSlice(cpuAtStart);
    return work();
  };
  return underWatchdog(attempt, () => {
    if (matchStart !== 0) matchingInSlice += performance.now() - matchStart;
    chargeSlice();
  });
}

/** Only within `withPatternLimit`. */
export function timedTest(pattern: RegExp, text: string): boolean {
  matchStart = performance.now();
  const matches = pattern.test(text);
  const now = performance.now();
  matchingInSlice += now - matchStart;
  matchStart = 0;
  if (now - sliceStart > SLICE_MS) chargeSlice();
  return matches;
}

function startSlice(cpu: number): void {
  sliceStart = performance.now();
  cpuAtSliceStart = cpu;
  matchingInSlice = 0;
}

function chargeSlice(): void {
  const cpu = cpuTime();
  charged += Math.min(matchingInSlice, cpu - cpuAtSliceStart);
  startSlice(cpu);
  if (charged > TIME_LIMIT_MS) {
    throw new ExpressionError(`its patterns ran for longer than the limit of ${formatDuration(TIME_LIMIT_MS)}`);
  }
}
