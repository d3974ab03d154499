import { definedFields } from '../../base/defined-fields.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import type { Conversion, Task } from '../conversion.ts';
import { type Fields, isEmpty, Unconvertible } from '../fields.ts';
import { toLiteral, toOptional, toValue } from '../substitution.ts';

export function noteVersionPin(version: Json | undefined, conversion: Conversion): void {
  if (!isEmpty(version) && version !== '0') conversion.note('Its version pin is dropped: the current version runs.');
}

function workflowName(target: Fields, conversion: Conversion): string {
  if (target.isSet('workflowDefinition') || target.isSet('workflowDef')) {
    throw new Unconvertible('It holds a whole definition. Import that by itself, and name it here.');
  }
  noteVersionPin(target.take('version'), conversion);
  return toLiteral(target.requiredText('name'), 'The workflow to run');
}

export function convertSubWorkflow(task: Task, conversion: Conversion): JsonObject[] {
  const target = task.fields.object('subWorkflowParam');
  const workflow = workflowName(target, conversion);
  if (target.isSet('taskToDomain'))
    throw new Unconvertible("A called workflow has its caller's taskToDomain, and cannot be given its own.");
  conversion.noteUnread(target, 'subWorkflowParam.');
  return [{ id: task.id, type: 'call', workflow, input: toValue(task.input.rest(), conversion), ...task.settings }];
}

/** START_WORKFLOW and START_WORKFLOW_IF. */
export function convertStart(task: Task, conversion: Conversion): JsonObject[] {
  const target = task.input.has('startWorkflow') ? task.input.object('startWorkflow') : task.input;
  target.ignore('schemaVersion');
  const start = conversion.newId(`${task.id}_start`);
  const step = definedFields({
    id: start,
    type: 'start',
    when: task.type === 'START_WORKFLOW_IF' ? convertCondition(task.input.list('condition'), conversion) : undefined,
    workflow: workflowName(target, conversion),
    input: toOptional(target.take('input') ?? null, conversion),
    taskToDomain: target.isSet('taskToDomain')
      ? toOptional(target.take('taskToDomain') as Json, conversion)
      : undefined,
    ...task.settings,
  });
  conversion.noteUnread(target);
  return [step, { id: task.id, type: 'transform', value: { workflowId: `\${${start}.runId?}` } }];
}

function convertCondition(tests: Json[], conversion: Conversion): Json | undefined {
  const isKnown = (test: Json): boolean =>
    isJsonObject(test) && Object.keys(test).every((key) => key === 'is-blank' || key === 'is-not-blank');
  if (!tests.every(isKnown))
    throw new Unconvertible('Of its conditions, only is-blank and is-not-blank can be converted.');
  return tests.length > 0 ? toValue(tests, conversion) : undefined;
}
