import { z } from 'zod';
import { headerText } from '../../../engine/message/header-text.ts';
import { jsonReply, type Reply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import type { Precondition, Saved } from '../../../registry/workflow-service.ts';
import type { BridgeService } from '../../../service/service.ts';
import type { HttpCall } from '../http-call.ts';
import { type BuiltInRoute, checked, checkedQuery, emptyReply, jsonBody, textBody } from '../route.ts';

const listQuery = z.object({ deleted: z.enum(['true', 'false']).optional() });
const versionQuery = z.object({ version: z.coerce.number().int().min(1).optional() });
const rollbackBody = z.strictObject({ version: z.int().min(1) });

export function workflowRoutes({ workflows }: BridgeService): BuiltInRoute[] {
  const path = '/api/workflows/{name}';
  return [
    {
      method: 'GET',
      path: '/api/workflows',
      handle(call) {
        const wantsDeleted = checkedQuery(listQuery, call).deleted === 'true';
        return jsonReply({
          workflows: wantsDeleted ? workflows.listDeleted(call.caller) : workflows.list(call.caller),
        });
      },
    },
    {
      method: 'GET',
      path,
      async handle(call, name) {
        const workflow = await workflows.get(call.caller, name, checkedQuery(versionQuery, call).version);
        return tagged(jsonReply(workflow), workflow.version);
      },
    },
    {
      method: 'PUT',
      path,
      handle: async (call, name) =>
        savedReply(
          await workflows.save(call.caller, name, textBody(call), precondition(call), call.query.getAll('with')),
        ),
    },
    {
      method: 'DELETE',
      path,
      async handle(call, name) {
        await workflows.delete(call.caller, name, precondition(call));
        return emptyReply();
      },
    },
    {
      method: 'GET',
      path: `${path}/versions`,
      handle: async ({ caller }, name) => jsonReply({ versions: await workflows.versions(caller, name) }),
    },
    {
      method: 'GET',
      path: `${path}/uses`,
      handle: async ({ caller }, name) => jsonReply(await workflows.uses(caller, name)),
    },
    {
      method: 'POST',
      path: `${path}/rollback`,
      async handle(call, name) {
        const { version } = checked(rollbackBody, jsonBody(call));
        return savedReply(await workflows.rollback(call.caller, name, version, precondition(call)));
      },
    },
  ];
}

function savedReply({ name, version, created, warnings }: Saved): Reply {
  return tagged(jsonReply({ name, version, warnings }, created ? 201 : 200), version);
}

function tagged(reply: Reply, version: number): Reply {
  reply.headers.etag = `"${version}"`;
  return reply;
}

/** A tag that is not one of ours matches no version. Proxies that compress mark tags as weak, so those count. */
function precondition({ headers }: HttpCall): Precondition | undefined {
  const ifMatch = headerText(headers, 'if-match');
  const ifNoneMatch = headerText(headers, 'if-none-match');
  if (ifNoneMatch !== undefined) {
    if (ifNoneMatch === '*' && ifMatch === undefined) return 'none';
    throw new Failure('bad_request', 'On a change, If-None-Match can only be *, and cannot stand beside If-Match.');
  }
  if (ifMatch === '*') return 'any';
  return ifMatch?.split(',').flatMap((tag) => {
    const digits = /^(?:W\/)?"?(\d+)"?$/.exec(tag.trim())?.[1];
    return digits === undefined ? [] : [Number(digits)];
  });
}
