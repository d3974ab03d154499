import { z } from 'zod';
import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checkedQuery } from '../route.ts';

const runFilter = z.object({
  workflow: z.string().optional(),
  state: z.enum(['queued', 'running', 'completed', 'failed', 'cancelled', 'interrupted']).optional(),
  limit: z.coerce.number().int().min(1).optional(),
});

export function runRoutes({ runs }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'GET',
      path: '/api/runs',
      handle: async (call) => jsonReply({ runs: await runs.list(call.caller, checkedQuery(runFilter, call)) }),
    },
    { method: 'GET', path: '/api/runs/{id}', handle: async ({ caller }, id) => jsonReply(await runs.get(caller, id)) },
    {
      method: 'POST',
      path: '/api/runs/{id}/cancel',
      async handle({ caller }, id) {
        await runs.cancel(caller, id);
        return jsonReply({ runId: id }, 202);
      },
    },
    {
      method: 'POST',
      path: '/api/runs/{id}/rerun',
      async handle({ caller }, id) {
        const { runId } = await runs.rerun(caller, id);
        const reply = jsonReply({ runId }, 202);
        reply.headers.location = `/api/runs/${runId}`;
        return reply;
      },
    },
  ];
}
