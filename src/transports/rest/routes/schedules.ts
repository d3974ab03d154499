import { jsonReply, type Reply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { type BuiltInRoute, checked, checkedQuery, jsonBody, noFields, type RouteCall, tenantQuery } from '../route.ts';

export function scheduleRoutes({ schedules }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'GET',
      path: '/api/schedules',
      yields: true,
      async handle(call) {
        checkedQuery(noFields, call);
        return jsonReply({ schedules: await schedules.list(call.caller) });
      },
    },
    action('pause', async ({ caller }, workflow) => jsonReply(await schedules.pause(caller, workflow))),
    action('resume', async ({ caller }, workflow) => jsonReply(await schedules.resume(caller, workflow))),
    action('run', async (call, workflow) => {
      const started = await schedules.run(call.caller, workflow, checkedQuery(tenantQuery, call).tenant);
      const reply = jsonReply(started, 202);
      if ('runId' in started) reply.headers.location = `/api/runs/${started.runId}`;
      return reply;
    }),
  ];
}

function action(name: string, act: (call: RouteCall, workflow: string) => Promise<Reply>): BuiltInRoute {
  return {
    method: 'POST',
    path: `/api/schedules/{workflow}/${name}`,
    yields: true,
    handle(call, workflow) {
      if (name !== 'run') checkedQuery(noFields, call);
      if (call.body.length > 0) checked(noFields, jsonBody(call));
      return act(call, workflow);
    },
  };
}
