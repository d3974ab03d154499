import { definedFields } from '../base/defined-fields.ts';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { formatDuration } from '../data/quantities.ts';
import type { Conversion, Task } from './conversion.ts';
import { Fields, refOf, Unconvertible } from './fields.ts';
import { readDefinition } from './task-definition.ts';
import { taskConverters } from './tasks/index.ts';
import { waitStep } from './tasks/waits.ts';

/** Settings that change what a run does, and that nothing here matches. */
const UNSUPPORTED = ['permissive', 'asyncComplete', 'onStateChange'];
const FALLIBLE_STEPS = ['http', 'task', 'call', 'start', 'publish', 'await', 'cache', 'foreach', 'loop'];

/** The steps for tasks that run in order. A task that is refused gives none, and the rest are still looked at. */
export function convertTasks(list: Json[], isLast: boolean, conversion: Conversion): JsonObject[] {
  let previous: Task | undefined;
  return list.flatMap((written, index) => {
    const ref = refOf(written);
    const steps = conversion.attempt(ref, () => {
      if (ref === undefined) throw new Unconvertible(`Task ${index + 1} of a list has no taskReferenceName.`);
      if (conversion.tasks.has(ref)) throw new Unconvertible('Another task has the same reference name.');
      const task = readTask(
        ref,
        new Fields(written, 'A task'),
        { isLast: isLast && index === list.length - 1, previous },
        conversion,
      );
      conversion.tasks.set(ref, task);
      previous = task;
      return conversion.withPrepared(() => convertTask(task, list[index + 1], conversion));
    });
    if (ref !== undefined) conversion.markRun(ref);
    return steps ?? [];
  });
}

function readTask(ref: string, fields: Fields, place: Pick<Task, 'isLast' | 'previous'>, conversion: Conversion): Task {
  fields.ignore('taskReferenceName', 'name');
  const type = fields.text('type') ?? 'SIMPLE';
  const { input, retry, timeoutMs } = readDefinition(type, fields, conversion);
  const settings = definedFields({
    timeout: timeoutMs > 0 ? formatDuration(timeoutMs) : undefined,
    ...(fields.isSet('optional') && { optional: true, fallback: {} }),
  });
  return { ref, type, id: conversion.newId(ref), fields, input, retry, settings, timeoutMs, ...place };
}

function convertTask(task: Task, next: Json | undefined, conversion: Conversion): JsonObject[] {
  const { type, fields } = task;
  const convert = taskConverters.get(type);
  if (!convert) throw new Unconvertible(`The task type ${type} has no counterpart.`);
  const unsupported = UNSUPPORTED.find((key) => fields.isSet(key));
  if (unsupported) throw new Unconvertible(`"${unsupported}" has no counterpart.`);
  if (type.startsWith('FORK_JOIN') && !(isJsonObject(next) && next.type === 'JOIN'))
    throw new Unconvertible('A fork must be followed by a JOIN.');
  const delayMs = fields.count('startDelay') * 1000;
  const description = fields.text('description');
  const steps = convert(task, conversion);
  for (const step of conversion.loop ? [] : steps) {
    const id = String(step.id);
    const isOwn = conversion.refOfStep.get(id) === task.ref;
    if (isOwn && !step.optional && FALLIBLE_STEPS.includes(String(step.type)))
      conversion.fallible.push({ id, ref: task.ref });
  }
  if (task.retry.count > 0 && !steps.some((step) => 'retry' in step)) {
    conversion.note(
      `"retryCount" is dropped (it was ${task.retry.count}): only an HTTP read is tried again, since anything else could write twice.`,
    );
  }
  conversion.noteUnread(fields);
  conversion.noteUnread(task.input, 'inputParameters.');
  return [
    ...(delayMs > 0 ? [waitStep(conversion.newId(`${task.id}_delay`), delayMs, conversion)] : []),
    ...steps.map((step, index) =>
      index === 0 ? definedFields({ id: step.id, type: step.type, description, ...step }) : step,
    ),
  ];
}
