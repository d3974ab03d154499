import { jsonReply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checkedQuery, noFields } from '../route.ts';

const PROMETHEUS = 'text/plain; version=0.0.4; charset=utf-8';

export function monitoringRoutes(service: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'GET',
      path: '/metrics',
      handle: async ({ caller }) => ({
        status: 200,
        headers: { 'content-type': PROMETHEUS },
        body: await service.metrics(caller),
      }),
    },
    {
      method: 'GET',
      path: '/api/overview',
      yields: true,
      handle(call) {
        checkedQuery(noFields, call);
        return jsonReply(service.overview(call.caller));
      },
    },
    { method: 'GET', path: '/healthz', open: true, handle: () => jsonReply({ status: 'ok' }) },
    {
      method: 'GET',
      path: '/readyz',
      open: true,
      handle() {
        if (!service.isReady) throw new Failure('unavailable', 'The bridge is stopping.');
        return jsonReply({ status: 'ready' });
      },
    },
  ];
}
