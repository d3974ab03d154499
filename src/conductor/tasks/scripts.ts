import { type Program, parse } from 'acorn';
import type { JsonObject } from '../../data/json.ts';
import { messageOf } from '../../failure/message-of.ts';
import { stringLiteral } from '../code.ts';
import type { Conversion, Task } from '../conversion.ts';
import { causedBy, failRun } from '../failing.ts';
import { Unconvertible } from '../fields.ts';
import { toLiteral, toValue } from '../substitution.ts';
import { javaMethodsFor } from './java-methods.ts';

const JAVA = /\b(?:Java\.(?:type|from|to|extend)\b|javax?\.[a-z]+\.[A-Za-z]|Packages\.)/;

export function convertInline(task: Task, conversion: Conversion): JsonObject[] {
  const evaluator = task.input.text('evaluatorType') ?? 'javascript';
  const expression = toLiteral(task.input.requiredText('expression'), 'Part of the script');
  const body =
    evaluator === 'value-param'
      ? `return $[${JSON.stringify(expression)}];`
      : returnCompletionValue(evaluator, expression);
  return scriptSteps(task, body, '{ result: result ?? null }', conversion);
}

export function convertLambda(task: Task, conversion: Conversion): JsonObject[] {
  const body = toLiteral(task.input.requiredText('scriptExpression'), 'Part of the script');
  parseScript(body, true);
  return scriptSteps(task, body, '{ result: result ?? null }', conversion);
}

/** A function body that returns what the script would evaluate to. */
export function returnCompletionValue(evaluator: string, script: string): string {
  if (evaluator !== 'javascript' && evaluator !== 'graaljs')
    throw new Unconvertible(`The evaluator "${evaluator}" is not JavaScript.`);
  const last = parseScript(script, false).body.at(-1);
  // The value of a closing `if` or loop follows rules that only the interpreter knows.
  if (last?.type !== 'ExpressionStatement') return `return eval(${JSON.stringify(script)});`;
  const before = script.slice(0, last.start).trim();
  return `${before && `${before}${/[;}]$/.test(before) ? '' : '\n;'}\n`}return ${script.slice(last.start)}`;
}

/** Runs a function body with `$` as its input, to which `more` adds; `output` is JavaScript that shapes its `result`. */
export function scriptSteps(
  task: Task,
  body: string,
  output: string,
  conversion: Conversion,
  more: JsonObject = {},
): JsonObject[] {
  const { id, ref, settings } = task;
  const input = { ...(toValue(task.input.rest(), conversion) as JsonObject), ...more };
  // With `const`, a script that sets `result` without declaring it would throw.
  const code = `${javaMethodsFor(body)}var result = (function ($) {\n${body}\n})(input);\ndata = ${output};`;
  if (!settings.optional && conversion.failureWorkflow === undefined)
    return [{ id, type: 'script', input, code, ...settings }];
  // Neither `optional` nor `catch` takes a script's error, so the script must catch it.
  const script = {
    id,
    type: 'script',
    input,
    code: `try {\n${code}\n} catch (error) {\ndata = { error: String(error) };\n}`,
    ...settings,
  };
  if (settings.optional) return [script];
  const children = failRun(id, causedBy(ref, stringLiteral(`The script of ${ref} threw an error.`)), conversion);
  const check = {
    id: conversion.newId(`${id}_check`),
    type: 'switch',
    cases: [{ when: `\${has(${id}.error)}`, children }],
  };
  return [
    script,
    check,
    ...(task.isLast ? [{ id: conversion.newId(`${id}_output`), type: 'transform', value: `\${${id}}` }] : []),
  ];
}

function parseScript(script: string, isFunctionBody: boolean): Program {
  if (JAVA.test(script)) throw new Unconvertible('The script uses Java classes, which the sandbox does not have.');
  try {
    return parse(script, { ecmaVersion: 2023, allowReturnOutsideFunction: isFunctionBody });
  } catch (error) {
    throw new Unconvertible(`The script cannot be parsed: ${messageOf(error)}.`);
  }
}
