import { randomUUID } from 'node:crypto';
import { createMcpHandler, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { permit } from '../../access/caller.ts';
import { headerText } from '../../engine/message/header-text.ts';
import { jsonReply, type Reply } from '../../engine/message/messages.ts';
import type { BridgeService } from '../../service/service.ts';
import { errorAnswer, readMessage } from './read-message.ts';
import { heedCancellation, mcpServer } from './server.ts';
import { type Client, ToolCalls } from './tool-calls.ts';
import { Verbatim } from './verbatim.ts';

export type McpPost = Omit<Client, 'session'> & { body: Uint8Array };

const FOR_THE_SDK = /^(?:mcp-.*|accept|content-type)$/;
/** Their answers never end, and every reply here is sent whole. */
const STREAMS: readonly unknown[] = ['subscriptions/listen', 'events/stream'];

/** Answers one POST of MCP's streamable HTTP. No request depends on an earlier one, so any instance can take it. */
export function mcpOverHttp(service: BridgeService): (post: McpPost) => Promise<Reply> {
  const calls = new ToolCalls(service);
  return async (post) => {
    permit(post.caller, 'execute');
    const read = readMessage(post.body, service.config.limits.nesting);
    if (read.refusal) return jsonReply(read.refusal, 400);
    const { message } = read;
    if (STREAMS.includes(message.method))
      return jsonReply(
        errorAnswer(ProtocolErrorCode.MethodNotFound, 'The bridge sends no notifications.', message.id),
        404,
      );

    const client = { ...post, session: headerText(post.headers, 'mcp-session-id') };
    heedCancellation(message, calls, client);
    const verbatim = new Verbatim();
    const headers = Object.keys(post.headers)
      .filter((name) => FOR_THE_SDK.test(name))
      .map((name): [string, string] => [name, headerText(post.headers, name) ?? '']);
    const handler = createMcpHandler(() => mcpServer(service, calls, client, verbatim), { keepAliveMs: 0 });
    const response = await handler.fetch(new Request('http://bridge/mcp', { method: 'POST', headers }), {
      parsedBody: message,
    });
    const reply = { status: response.status, headers: Object.fromEntries(response.headers), body: '' };
    // Nothing is stored under this id. It only tells whose request a cancellation means.
    if (message.method === 'initialize') reply.headers['mcp-session-id'] = randomUUID();
    reply.headers['cache-control'] = 'no-store';
    reply.body = verbatim.restore(await response.text());
    return reply;
  };
}
