import { ExactNumber } from '../data/exact-number.ts';
import { isJsonObject, type Json } from '../data/json.ts';
import { formatDuration, formatSize } from '../data/quantities.ts';
import { cpuTime } from './cpu-time.ts';
import { ExpressionError } from './errors.ts';

/** In CPU time, so that the same work passes or fails however busy the machine is. */
export const TIME_LIMIT_MS = 1000;
/** CPU time takes a system call to read, so it is read this often at most, and not at all for quick work. */
export const SLICE_MS = 10;
const SIZE_LIMIT = 256 * 2 ** 20;
/** Work is counted in list items visited. An expression that does less than this never reads the clock. */
export const WORK_BETWEEN_CHECKS = 1024;
/** What one list item or field is taken to occupy. */
export const SLOT_BYTES = 16;

// Evaluation is synchronous and never nested, so one budget serves every expression.
let workUntilCheck = 0;
let bytesLeft = 0;
let endOfSlice = 0;
let cpuAtStart: number | undefined;
let timeLimit = 0;
let extraTime: (() => number) | undefined;

/** `moreTime` gives milliseconds to add to the limit. It is asked only if the usual limit is passed. */
export function openBudget(moreTime?: () => number): void {
  workUntilCheck = WORK_BETWEEN_CHECKS;
  bytesLeft = SIZE_LIMIT;
  endOfSlice = 0;
  cpuAtStart = undefined;
  timeLimit = TIME_LIMIT_MS;
  extraTime = moreTime;
}

/** Lets go of `moreTime`, and so of the input that it measures. */
export function closeBudget(): void {
  extraTime = undefined;
}

/** For work that may be interrupted and done again: forgets what was spent, and starts the clock, whose reading it gives. */
export function restartBudget(): number {
  bytesLeft = SIZE_LIMIT;
  cpuAtStart = cpuTime();
  return cpuAtStart;
}

/** Call before doing the work, so that the clock is running while it is done. */
export function spendWork(amount: number): void {
  workUntilCheck -= amount;
  if (workUntilCheck <= 0) checkClock();
}

/** Call before building anything that can be larger than what it is built from. */
export function spendMemory(bytes: number): void {
  bytesLeft -= bytes;
  if (bytesLeft < 0) throw tooLarge();
  spendWork(bytes / SLOT_BYTES);
}

/** Fails if a value is too large to write out. It can be far larger than its memory, by holding one list many times. */
export function checkWrittenSize(value: Json): void {
  sizeLeftAfter(value, SIZE_LIMIT);
}

function sizeLeftAfter(value: Json, allowed: number): number {
  let left = allowed - 8;
  if (typeof value === 'string') left -= value.length;
  else if (value instanceof ExactNumber) left -= value.text.length;
  else if (Array.isArray(value)) {
    spendWork(value.length);
    for (const item of value) left = sizeLeftAfter(item, left);
  } else if (isJsonObject(value)) {
    for (const key in value) {
      spendWork(1);
      left = sizeLeftAfter(value[key] as Json, left - key.length);
    }
  }
  if (left < 0) throw tooLarge();
  return left;
}

function checkClock(): void {
  workUntilCheck = WORK_BETWEEN_CHECKS;
  const now = performance.now();
  if (now < endOfSlice) return;
  if (endOfSlice !== 0) checkTimeUsed();
  endOfSlice = now + SLICE_MS;
}

export function checkTimeUsed(): void {
  const cpu = cpuTime();
  cpuAtStart ??= cpu;
  const used = cpu - cpuAtStart;
  if (used > timeLimit && extraTime) {
    timeLimit += extraTime();
    extraTime = undefined;
  }
  if (used > timeLimit) throw new ExpressionError(`it ran for longer than the limit of ${formatDuration(timeLimit)}`);
}

function tooLarge(): ExpressionError {
  return new ExpressionError(`it built more data than the limit of ${formatSize(SIZE_LIMIT)}`);
}
