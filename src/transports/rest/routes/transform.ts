import { headerText } from '../../../engine/message/header-text.ts';
import type { BridgeService } from '../../../service/service.ts';
import { transformDocument } from '../../../service/transform.ts';
import type { BuiltInRoute } from '../route.ts';

export function transformRoutes({ config }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'POST',
      path: '/transform',
      cors: true,
      countsBody: true,
      async handle({ caller, headers, query, body, memory }) {
        const request = {
          payload: body,
          source: headerText(headers, 'content-type'),
          target: headerText(headers, 'x-target-format'),
          lists: query.getAll('lists').flatMap((names) => names.match(/[^,\s]+/g) ?? []),
        };
        const { payload, contentType } = await transformDocument(caller, request, config.limits, memory);
        return { status: 200, headers: { 'content-type': contentType }, body: payload };
      },
    },
  ];
}
