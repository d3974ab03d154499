import { z } from 'zod';
import type { Json } from '../../../data/json.ts';
import { jsonReply, type Reply } from '../../../engine/message/messages.ts';
import { type FailureCode, failureCodes } from '../../../failure/codes.ts';
import { cursorAfter, DEFAULT_LIMIT } from '../../../service/run-views.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, checkedQuery, jsonBody } from '../route.ts';

const moment = z
  .union([z.iso.datetime({ offset: true }), z.iso.date(), z.string().regex(/^\d{12,}(?:\.\d+)?$/)], {
    error: 'must be a time such as 2026-01-31T09:30:00Z, a date, or milliseconds since the epoch',
  })
  .transform((text) => (text.includes('-') ? Date.parse(text) : Number(text)));

const runQuery = z.strictObject({
  workflow: z.string().optional(),
  state: z.enum(['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled', 'interrupted']).optional(),
  attention: z
    .enum(['true', 'false'])
    .transform((text) => text === 'true')
    .optional(),
  caller: z.string().optional(),
  tenant: z.string().optional(),
  code: z.enum(Object.keys(failureCodes) as FailureCode[]).optional(),
  since: moment.optional(),
  until: moment.optional(),
  cursor: z.string().optional(),
  limit: z.coerce.number().int().min(1).default(DEFAULT_LIMIT),
});

const passNumber = z.int().min(0);
const settlement = z
  .strictObject({
    step: z.string(),
    pass: z.union([passNumber, z.array(passNumber).min(2)]).optional(),
    happened: z.boolean(),
    output: z.custom<Json>().optional(),
  })
  .refine(({ happened, output }) => happened || output === undefined, {
    path: ['output'],
    error: 'has no use for a write that did not happen',
  });

const dismissal = z.strictObject({ note: z.string().max(1000).optional() });

export function runRoutes({ runs, config }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'GET',
      path: '/api/runs',
      async handle(call) {
        const query = checkedQuery(runQuery, call);
        const found = await runs.list(call.caller, { ...query, limit: query.limit + 1 });
        const last = found.length > query.limit ? found[query.limit - 1] : undefined;
        return jsonReply({ runs: found.slice(0, query.limit), next: last && cursorAfter(last) });
      },
    },
    { method: 'GET', path: '/api/runs/{id}', handle: async ({ caller }, id) => jsonReply(await runs.get(caller, id)) },
    {
      method: 'GET',
      path: '/api/runs/{id}/writes',
      handle: async ({ caller }, id) => jsonReply(await runs.writes(caller, id)),
    },
    {
      method: 'GET',
      path: '/api/runs/{id}/payloads',
      handle: async ({ caller }, id) => jsonReply(await runs.payloads(caller, id)),
    },
    {
      method: 'POST',
      path: '/api/runs/{id}/cancel',
      handle: ({ caller }, id) => runs.cancel(caller, id).then(() => taken(id)),
    },
    {
      method: 'POST',
      path: '/api/runs/{id}/rerun',
      handle: ({ caller }, id) => runs.rerun(caller, id).then(() => taken(id)),
    },
    {
      method: 'POST',
      path: '/api/runs/{id}/settle',
      async handle(call, id) {
        await runs.settle(call.caller, id, checked(settlement, jsonBody(call, config.limits.nesting)));
        return taken(id);
      },
    },
    {
      method: 'POST',
      path: '/api/runs/{id}/dismiss',
      async handle(call, id) {
        await runs.dismiss(call.caller, id, checked(dismissal, call.body.length > 0 ? jsonBody(call) : {}).note);
        return jsonReply({ runId: id });
      },
    },
  ];
}

/** The run goes on by itself from here. */
function taken(runId: string): Reply {
  const reply = jsonReply({ runId }, 202);
  reply.headers.location = `/api/runs/${runId}`;
  return reply;
}
