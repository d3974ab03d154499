import { z } from 'zod';
import type { Json } from '../../../data/json.ts';
import { timeLimit } from '../../../document/fields.ts';
import { jsonReply, type Reply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import {
  type BuiltInRoute,
  checked,
  checkedQuery,
  emptyReply,
  jsonBody,
  type RouteCall,
  tenantQuery,
} from '../route.ts';

const NAMESPACE = '/api/state/{namespace}';
const ENTRY = `${NAMESPACE}/{key}`;

const listQuery = tenantQuery.extend({ cursor: z.string().optional() });
const entry = z.strictObject({ value: z.unknown().nonoptional(), ttl: timeLimit().optional() });

export function stateRoutes({ state, config }: BridgeService): BuiltInRoute[] {
  const remove = async (call: RouteCall, namespace: string, key?: string): Promise<Reply> => {
    const { tenant } = checkedQuery(tenantQuery, call);
    await state.delete(call.caller, namespace, key, tenant);
    return emptyReply();
  };
  return [
    {
      method: 'GET',
      path: '/api/state',
      yields: true,
      handle: async (call) =>
        jsonReply({ namespaces: await state.namespaces(call.caller, checkedQuery(tenantQuery, call).tenant) }),
    },
    {
      method: 'GET',
      path: NAMESPACE,
      yields: true,
      async handle(call, namespace) {
        const { cursor, tenant } = checkedQuery(listQuery, call);
        return jsonReply(await state.list(call.caller, namespace, cursor, tenant));
      },
    },
    {
      method: 'GET',
      path: ENTRY,
      yields: true,
      async handle(call, namespace, key) {
        const { tenant } = checkedQuery(tenantQuery, call);
        return jsonReply(await state.get(call.caller, { tenant, namespace, key }));
      },
    },
    {
      method: 'PUT',
      path: ENTRY,
      yields: true,
      async handle(call, namespace, key) {
        const { tenant } = checkedQuery(tenantQuery, call);
        const { value, ttl } = checked(entry, jsonBody(call, config.limits.nesting));
        await state.put(call.caller, { tenant, namespace, key }, value as Json, ttl);
        return emptyReply();
      },
    },
    { method: 'DELETE', path: NAMESPACE, yields: true, handle: remove },
    { method: 'DELETE', path: ENTRY, yields: true, handle: remove },
  ];
}
