import type { JsonObject } from '../data/json.ts';
import { stringLiteral } from './code.ts';
import type { Conversion } from './conversion.ts';

/** Why a run fails, each part as code. */
interface Cause {
  reason: string;
  status: string;
  /** A list of reference names. */
  tasks: string;
}

/** Those of the fields of Conductor's `failedWorkflow` that are supplied. */
export const FAILED_WORKFLOW_FIELDS = [
  'workflowId',
  'workflowName',
  'status',
  'input',
  'reasonForIncompletion',
  'failedTaskId',
  'failedReferenceTaskNames',
];

export function causedBy(ref: string, reason: string): Cause {
  return { reason, status: "'FAILED'", tasks: `[${stringLiteral(ref)}]` };
}

/** The steps that start `failureWorkflow`, if there is one. */
export function startFailureWorkflow(id: string, cause: Cause, conversion: Conversion): JsonObject[] {
  const { failureWorkflow: workflow, inputName } = conversion;
  if (workflow === undefined) return [];
  const failed = conversion.newId(`${id}_workflow`);
  const value = {
    workflowId: '${run.id}',
    workflowName: '${run.workflow}',
    status: `\${${cause.status}}`,
    input: `\${${inputName}}`,
    reasonForIncompletion: `\${${cause.reason}}`,
    failedTaskId: `\${${cause.tasks}[?0].orValue(null)}`,
    failedReferenceTaskNames: `\${${cause.tasks}}`,
  };
  const added = [
    "'workflowId': run.id",
    `'reason': ${failed}.reasonForIncompletion`,
    `'failureStatus': ${failed}.status`,
    `'failureTaskId': ${failed}.failedTaskId`,
    `'failedWorkflow': ${failed}`,
  ];
  const input = `\${merge(${inputName}, {${added.join(', ')}})}`;
  return [
    { id: failed, type: 'transform', value },
    { id: conversion.newId(`${id}_report`), type: 'start', workflow, input },
  ];
}

/** Steps that start `failureWorkflow` and then fail the run. */
export function failRun(id: string, cause: Cause, conversion: Conversion): JsonObject[] {
  return [
    ...startFailureWorkflow(id, cause, conversion),
    { id: conversion.newId(`${id}_fail`), type: 'status', status: 'failed', reason: `\${${cause.reason}}` },
  ];
}

/** Puts all steps under one `catch`. Reading `error.uncertain` makes it take uncertain writes too, as Conductor does. */
export function withFailureWorkflow(
  steps: JsonObject[],
  timeout: string | undefined,
  conversion: Conversion,
): JsonObject {
  const reason = "'A task failed with ' + error.code + (error.uncertain ? '; a write may have taken effect.' : '.')";
  const errors = conversion.fallible.map(({ id, ref }) => `[${stringLiteral(ref)}, steps.${id}.error]`);
  const cause = {
    reason,
    status: "error.code in ['timeout', 'task_lease_expired'] ? 'TIMED_OUT' : 'FAILED'",
    tasks: `[${errors.join(', ')}].filter(each, each[1] != null && each[1].code == error.code).map(each, each[0])`,
  };
  return {
    id: conversion.newId('tasks'),
    type: 'sequence',
    ...(timeout && { timeout }),
    children: steps,
    catch: [{ when: '${has(error.uncertain)}', children: failRun('failure', cause, conversion) }],
  };
}
