import { definedFields } from '../../base/defined-fields.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { formatPath } from '../../document/finding.ts';
import { stringLiteral } from '../code.ts';
import type { Conversion, Loop, Task } from '../conversion.ts';
import { Unconvertible } from '../fields.ts';
import { isLoopCounter, latestOutput, locateOutput } from '../outputs.ts';
import { toCodeOrQuery } from '../substitution.ts';
import { returnCompletionValue, scriptSteps } from './scripts.ts';
import { OPEN_WAIT_MS } from './waits.ts';

/** Conductor has no such limit, so this one is out of the way. */
const MOST_PASSES = 1_000_000;
/** `$`, and the one or two keys that are plainly written after it. */
const INPUT_READ =
  /\$(?:\s*(?:\.\s*(\w+)(?![\w$]|\s*\()|\[\s*['"]([^'"\\]+)['"]\s*\])(?:\.(\w+)|\[\s*['"](\w+)['"]\s*\])?)?/g;

/** DO_WHILE: a `loop` that carries what outlasts a pass, and then a step with the output in Conductor's shape. */
export function convertLoop(task: Task, conversion: Conversion): JsonObject[] {
  const { id, ref, fields, input, settings } = task;
  const { variables } = conversion;
  if (conversion.loop)
    throw new Unconvertible('A DO_WHILE within another has no counterpart. Put it in a sub-workflow.');
  if (settings.optional)
    throw new Unconvertible('An optional DO_WHILE has no counterpart. Make its tasks optional instead.');
  // Conductor takes every condition for JavaScript.
  fields.ignore('evaluatorType');
  const script = fields.text('loopCondition')?.trim() || undefined;
  const items = fields.text('items') ?? input.peek('_items');
  if (script === undefined && items === undefined)
    throw new Unconvertible('It has neither "loopCondition" nor "items".');
  const body = fields.list('loopOver');
  if (body.length === 0) throw new Unconvertible('"loopOver" has no tasks.');
  const keepLast = input.peek('keepLastN');
  if (keepLast !== undefined && !(Number.isInteger(keepLast) && Number(keepLast) > 0))
    throw new Unconvertible('"keepLastN" must be written out as a whole number above 0.');

  const within = [...conversion.places].filter(([, place]) => place.loop === ref);
  const setsVariables = within.some(([, place]) => place.type === 'SET_VARIABLE');
  const isEmpty = items !== undefined && `size(${listCode(items, conversion)}) == 0`;
  const start = definedFields({ output: {}, last: {}, variables: setsVariables ? `\${${variables.code}}` : undefined });
  const loop: Loop = {
    ref,
    id: conversion.newId(`${id}_loop`),
    output: ['carry', 'output'],
    keepsPasses: false,
    carried: new Set(),
  };
  const { candidates } = variables;
  const waitsBefore = conversion.waitsMs;
  conversion.loops.set(ref, loop);
  conversion.loop = loop;
  if (setsVariables) variables.candidates = ['carry.variables'];
  try {
    const opening = conversion.withPrepared(() => openPass(task, loop, items, conversion));
    const [begun] = loop.output;
    // Conductor's last task is the one that it scheduled last: not the DO_WHILE, but one within it.
    const ending = task.isLast ? conversion.newId(`${id}_tasks`) : undefined;
    const children = conversion.convertTasks(body, task.isLast);
    const steps = ending ? [{ id: ending, type: 'sequence', children }] : children;
    const record: JsonObject = { id: conversion.newId(`${id}_passed`), type: 'transform' };
    loop.output = [String(record.id)];
    const tests: string[] = [];
    const closing = conversion.withPrepared(() => {
      if (items !== undefined) tests.push(`index + 1 < size(${listCode(items, conversion)})`);
      if (script === undefined) return [];
      const test = conversion.newId(`${id}_condition`);
      tests.push(`${test}.holds`);
      return conditionSteps({ ...task, id: test }, script, items !== undefined, loop, conversion);
    });
    input.rest();

    const next = definedFields({
      output: `\${${record.id}}`,
      reply: ending && `\${${ending}}`,
      variables: setsVariables ? `\${${variables.code}}` : undefined,
    });
    conversion.finishers.push(() => {
      const refs = within.map(([inner]) => inner);
      record.value = `\${${loop.keepsPasses ? withPass(begun, refs, keepLast, conversion) : begun}}`;
      const latest = (inner: string): string => `\${${latestOutput(inner, conversion.tasks.get(inner)?.id ?? 'null')}}`;
      next.last = Object.fromEntries([...loop.carried].map((inner) => [inner, latest(inner)]));
    });
    if (setsVariables) variables.candidates = [`${loop.id}.?variables.orValue(null)`, ...(isEmpty ? candidates : [])];
    if (conversion.waitsMs > waitsBefore) conversion.waitsMs = Math.max(conversion.waitsMs, waitsBefore + OPEN_WAIT_MS);
    const step = definedFields({
      id: loop.id,
      type: 'loop',
      ...settings,
      start,
      children: [...opening, ...steps, record, ...closing],
      next,
      while: `\${${tests.join(' && ')}}`,
      maxPasses: MOST_PASSES,
    });
    const outputs = [
      { id, type: 'transform', value: `\${${loop.id}.output}` },
      ...(ending
        ? [{ id: conversion.newId(`${id}_reply`), type: 'transform', value: `\${${loop.id}.?reply.orValue(${id})}` }]
        : []),
    ];
    return [
      isEmpty ? { ...step, when: `\${!(${isEmpty})}`, fallback: { output: { iteration: 0 } } } : step,
      ...outputs,
    ];
  } finally {
    conversion.loop = undefined;
  }
}

/** The step that gives the DO_WHILE's output as the tasks of a pass see it. */
function openPass(task: Task, loop: Loop, items: Json | undefined, conversion: Conversion): JsonObject[] {
  const item = items === undefined ? '' : `, 'loopIndex': index, 'loopItem': ${listCode(items, conversion)}[index]`;
  const id = conversion.newId(`${task.id}_pass`);
  loop.output = [id];
  return [{ id, type: 'transform', value: `\${merge(carry.output, {'iteration': index + 1${item}})}` }];
}

/** Conductor works out the list anew at each use, and takes any other value for a list of one. */
function listCode(items: Json, conversion: Conversion): string {
  const found = toCodeOrQuery(items, conversion);
  return `cel.bind(each, ${found}, type(each) == list ? each : each == null ? [] : [each])`;
}

/** Code for `output` with the outputs of the tasks that ran in this pass, under its number. */
function withPass(output: string, refs: string[], keepLast: Json | undefined, conversion: Conversion): string {
  const pairs = refs.map((ref) => {
    const task = conversion.tasks.get(ref);
    const code = task?.type.startsWith('FORK_JOIN') ? `${task.id} == null ? null : {}` : task?.id;
    return `[${stringLiteral(ref)}, ${code}]`;
  });
  const kept = keepLast === undefined ? output : `omit(${output}, [string(index + 1 - ${keepLast})])`;
  return `merge(${kept}, toObject([[string(index + 1), toObject([${pairs.join(', ')}].filter(each, each[1] != null))]]))`;
}

/** `$` has the task's inputs, its output and those of the tasks within it. Only what the script can read is passed. */
function conditionSteps(
  task: Task,
  script: string,
  hasItems: boolean,
  loop: Loop,
  conversion: Conversion,
): JsonObject[] {
  const reads = [...script.matchAll(INPUT_READ)].map((read) => ({ name: read[1] ?? read[2], key: read[3] ?? read[4] }));
  const readsOf = (wanted: string): typeof reads => reads.filter(({ name }) => (name ?? wanted) === wanted);
  if (readsOf(loop.ref).some(({ key }) => !isLoopCounter(key))) loop.keepsPasses = true;
  const refs = [...conversion.places].flatMap(([ref, place]) =>
    place.loop === loop.ref || ref === loop.ref ? ref : [],
  );
  const outputs = refs
    .filter((ref) => readsOf(ref).length > 0)
    .flatMap((ref) => {
      const found = locateOutput(ref, conversion);
      return found ? [[ref, `\${${formatPath([found.root, ...found.keys])}?}`]] : [];
    });
  const counters = hasItems && { loopIndex: '${index}', loopItem: `\${${loop.output[0]}.loopItem}` };
  return scriptSteps(
    { ...task, settings: {}, isLast: false },
    returnCompletionValue('javascript', script),
    "{ holds: result === true || (typeof result === 'number' && result > 0) }",
    conversion,
    { ...Object.fromEntries(outputs), ...counters },
  );
}
