import { z } from 'zod';
import type { Json } from '../../../data/json.ts';
import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, jsonBody } from '../route.ts';

const signal = z.strictObject({
  key: z.string(),
  id: z.string().optional(),
  value: z.custom<Json>().optional(),
  tenant: z.string().optional(),
});

export function signalRoutes({ signals, config }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'POST',
      path: '/api/signals',
      yields: true,
      async handle(call) {
        return jsonReply(await signals.send(call.caller, checked(signal, jsonBody(call, config.limits.nesting))), 202);
      },
    },
  ];
}
