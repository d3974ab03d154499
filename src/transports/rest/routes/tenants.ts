import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { tenantPatch } from '../../../tenants/patch-settings.ts';
import { type BuiltInRoute, checked, checkedQuery, emptyReply, jsonBody, noFields } from '../route.ts';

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
  const connections = Object.keys(config.connections).filter((name) => config.connections[name]?.perTenant);
  return [
    route('GET', '/api/tenants', async ({ caller }) => jsonReply({ tenants: await tenants.list(caller), connections })),
    route('GET', TENANT, async ({ caller }, id) => jsonReply(await tenants.get(caller, id))),
    route('PUT', TENANT, async (call, id) => {
      const settings = jsonBody(call, config.limits.nesting);
      const { isNew, tenant } = await tenants.put(call.caller, id, settings, call.headers['if-none-match'] === '*');
      return jsonReply(tenant, isNew ? 201 : 200);
    }),
    route('PATCH', TENANT, async (call, id) =>
      jsonReply(await tenants.patch(call.caller, id, checked(tenantPatch, jsonBody(call, config.limits.nesting)))),
    ),
    route('DELETE', TENANT, async ({ caller }, id) =>
      emptyReply((await tenants.remove(caller, id)).isErased ? 204 : 202),
    ),
  ];
}
