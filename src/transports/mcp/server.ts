import { readFileSync } from 'node:fs';
import { type ListToolsResult, ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { problemReply, type Reply } from '../../engine/message/messages.ts';
import { packageFile } from '../../package-files.ts';
import { reportedFailure } from '../../service/reported-failure.ts';
import type { BridgeService } from '../../service/service.ts';
import { type Tool, toolOf } from './tool.ts';
import type { Client, ToolCalls } from './tool-calls.ts';
import { toolResult } from './tool-result.ts';
import type { Verbatim } from './verbatim.ts';

const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));

/** The SDK's server for one client. What it writes must go through `verbatim.restore`. */
export function mcpServer(service: BridgeService, calls: ToolCalls, client: Client, verbatim: Verbatim): Server {
  const { execution, config, log } = service;
  const server = new Server({ name: 'api-bridge', version }, { capabilities: { tools: {} } });

  server.setRequestHandler('tools/list', async () => ({
    tools: (await execution.listRunnable(client.caller)).map((each) => listed(toolOf(each), verbatim)),
  }));

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    // Over stdio, a cancellation can be read before its request gets here.
    mcpReq.signal.throwIfAborted();
    const { gaveUp, done } = calls.watch(client, mcpReq.id);
    let tool: Tool | undefined;
    let reply: Reply;
    try {
      tool = toolOf(await execution.findRunnable(client.caller, params.name));
      reply = await calls.run(tool, (params.arguments ?? {}) as JsonObject, client, gaveUp);
    } catch (error) {
      const failure = reportedFailure(error, log);
      if (failure.code === 'not_found') throw new ProtocolError(ProtocolErrorCode.InvalidParams, failure.message);
      reply = problemReply(failure);
    } finally {
      done();
    }
    // The SDK sends nothing for a request that it has seen cancelled, so `verbatim` would hold the text for ever.
    return mcpReq.signal.aborted ? { content: [] } : toolResult(reply, tool, verbatim, config.limits.nesting);
  });
  return server;
}

/** Passes a cancellation on. The SDK would miss one that comes in another HTTP request, or just after the reply. */
export function heedCancellation(message: Json, calls: ToolCalls, client: Client): void {
  if (isJsonObject(message) && message.method === 'notifications/cancelled' && isJsonObject(message.params))
    calls.cancel(client, message.params.requestId);
}

function listed(tool: Tool, verbatim: Verbatim): ListToolsResult['tools'][number] {
  const { workflow, inputSchema, outputSchema, isReadOnly } = tool;
  return {
    name: workflow.name,
    description: workflow.plan.description,
    inputSchema: verbatim.hold(stringifyJson(inputSchema)),
    ...(outputSchema && { outputSchema: verbatim.hold(stringifyJson(outputSchema)) }),
    annotations: { readOnlyHint: isReadOnly },
  };
}
