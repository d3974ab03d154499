import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checkedQuery, emptyReply, jsonBody, noFields } from '../route.ts';

const TENANT = '/api/tenants/{id}';

export function tenantRoutes({ tenants, config }: BridgeService): BuiltInRoute[] {
  const route = (method: BuiltInRoute['method'], path: string, handle: BuiltInRoute['handle']): BuiltInRoute => ({
    method,
    path,
    yields: true,
    handle(call, ...params) {
      checkedQuery(noFields, call);
      return handle(call, ...params);
    },
  });
  return [
    route('GET', '/api/tenants', async ({ caller }) => jsonReply({ tenants: await tenants.list(caller) })),
    route('GET', TENANT, async ({ caller }, id) => jsonReply(await tenants.get(caller, id))),
    route('PUT', TENANT, async (call, id) => {
      const { isNew, tenant } = await tenants.put(call.caller, id, jsonBody(call, config.limits.nesting));
      return jsonReply(tenant, isNew ? 201 : 200);
    }),
    route('DELETE', TENANT, async ({ caller }, id) =>
      emptyReply((await tenants.remove(caller, id)).isErased ? 204 : 202),
    ),
  ];
}
