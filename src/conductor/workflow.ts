import { definedFields } from '../base/defined-fields.ts';
import type { Json, JsonObject } from '../data/json.ts';
import { formatDuration } from '../data/quantities.ts';
import { firstPresent, pathCode, stringLiteral, valueCode } from './code.ts';
import { Conversion } from './conversion.ts';
import { withFailureWorkflow } from './failing.ts';
import { Fields, Unconvertible } from './fields.ts';
import { findPlaces } from './places.ts';
import { toValue } from './substitution.ts';
import { BOOKKEEPING } from './task-definition.ts';
import { convertTasks } from './task-list.ts';

const HOUR_MS = 3_600_000;

/** The definition, which is complete only if the conversion holds no refusals. */
export function convertWorkflow(written: Json): { definition: JsonObject | undefined; conversion: Conversion } {
  const conversion = new Conversion(convertTasks);
  const definition = conversion.attempt(undefined, () => convert(new Fields(written, 'A workflow'), conversion));
  judgeEarlyReads(conversion);
  return { definition, conversion };
}

function convert(workflow: Fields, conversion: Conversion): JsonObject {
  workflow.ignore(...BOOKKEEPING, 'version', 'restartable', 'failureWorkflowVersion');
  const tasks = workflow.list('tasks');
  if (tasks.length === 0) throw new Unconvertible('It has no tasks.');
  conversion.attempt(undefined, () => readSettings(workflow, conversion));
  const { outputParameters } = conversion;
  conversion.places = findPlaces(tasks);
  conversion.variables.start(workflow.object('variables').rest());
  const filling = fillInput(workflow.object('inputTemplate').rest(), conversion);
  const steps = conversion.convertTasks(tasks, outputParameters === undefined);
  let response: JsonObject | undefined;
  const closing = conversion.withPrepared(() => {
    response = outputParameters ? { body: toValue(outputParameters, conversion) } : undefined;
    return [];
  });
  for (const finish of conversion.finishers) finish();
  const timeout = timeoutOf(workflow, conversion);
  const description = workflow.text('description');
  const definition = definedFields({
    description,
    inputSchema: inputSchemaOf(workflow),
    // A run that times out as a whole runs no `catch`, so the tasks get the limit, and the run a minute more.
    timeout: timeout > 0 ? formatDuration(conversion.failureWorkflow ? timeout + 60_000 : timeout) : undefined,
    steps: [
      ...filling,
      ...(conversion.failureWorkflow
        ? [withFailureWorkflow(steps, timeout > 0 ? formatDuration(timeout) : undefined, conversion)]
        : steps),
      ...closing,
    ],
    response,
  });
  conversion.noteUnread(workflow);
  return definition;
}

function readSettings(workflow: Fields, conversion: Conversion): void {
  if (workflow.isSet('outputParameters')) conversion.outputParameters = workflow.object('outputParameters').rest();
  if (workflow.count('schemaVersion') === 1)
    throw new Unconvertible('schemaVersion 1 writes its references in another way, which is not converted.');
  const failureWorkflow = workflow.text('failureWorkflow');
  if (failureWorkflow?.startsWith('$'))
    throw new Unconvertible('failureWorkflow is chosen at run time; here it must be written out.');
  conversion.failureWorkflow = failureWorkflow;
  if (workflow.take('enforceSchema') !== false && workflow.isSet('inputSchema')) {
    throw new Unconvertible(
      "Its inputSchema is not converted. Take it out, and put the JSON Schema in the result's inputSchema.",
    );
  }
}

/** A schema's default fills in only what is missing, and `inputTemplate` also what is null. */
function fillInput(template: JsonObject, conversion: Conversion): JsonObject[] {
  const fields = Object.entries(template).map(
    ([name, value]) => `${stringLiteral(name)}: ${firstPresent([pathCode('context', [name]), valueCode(value)])}`,
  );
  if (fields.length === 0) return [];
  conversion.inputName = conversion.newId('workflow_input');
  return [{ id: conversion.inputName, type: 'transform', value: `\${merge(context, {${fields.join(', ')}})}` }];
}

/** There always is one, because with a schema `context` holds only the input, and none of the caller's headers. */
function inputSchemaOf(workflow: Fields): JsonObject {
  const named = workflow.texts('inputParameters').map((name) => [name, {}]);
  const defaults = Object.entries(workflow.object('inputTemplate').rest()).map(([name, value]) => [
    name,
    { default: value },
  ]);
  const properties = [...named, ...defaults];
  return definedFields({
    type: 'object',
    properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
  });
}

/** In milliseconds; zero leaves the default. */
function timeoutOf(workflow: Fields, conversion: Conversion): number {
  const seconds = workflow.count('timeoutSeconds');
  if (workflow.text('timeoutPolicy') === 'TIME_OUT_WF' && seconds > 0) return seconds * 1000;
  if (seconds > 0) conversion.note('"timeoutSeconds" is dropped: under ALERT_ONLY it ends nothing.');
  if (conversion.waitsMs > 0) {
    conversion.note('It had no time limit. It now has that of its waits and an hour more.');
    return conversion.waitsMs + HOUR_MS;
  }
  if ([...conversion.tasks.values()].some(({ type }) => type === 'SIMPLE' || type === 'DO_WHILE')) {
    conversion.note(
      'It had no time limit. It now has 30s while a caller waits, and 1h otherwise, unless you set `timeout`.',
    );
  }
  return 0;
}

function judgeEarlyReads({ earlyReads, tasks, refusals, notes }: Conversion): void {
  // The tasks within a refused one were never met, so a read of them proves nothing.
  if (refusals.length > 0) return;
  for (const { reader: task, ref, inFork } of earlyReads) {
    if (!tasks.has(ref))
      refusals.push({ task, message: `It reads the output of "${ref}", but no task has that reference name.` });
    else if (inFork)
      refusals.push({
        task,
        message: `It reads the output of "${ref}" from within a fork, which is not sure to have ended by then.`,
      });
    else notes.push({ task, message: `"${ref}" cannot have run by then, so null is written for its output.` });
  }
}
