import { docsPage, openApiDocument } from '../../../api-docs/api-docs.ts';
import { jsonReply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import { ownOrigin } from '../browser.ts';
import type { BuiltInRoute } from '../route.ts';

export function apiDocsRoutes({ catalog }: BridgeService): BuiltInRoute[] {
  return [
    {
      method: 'GET',
      path: '/openapi.json',
      handle: async ({ caller }) => jsonReply(await openApiDocument(caller, catalog)),
    },
    {
      method: 'GET',
      path: '/docs',
      signInAt: '/ui/#/docs',
      async handle(call) {
        const { html, contentSecurityPolicy } = await docsPage(call.caller, catalog, ownOrigin(call));
        const headers = {
          'content-type': 'text/html; charset=utf-8',
          'content-security-policy': contentSecurityPolicy,
        };
        return { status: 200, headers, body: html };
      },
    },
  ];
}
