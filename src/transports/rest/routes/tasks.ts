import { z } from 'zod';
import type { ShownTask, TaskUpdate } from '../../../background/tasks/worker-tasks.ts';
import type { Json } from '../../../data/json.ts';
import { jsonReply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, checkedQuery, emptyReply, jsonBody, type RouteCall, textBody } from '../route.ts';
import { taskDefinitionRoutes } from './task-definitions.ts';

const MOST_TASKS_PER_POLL = 100;
const LONGEST_CALLBACK_SECONDS = 366 * 86_400;

const singlePoll = z.object({ domain: z.string().optional() });

const batchPoll = singlePoll.extend({
  count: z.coerce.number().int().min(1).default(1),
  timeout: z.coerce.number().min(0).default(100),
});

/** Conductor's clients send more than this, and null for what they leave out. */
const taskResult = z.object({
  taskId: z.string(),
  status: z.enum(['COMPLETED', 'FAILED', 'FAILED_WITH_TERMINAL_ERROR', 'IN_PROGRESS']),
  outputData: z.custom<Json>().optional(),
  reasonForIncompletion: z.string().nullish(),
  callbackAfterSeconds: z.number().min(0).max(LONGEST_CALLBACK_SECONDS).nullish(),
  extendLease: z.boolean().nullish(),
  externalOutputPayloadStoragePath: z.string().nullish(),
  logs: z.array(z.object({ log: z.string().nullish() })).nullish(),
});

const STATUSES: Record<ShownTask['state'], string> = {
  offered: 'SCHEDULED',
  leased: 'IN_PROGRESS',
  completed: 'COMPLETED',
  failed: 'FAILED',
  lapsed: 'TIMED_OUT',
  cancelled: 'CANCELED',
};

/** Conductor's worker protocol. */
export function taskRoutes(service: BridgeService): BuiltInRoute[] {
  const { tasks, config } = service;
  const poll = async (call: RouteCall, name: string, query: z.output<typeof batchPoll>): Promise<object[]> => {
    if (call.method === 'HEAD') {
      const detail = 'A poll claims tasks, so it must be a GET.';
      throw new Failure('method_not_allowed', detail, { members: { allow: ['GET'] } });
    }
    const count = Math.min(query.count, MOST_TASKS_PER_POLL);
    const onHangUp = (listener: () => void): void => call.onHangUp(listener);
    const leased = await tasks.poll(call.caller, { ...query, name, count, onHangUp });
    return leased.map((task) => asConductorTask({ ...task, state: 'leased' }));
  };
  const update = async (call: RouteCall): Promise<string> => {
    const result = checked(taskResult, jsonBody(call, config.limits.nesting));
    const logs = result.logs?.flatMap(({ log }) => log ?? []);
    await tasks.update(call.caller, result.taskId, asUpdate(result), logs);
    return result.taskId;
  };
  const routes: BuiltInRoute[] = [
    ...taskDefinitionRoutes(service),
    {
      method: 'GET',
      path: '/api/tasks/poll/batch/{name}',
      handle: async (call, name) => jsonReply(await poll(call, name, checkedQuery(batchPoll, call))),
    },
    {
      method: 'GET',
      path: '/api/tasks/poll/{name}',
      async handle(call, name) {
        const [task] = await poll(call, name, { ...checkedQuery(singlePoll, call), count: 1, timeout: 0 });
        return task ? jsonReply(task) : emptyReply();
      },
    },
    {
      method: 'POST',
      path: '/api/tasks',
      handle: async (call) => ({ status: 200, headers: { 'content-type': 'text/plain' }, body: await update(call) }),
    },
    { method: 'POST', path: '/api/tasks/update-v2', handle: (call) => update(call).then(() => emptyReply()) },
    {
      method: 'GET',
      path: '/api/tasks/{id}',
      handle: async ({ caller }, id) => jsonReply(asConductorTask(await tasks.get(caller, id))),
    },
    {
      method: 'POST',
      path: '/api/tasks/{id}/log',
      handle: (call, id) => tasks.addLog(call.caller, id, textBody(call)).then(() => emptyReply(200)),
    },
    {
      method: 'GET',
      path: '/api/tasks/{id}/log',
      async handle({ caller }, taskId) {
        const lines = await tasks.logs(caller, taskId);
        return jsonReply(lines.map(({ text, at }) => ({ taskId, log: text, createdTime: at })));
      },
    },
  ];
  // A poll is a GET that claims tasks, and a browser sends no Origin with a GET.
  return routes.map((route) => ({ ...route, noSession: true }));
}

function asConductorTask(task: ShownTask): object {
  return {
    taskId: task.id,
    taskDefName: task.name,
    taskType: task.name,
    domain: task.domain,
    status: STATUSES[task.state],
    workflowInstanceId: task.runId,
    workflowType: task.workflow,
    inputData: task.input,
    outputData: task.outcome?.output ?? task.progress ?? {},
    reasonForIncompletion: task.outcome?.state === 'failed' ? task.outcome.reason : undefined,
    pollCount: task.polls,
    responseTimeoutSeconds: Math.max(1, Math.floor(task.leaseMs / 1000)),
  };
}

function asUpdate(result: z.output<typeof taskResult>): TaskUpdate {
  if (result.externalOutputPayloadStoragePath?.trim()) {
    const detail = 'The bridge cannot fetch "externalOutputPayloadStoragePath". Send the output as "outputData".';
    throw new Failure('bad_request', detail);
  }
  const output = result.outputData ?? {};
  // Conductor reads nothing else of such an update, not even its status.
  if (result.extendLease) return { state: 'running', output };
  if (result.status === 'COMPLETED') return { state: 'completed', output };
  if (result.status !== 'IN_PROGRESS')
    return { state: 'failed', output, reason: result.reasonForIncompletion ?? undefined };
  // A worker that names no time is still at work, and offering it the task again would have the work done twice.
  const seconds = result.callbackAfterSeconds ?? undefined;
  return { state: 'running', output, callbackAfterMs: seconds === undefined ? undefined : seconds * 1000 };
}
