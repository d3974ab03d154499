/*
 * A busy process does each round of the event loop in three stages: it reads every socket that is ready, then lets all
 * the runs that have news go on, and then writes. Left alone, Node would take each socket through all three before the
 * next, and the code of one stage would push the others' out of the CPU's caches. Stages save a fifth of a short run's
 * time, and add no wait, since all three are in the same round.
 */

type Task = () => void;

let toRun: Task[] = [];
let toWrite: Task[] = [];
let isWritingNext = false;

/** Calls `task` once the sockets have been read. */
export function afterReading(task: Task): void {
  if (toRun.push(task) > 1) return;
  setImmediate(run);
  // Node runs promise callbacks between two immediates, so the runs have gone as far as they can by this one.
  setImmediate(write);
}

/** Calls `task` once the sockets have been read and the runs have gone on. */
export function afterRunning(task: Task): void {
  if (toWrite.push(task) === 1 && !isWritingNext) setImmediate(write);
}

function run(): void {
  const due = toRun;
  toRun = [];
  isWritingNext = true;
  for (const task of due) task();
}

function write(): void {
  const due = toWrite;
  toWrite = [];
  isWritingNext = false;
  for (const task of due) task();
}
