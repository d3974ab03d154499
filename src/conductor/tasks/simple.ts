import type { JsonObject } from '../../data/json.ts';
import type { Conversion, Task } from '../conversion.ts';
import { Unconvertible } from '../fields.ts';
import { isLonePlaceholder, toCode, toLiteral, toText, toValue } from '../substitution.ts';

const SQS_BROKER = 'sqs';

export function convertWorkerTask({ id, fields, input, settings }: Task, conversion: Conversion): JsonObject[] {
  const name = toLiteral(fields.requiredText('name'), "The task's name");
  return [{ id, type: 'task', name, input: toValue(input.rest(), conversion), ...settings }];
}

export function convertNoop({ id, input }: Task): JsonObject[] {
  input.rest();
  return [{ id, type: 'transform', value: {} }];
}

export function convertSetVariable({ id, input }: Task, conversion: Conversion): JsonObject[] {
  const { variables } = conversion;
  const written = input.rest();
  const changes = conversion.newId(`${id}_changes`);
  const all = conversion.newId(`${id}_all`);
  const steps: JsonObject[] = [
    { id: changes, type: 'transform', value: toValue(written, conversion) },
    { id: all, type: 'transform', value: `\${merge(${variables.code}, ${changes})}` },
    { id, type: 'transform', value: {} },
  ];
  for (const name of Object.keys(written)) variables.access(name, true);
  variables.candidates = [all];
  return steps;
}

export function convertEvent({ id, fields, input, settings }: Task, conversion: Conversion): JsonObject[] {
  const sink = fields.requiredText('sink');
  if (!/^sqs:./.test(sink)) throw new Unconvertible('Only a sink of the form sqs:QUEUE can be converted.');
  conversion.note(`It publishes through a broker named "${SQS_BROKER}", which the configuration must have.`);
  // Conductor adds these to every event.
  const payload = {
    ...input.rest(),
    workflowInstanceId: '${workflow.workflowId}',
    workflowType: '${workflow.workflowType}',
  };
  const to = toText(sink.slice('sqs:'.length), conversion);
  return [{ id, type: 'publish', broker: SQS_BROKER, to, body: toValue(payload, conversion), ...settings }];
}

export function convertCache({ id, input, settings }: Task, conversion: Conversion): JsonObject[] {
  if (input.isSet('cache-refresh'))
    throw new Unconvertible(
      '"cache-refresh" has no counterpart. An http step with `cache: {ttl, staleFor}` refreshes itself.',
    );
  const key = toText(input.requiredText('cache-key'), conversion);
  const value = input.take('cache-value');
  const [other] = input.unread();
  if (other !== undefined) throw new Unconvertible(`"${other}" has no counterpart.`);
  const entry = { type: 'cache', namespace: 'conductor', key, ...settings };
  const get = { id, ...entry, action: 'get' };
  if (value === undefined) return [get];
  const put = { id, ...entry, action: 'put', value: toValue(value, conversion) };
  if (!isLonePlaceholder(value)) return [put];
  // A value that turns out to be missing makes the task a read.
  return [{ ...put, id: conversion.newId(`${id}_put`), when: `\${${toCode(value, conversion)} != null}` }, get];
}
