import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, jsonBody, textBody } from '../route.ts';

export function draftRoutes({ drafts, config }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'POST',
      path: '/api/check',
      handle: (call) => jsonReply(drafts.check(call.caller, textBody(call), call.query.get('name') || undefined)),
    },
    {
      method: 'POST',
      path: '/api/test-runs',
      handle: async (call) => jsonReply(await drafts.test(call.caller, jsonBody(call, config.limits.nesting))),
    },
    { method: 'GET', path: '/schema/workflow.json', handle: ({ caller }) => jsonReply(drafts.editorSchema(caller)) },
  ];
}
