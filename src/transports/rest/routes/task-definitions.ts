import { z } from 'zod';
import { permit } from '../../../access/caller.ts';
import { getOwn, isJsonObject, type Json } from '../../../data/json.ts';
import { jsonReply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, jsonBody, type RouteCall } from '../route.ts';

const definitions = z.array(z.object({ name: z.string().min(1) }).catchall(z.custom<Json>()));

/** These change nothing about a task in Conductor either, or only qualify another setting. */
const WITHOUT_EFFECT = new Set(
  [
    'name description ownerEmail ownerApp createTime updateTime createdBy updatedBy inputKeys outputKeys',
    'retryLogic retryDelaySeconds backoffScaleFactor maxRetryDelaySeconds backoffJitterMs timeoutPolicy',
    'rateLimitFrequencyInSeconds taskStatusListenerEnabled inputSchema outputSchema',
  ].flatMap((line) => line.split(' ')),
);

/** What Conductor's clients send without being asked to. Refusing it would keep every worker from registering. */
const CLIENTS_DEFAULTS: Record<string, Json> = { retryCount: 3, timeoutSeconds: 3600, responseTimeoutSeconds: 3600 };

const ADVICE: Record<string, string> = {
  retryCount: 'a task is never tried again',
  timeoutSeconds: 'set `timeout` on the step',
  totalTimeoutSeconds: 'set `timeout` on the step',
  pollTimeoutSeconds: 'set `timeout` on the step',
  responseTimeoutSeconds: 'set `runs.taskLease`',
  inputTemplate: "put the values in the step's `input`",
};

/** Workers register their task definitions as they start. A task needs none here, so they are judged and not kept. */
export function taskDefinitionRoutes({ config, log }: BridgeService): BuiltInRoute[] {
  const isMet = (key: string, value: Json): boolean =>
    WITHOUT_EFFECT.has(key) ||
    (Array.isArray(value) || isJsonObject(value) ? Object.keys(value).length === 0 : !value) ||
    (key === 'responseTimeoutSeconds' && value === config.runs.taskLease / 1000);

  const handle = (call: RouteCall) => {
    permit(call.caller, 'work');
    const unmet = checked(definitions, [jsonBody(call, config.limits.nesting)].flat()).flatMap((definition) =>
      Object.entries(definition)
        .filter(([key, value]) => !isMet(key, value))
        .map(([key, value]) => ({ task: definition.name, key, isDefault: getOwn(CLIENTS_DEFAULTS, key) === value })),
    );
    const explain = ({ task, key }: (typeof unmet)[number]): string =>
      `"${key}" of the task "${task}" cannot be applied: ${getOwn(ADVICE, key) ?? 'it has no counterpart'}.`;
    const refused = unmet.filter(({ isDefault }) => !isDefault);
    if (refused.length > 0) throw new Failure('bad_request', refused.slice(0, 20).map(explain).join(' '));
    const notApplied = unmet.map(explain);
    if (notApplied.length > 0)
      log.warn(
        { worker: call.caller.name, notApplied: notApplied.slice(0, 20) },
        "A task definition has Conductor's defaults",
      );
    return jsonReply({ notApplied });
  };
  const route = { path: '/api/metadata/taskdefs', yields: true, handle };
  return [
    { ...route, method: 'POST' },
    { ...route, method: 'PUT' },
  ];
}
