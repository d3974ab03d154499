import { z } from 'zod';
import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, checkedQuery, jsonBody, textBody } from '../route.ts';

const togetherBody = z.strictObject({ workflows: z.record(z.string(), z.string()) });
const operationsQuery = z.object({ connection: z.string() });

export function draftRoutes({ drafts, config }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'POST',
      path: '/api/check',
      handle: (call) => jsonReply(drafts.check(call.caller, textBody(call), call.query.get('name') || undefined)),
    },
    {
      method: 'POST',
      path: '/api/check/together',
      async handle(call) {
        const { workflows } = checked(togetherBody, jsonBody(call));
        return jsonReply({ workflows: await drafts.checkTogether(call.caller, workflows) });
      },
    },
    {
      method: 'POST',
      path: '/api/check/shapes',
      handle: (call) => jsonReply(drafts.shapes(call.caller, textBody(call), call.query.get('name') || undefined)),
    },
    {
      method: 'GET',
      path: '/api/check/operations',
      handle: (call) =>
        jsonReply({ operations: drafts.operations(call.caller, checkedQuery(operationsQuery, call).connection) }),
    },
    {
      method: 'POST',
      path: '/api/test-runs',
      handle: async (call) =>
        jsonReply(await drafts.test(call.caller, jsonBody(call, config.limits.nesting), call.onHangUp)),
    },
    { method: 'GET', path: '/schema/workflow.json', handle: ({ caller }) => jsonReply(drafts.editorSchema(caller)) },
  ];
}
