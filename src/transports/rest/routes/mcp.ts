import type { Reply } from '../../../engine/message/messages.ts';
import type { BridgeService } from '../../../service/service.ts';
import type { McpPost } from '../../mcp/http.ts';
import type { BuiltInRoute } from '../route.ts';

export function mcpRoutes(service: BridgeService): BuiltInRoute[] {
  let answer: Promise<(post: McpPost) => Promise<Reply>> | undefined;
  return [
    {
      method: 'POST',
      path: '/mcp',
      noSession: true,
      cors: true,
      yields: true,
      async handle(call) {
        answer ??= import('../../mcp/http.ts').then(({ mcpOverHttp }) => mcpOverHttp(service));
        return (await answer)(call);
      },
    },
  ];
}
