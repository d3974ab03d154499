import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { pathCode, stringLiteral, valueCode } from '../code.ts';
import type { Conversion, Task } from '../conversion.ts';
import { asList, refOf, Unconvertible } from '../fields.ts';
import { locateOutput } from '../outputs.ts';
import { runAtOnce } from '../places.ts';
import { isLonePlaceholder, toLiteral, toValue } from '../substitution.ts';
import { noteVersionPin } from './workflows.ts';

/** What a JOIN needs to know of the fork before it. */
interface Fork {
  /** The last task of each branch. */
  ends: string[];
  /** Those of its branches that may start a task after the JOIN has been scheduled. */
  longBranches?: Json[][];
  /** For a dynamic fork, code for the name and output of each of its tasks. */
  pairs?: string;
  callsWorkflows?: boolean;
}

const forks = new WeakMap<Task, Fork>();
/** Conductor starts them all at once; this is the most that `foreach` allows. */
const FORKS_AT_ONCE = 1000;
const SYSTEM_TASK_NAME =
  /^(?:HTTP(?:_POLL)?|INLINE|LAMBDA|EVENT|WAIT|NOOP|JSON_JQ_TRANSFORM|(?:SUB|START)_WORKFLOW|LLM_\w+)$/;

export function convertFork(task: Task, conversion: Conversion): JsonObject[] {
  // A fork's own input is not passed to its branches.
  task.input.rest();
  const branches = task.fields.list('forkTasks').map((branch) => asList(branch, 'Each branch of "forkTasks"'));
  return forkOf(task, branches, conversion);
}

function forkOf(task: Task, branches: Json[][], conversion: Conversion): JsonObject[] {
  const ends = branches.flatMap((branch) => refOf(branch.at(-1)) ?? []);
  const longBranches = branches.filter((branch) => branch.length > 1 || holdsTasks(branch[0], conversion));
  forks.set(task, { ends, longBranches });
  const { converted, after } = conversion.convertBranches(branches, { isFork: true, isLast: false });
  const children = converted.flatMap((steps) =>
    steps.length > 1 ? { id: conversion.newId(`${task.id}_branch`), type: 'sequence', children: steps } : steps,
  );
  const step: JsonObject = children.length > 0 ? { type: 'parallel', children } : { type: 'transform', value: {} };
  return [{ id: task.id, ...step }, ...after];
}

/** Code for the start of a forked task's name: `_NAME_`, or `_FORK_NAME_` once any dynamic fork has run before. */
function namePrefix({ ref }: Task, name: string, conversion: Conversion): string {
  const { places, loop } = conversion;
  const earlier = [...places].flatMap(([other, place]) => {
    if (place.type !== 'FORK_JOIN_DYNAMIC') return [];
    if (runAtOnce(place, places.get(ref)))
      throw new Unconvertible(
        `The names of its tasks depend on whether "${other}", which runs at the same time, is faster.`,
      );
    const mayHaveRun = conversion.mayHaveRun(other) || (loop && place.loop === loop.ref);
    const output = mayHaveRun && locateOutput(other, conversion);
    return output ? `${pathCode(output.root, output.keys)} != null` : [];
  });
  const [first, later] = [stringLiteral(`_${name}_`), stringLiteral(`_${ref}_${name}_`)];
  return earlier.length === 0 ? first : `(${earlier.join(' || ')} ? ${later} : ${first})`;
}

/** Conductor names each forked task by its position, and adds that to its input as `__index`. */
export function convertDynamicFork(task: Task, conversion: Conversion): JsonObject[] {
  const { id, input, fields } = task;
  const inputs = input.take('forkTaskInputs');
  if (inputs === undefined)
    throw new Unconvertible('Its tasks are chosen at run time. Only the forkTaskInputs form can be converted.');
  fields.ignore('dynamicForkTasksParam', 'dynamicForkTasksInputParamName');
  const workflow = input.text('forkTaskWorkflow');
  noteVersionPin(input.take('forkTaskWorkflowVersion'), conversion);
  const writtenName = input.text('forkTaskName');
  const writtenType =
    input.text('forkTaskType') ?? (SYSTEM_TASK_NAME.test(writtenName ?? '') ? writtenName : undefined);
  const type = workflow === undefined ? (writtenType ?? 'SIMPLE') : 'SUB_WORKFLOW';
  const name = toLiteral(
    writtenName ?? (writtenType === 'SIMPLE' ? undefined : writtenType) ?? task.ref,
    'The forked task',
  );
  const callsWorkflows = workflow !== undefined;
  const prefix = namePrefix(task, name, conversion);

  if (!isLonePlaceholder(inputs)) {
    const branches = asList(inputs, '"forkTaskInputs"').map((item, index) => [
      forkedTask(task, { name, type, workflow }, item, index),
    ]);
    const steps = forkOf(task, branches, conversion);
    const { ends } = forks.get(task) as Fork;
    const pairs = ends.map((ref, index) => `[${prefix} + '${index}', ${conversion.tasks.get(ref)?.id}]`);
    forks.set(task, { ends, pairs: `[${pairs.join(', ')}]`, callsWorkflows });
    return steps;
  }

  if (type !== 'SIMPLE' && workflow === undefined) {
    throw new Unconvertible(
      `The settings of its ${type} tasks come from data. That can be converted only for workers' tasks and sub-workflows.`,
    );
  }
  const each = conversion.newId(`${id}_each`);
  const pair = conversion.newId(`${id}_pair`);
  const work: JsonObject =
    workflow === undefined
      ? { type: 'task', name }
      : { type: 'call', workflow: toLiteral(workflow, 'The forked workflow') };
  const children: JsonObject[] = [
    {
      id: each,
      ...work,
      input: "${merge(type(item) == map ? item : {'input': item}, {'__index': index})}",
      ...task.settings,
    },
    { id: pair, type: 'transform', value: [`\${${prefix} + string(index)}`, `\${${each}}`] },
  ];
  forks.set(task, { ends: [], pairs: id, callsWorkflows });
  return [{ id, type: 'foreach', items: toValue(inputs, conversion), concurrency: FORKS_AT_ONCE, children }];
}

function forkedTask(
  fork: Task,
  { name, type, workflow }: { name: string; type: string; workflow?: string },
  item: Json,
  index: number,
): JsonObject {
  if (isLonePlaceholder(item))
    throw new Unconvertible('Each of "forkTaskInputs" must be written out, or the whole list be one reference.');
  if (type === 'SET_VARIABLE') throw new Unconvertible('Forked tasks that all set variables would race each other.');
  const takesIndex = type !== 'HTTP';
  return {
    name,
    type,
    taskReferenceName: `${fork.ref}_${index}`,
    inputParameters: { ...(isJsonObject(item) ? item : { input: item }), ...(takesIndex && { __index: index }) },
    optional: fork.settings.optional ?? false,
    subWorkflowParam:
      workflow === undefined
        ? null
        : { name: workflow, taskToDomain: (isJsonObject(item) && item.taskToDomain) || null },
  };
}

export function convertJoin(task: Task, conversion: Conversion): JsonObject[] {
  if (task.settings.optional)
    throw new Unconvertible('An optional JOIN has no counterpart. Make the forked tasks optional instead.');
  if (task.fields.text('evaluatorType') === 'js') throw new Unconvertible('A JOIN with a script has no counterpart.');
  task.fields.ignore('joinMode');
  const refs = new Set(task.fields.texts('joinOn'));
  const fork = task.previous && forks.get(task.previous);
  if (fork?.pairs) return [joinStep(task, fork.pairs, fork.callsWorkflows || [], conversion)];
  const unnamed = fork?.ends.filter((end) => !refs.has(end)) ?? [];
  if (unnamed.length > 0) conversion.note(`It now waits for every branch, also for ${unnamed.join(', ')}.`);
  const outputs = [...refs].map((ref) => {
    const joined = conversion.findEarlier(ref);
    if (!joined) throw new Unconvertible(`"joinOn" names "${ref}", which is not a task before it.`);
    const loop = conversion.loops.get(ref);
    if (loop) loop.keepsPasses = true;
    return joined;
  });
  const pairs = outputs.map(({ ref, id }) => `[${stringLiteral(ref)}, ${id}]`);
  const calls = outputs.filter(({ type }) => type === 'SUB_WORKFLOW').map(({ ref }) => ref);
  const step = joinStep(task, `[${pairs.join(', ')}]`, calls, conversion);
  return [step, ...(task.isLast ? replyAfterJoin(task, fork?.longBranches ?? [], conversion) : [])];
}

/** Conductor replies with the output of the task that it scheduled last, and schedules a JOIN along with its fork. */
function replyAfterJoin({ id }: Task, [branch, ...others]: Json[][], conversion: Conversion): JsonObject[] {
  if (!branch) return [];
  const last = conversion.tasks.get(refOf(branch.at(-1)) ?? '');
  if (last && others.length === 0 && !holdsTasks(branch.at(-1), conversion))
    return [{ id: conversion.newId(`${id}_reply`), type: 'transform', value: `\${${last.id}}` }];
  conversion.note('The reply is now its output, and not that of whichever forked task happened to start last.');
  return [];
}

function holdsTasks(task: Json | undefined, { places }: Conversion): boolean {
  return ['SWITCH', 'DECISION', 'DO_WHILE', 'JOIN'].includes(places.get(refOf(task) ?? '')?.type ?? '');
}

/**
 * Conductor leaves out an empty output, which that of a sub-workflow never is: `calls` names those, or is true for all.
 * In a loop, each name ends in the number of the pass.
 */
function joinStep({ id }: Task, pairs: string, calls: string[] | true, conversion: Conversion): JsonObject {
  const isCall = calls !== true && calls.length > 0 ? ` || each[0] in ${valueCode(calls)}` : '';
  const kept = calls === true ? pairs : `${pairs}.filter(each, each[1] != null && (each[1] != {}${isCall}))`;
  const named = conversion.loop ? `${kept}.map(each, [each[0] + '__' + string(index + 1), each[1]])` : kept;
  return { id, type: 'transform', value: `\${toObject(${named})}` };
}
