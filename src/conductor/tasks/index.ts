import type { ConvertTask } from '../conversion.ts';
import { convertDecision } from './decisions.ts';
import { convertStatus, convertTerminate } from './endings.ts';
import { convertDynamicFork, convertFork, convertJoin } from './forks.ts';
import { convertHttp } from './http.ts';
import { convertLoop } from './loops.ts';
import { convertInline, convertLambda } from './scripts.ts';
import { convertCache, convertEvent, convertNoop, convertSetVariable, convertWorkerTask } from './simple.ts';
import { convertValueMapper } from './value-mapper.ts';
import { convertSignalWait, convertWait } from './waits.ts';
import { convertStart, convertSubWorkflow } from './workflows.ts';

/** Each gives a task's steps, the last of which has the output that the task would leave. Other types are refused. */
export const taskConverters: ReadonlyMap<string, ConvertTask> = new Map([
  ['CACHE_TASK', convertCache],
  ['DECISION', convertDecision],
  ['DO_WHILE', convertLoop],
  ['EVENT', convertEvent],
  ['FORK_JOIN', convertFork],
  ['FORK_JOIN_DYNAMIC', convertDynamicFork],
  ['HTTP', convertHttp],
  ['HUMAN', convertSignalWait],
  ['INLINE', convertInline],
  ['JOIN', convertJoin],
  ['LAMBDA', convertLambda],
  ['NOOP', convertNoop],
  ['SET_VARIABLE', convertSetVariable],
  ['SIMPLE', convertWorkerTask],
  ['START_WORKFLOW', convertStart],
  ['START_WORKFLOW_IF', convertStart],
  ['STATUS_TASK', convertStatus],
  ['SUB_WORKFLOW', convertSubWorkflow],
  ['SWITCH', convertDecision],
  ['TERMINATE', convertTerminate],
  ['VALUE_MAPPER', convertValueMapper],
  ['WAIT', convertWait],
]);
