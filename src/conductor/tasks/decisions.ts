import { definedFields } from '../../base/defined-fields.ts';
import type { JsonObject } from '../../data/json.ts';
import { stringLiteral } from '../code.ts';
import type { Conversion, Task } from '../conversion.ts';
import { asList } from '../fields.ts';
import { toCode } from '../substitution.ts';
import { returnCompletionValue, scriptSteps } from './scripts.ts';

/** SWITCH and DECISION: a step that works out the case as text, then a `switch` on it. */
export function convertDecision(task: Task, conversion: Conversion): JsonObject[] {
  const { id, fields, isLast } = task;
  const isSwitch = task.type === 'SWITCH';
  // A refusal here must not hide those within the branches.
  const choice = conversion.attempt(task.ref, () => chooseCase(task, isSwitch, conversion)) ?? [];
  conversion.markRun(task.ref);
  const written = Object.entries(fields.object('decisionCases').rest());
  const branches = [fields.list('defaultCase'), ...written.map(([key, tasks]) => asList(tasks, `The case "${key}"`))];
  const [otherwise = [], ...chosen] = conversion.convertBranches(branches, { isFork: false, isLast }).converted;

  // Where no task runs, the last output is the decision's own.
  const nothing = (): JsonObject[] => [{ id: conversion.newId(`${id}_none`), type: 'transform', value: `\${${id}}` }];
  const selected = isSwitch ? `${id}.selectedCase` : `${id}.caseOutput[0]`;
  const cases = written.flatMap(([key], index) => {
    const steps = chosen[index] ?? [];
    // An empty case falls to the default in DECISION, and not in SWITCH.
    if (steps.length === 0 && (!isSwitch || otherwise.length === 0)) return [];
    return { when: `\${${selected} == ${stringLiteral(key)}}`, children: steps.length > 0 ? steps : nothing() };
  });
  if (cases.length === 0) return [...choice, ...otherwise];
  const fallThrough = otherwise.length > 0 ? otherwise : isLast ? nothing() : undefined;
  return [
    ...choice,
    definedFields({ id: conversion.newId(`${id}_cases`), type: 'switch', cases, default: fallThrough }),
  ];
}

function chooseCase(task: Task, isSwitch: boolean, conversion: Conversion): JsonObject[] {
  const { id, fields, input } = task;
  const script = isSwitch ? undefined : fields.text('caseExpression');
  const evaluator = isSwitch ? fields.requiredText('evaluatorType') : script ? 'javascript' : 'value-param';
  const expression = script ?? fields.requiredText(isSwitch ? 'expression' : 'caseValueParam');
  if (evaluator !== 'value-param') {
    const text = 'String(result ?? null)';
    const output = isSwitch ? `{ evaluationResult: [${text}], selectedCase: ${text} }` : `{ caseOutput: [${text}] }`;
    const required = { ...task, settings: {}, isLast: false };
    return scriptSteps(required, returnCompletionValue(evaluator, expression), output, conversion);
  }
  const text = `\${text(${toCode(input.take(expression) ?? null, conversion)})}`;
  // The other inputs decide nothing.
  input.rest();
  return [
    {
      id,
      type: 'transform',
      value: isSwitch ? { evaluationResult: [text], selectedCase: text } : { caseOutput: [text] },
    },
  ];
}
