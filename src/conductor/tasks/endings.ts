import { definedFields } from '../../base/defined-fields.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import type { Conversion, Task } from '../conversion.ts';
import { causedBy, startFailureWorkflow } from '../failing.ts';
import { Unconvertible } from '../fields.ts';
import { isLonePlaceholder, toCode, toLiteral, toText, toValue } from '../substitution.ts';

const STATUSES = ['COMPLETED', 'FAILED', 'FAILED_WITH_TERMINAL_ERROR', 'TERMINATED'];
const WHOLE_OBJECT = /^\$\{(?:workflow\.(?:input|variables)|[^.]+\.output)\}$/;

export function convertTerminate(task: Task, conversion: Conversion): JsonObject[] {
  const output = task.input.take('workflowOutput');
  return ending(
    task,
    'terminationStatus',
    'terminationReason',
    output === undefined ? undefined : asOutput(output, conversion),
    conversion,
  );
}

export function convertStatus(task: Task, conversion: Conversion): JsonObject[] {
  const completes = task.input.text('status') === 'COMPLETED';
  if (completes) conversion.note('It ends the run: no task after it runs.');
  const { outputParameters } = conversion;
  return ending(
    task,
    'status',
    'reason',
    completes && outputParameters ? toValue(outputParameters, conversion) : undefined,
    conversion,
  );
}

function ending(
  task: Task,
  statusKey: string,
  reasonKey: string,
  body: Json | undefined,
  conversion: Conversion,
): JsonObject[] {
  const { id, input, ref } = task;
  if (task.settings.optional) throw new Unconvertible('An optional task that ends the run has no counterpart.');
  const status = toLiteral(input.requiredText(statusKey), 'The status');
  if (!STATUSES.includes(status)) throw new Unconvertible(`"${statusKey}" must be one of: ${STATUSES.join(', ')}.`);
  const reason =
    input.text(reasonKey) ?? (status === 'COMPLETED' ? undefined : `The task ${ref} ended the workflow as ${status}.`);
  const step = { id, type: 'status', status: 'failed', reason: reason && toText(reason, conversion) };
  if (status === 'COMPLETED') return [definedFields({ ...step, status: 'completed', response: { body: body ?? {} } })];
  const failing = definedFields({ ...step, response: body === undefined ? undefined : { status: 422, body } });
  if (status !== 'TERMINATED')
    return [...startFailureWorkflow(id, causedBy(ref, toCode(reason ?? '', conversion)), conversion), failing];
  conversion.note('TERMINATED becomes failed. It still starts no failureWorkflow.');
  return [failing];
}

/** Conductor's outputs are objects: it puts any other value under `output`. */
function asOutput(output: Json, conversion: Conversion): Json {
  if (isJsonObject(output) || (isLonePlaceholder(output) && WHOLE_OBJECT.test(output)))
    return toValue(output, conversion);
  if (!isLonePlaceholder(output)) return { output: toValue(output, conversion) };
  return `\${cel.bind(found, ${toCode(output, conversion)}, type(found) == map ? found : found == null ? {} : {'output': found})}`;
}
