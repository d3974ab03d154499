import { getOwn, type JsonObject, setOwn } from '../data/json.ts';
import type { Conversion, Task } from './conversion.ts';
import { Fields } from './fields.ts';
import { isLonePlaceholder, withDefault } from './substitution.ts';

/** What Conductor keeps about a definition, for people and for itself. */
export const BOOKKEEPING = [
  'name',
  'description',
  'ownerEmail',
  'ownerApp',
  'createTime',
  'updateTime',
  'createdBy',
  'updatedBy',
];

/** Conductor works out the input of these types without their definition's `inputTemplate`. */
const WITHOUT_TEMPLATE =
  /^(?:DECISION|SWITCH|EVENT|FORK_JOIN\w*|JOIN|HUMAN|WAIT|NOOP|TERMINATE|SET_VARIABLE|(?:SUB|START)_WORKFLOW)$/;
const NEVER_RETRIED = /^(?:DECISION|SWITCH|FORK_JOIN\w*|JOIN|DO_WHILE)$/;
const DEFAULT_RETRIES = 3;
const DEFAULT_RETRY_DELAY_SECONDS = 60;

/** What follows from a task and its `taskDefinition` together. */
export function readDefinition(
  type: string,
  fields: Fields,
  conversion: Conversion,
): Pick<Task, 'input' | 'retry' | 'timeoutMs'> {
  const isDefined = fields.take('taskDefinition') !== undefined;
  const definition = fields.object('taskDefinition');
  const countOr = (key: string, otherwise: number): number =>
    isDefined && definition.take(key) === undefined ? otherwise : definition.count(key);
  const template = definition.object('inputTemplate').rest();
  const parameters = fields.object('inputParameters').rest();
  const input = WITHOUT_TEMPLATE.test(type) ? parameters : withTemplate(parameters, template, conversion);
  const timeoutSeconds = definition.count('timeoutSeconds');
  const onlyAlerts = definition.text('timeoutPolicy') === 'ALERT_ONLY';
  const definedRetries = countOr('retryCount', DEFAULT_RETRIES);
  const retries = fields.take('retryCount') === undefined ? definedRetries : fields.count('retryCount');
  const retry = {
    count: NEVER_RETRIED.test(type) ? 0 : retries,
    delayMs: countOr('retryDelaySeconds', DEFAULT_RETRY_DELAY_SECONDS) * 1000,
    doubles: definition.text('retryLogic') === 'EXPONENTIAL_BACKOFF',
  };
  definition.ignore(...BOOKKEEPING, 'inputKeys', 'outputKeys', 'backoffScaleFactor', 'rateLimitFrequencyInSeconds');
  conversion.noteUnread(definition, 'taskDefinition.');
  return { input: new Fields(input, 'The input'), retry, timeoutMs: onlyAlerts ? 0 : timeoutSeconds * 1000 };
}

/** The template fills in what is missing or null, and then, with nothing substituted, whatever resolves to null. */
function withTemplate(parameters: JsonObject, template: JsonObject, conversion: Conversion): JsonObject {
  const input = { ...template, ...parameters };
  for (const [key, otherwise] of Object.entries(template)) {
    const value = getOwn(parameters, key) ?? otherwise;
    setOwn(
      input,
      key,
      otherwise !== null && isLonePlaceholder(value) ? withDefault(value, otherwise, conversion) : value,
    );
  }
  return input;
}
