import { createContext, Script } from 'node:vm';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { StopFlag } from '../data/threads/job-thread.ts';
import { Interpreter } from './interpreter.ts';
import type { ScriptEnd, ScriptJob, ScriptLimits, ScriptOutcome } from './script-job.ts';
import { noteThrowLines } from './throw-lines.ts';

const port = parentPort as MessagePort;
const { timeMs, memoryBytes, stop } = workerData as ScriptLimits & StopFlag;

// QuickJS does not call its interrupt handler inside built-ins such as `sort`. V8's timeout stops those too.
const timed = { script: new Script('work()'), context: createContext({}) };

const isStopped = (): boolean => Atomics.load(stop, 0) === 1;
let interpreter = await Interpreter.start(memoryBytes, isStopped);
/** Jobs wait here while a new interpreter starts. */
let ready = Promise.resolve();

port.on('message', (job: ScriptJob) => {
  ready = ready.then(() => serve(job));
});
port.postMessage(undefined);

async function serve(job: ScriptJob): Promise<void> {
  const ending = runInTime({ ...job, code: noteThrowLines(job.code) });
  port.postMessage({ ...ending, log: interpreter.log } satisfies ScriptOutcome);
  // These can leave QuickJS halfway through a call, from which a reset does not bring it back.
  if (['time', 'memory', 'stack', 'stopped'].includes(ending.kind))
    interpreter = await Interpreter.start(memoryBytes, isStopped);
  else interpreter.reset();
}

function runInTime(job: ScriptJob): ScriptEnd {
  try {
    timed.context.work = () => interpreter.run(job);
    const ending: ScriptEnd = timed.script.runInContext(timed.context, { timeout: Math.ceil(timeMs) });
    return interpreter.isOutOfMemory ? { kind: 'memory' } : ending;
  } catch (error) {
    if (interpreter.isOutOfMemory) return { kind: 'memory' };
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return { kind: 'time' };
    if (isStopped()) return { kind: 'stopped' };
    if (error instanceof RangeError) return { kind: 'stack' };
    throw error;
  } finally {
    timed.context.work = undefined;
  }
}
