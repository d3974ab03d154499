import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSpecType, type JSONRPCMessage, ProtocolErrorCode, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Caller } from '../../access/caller.ts';
import { formatSize } from '../../data/quantities.ts';
import type { BridgeService } from '../../service/service.ts';
import { errorAnswer, readMessage } from './read-message.ts';
import { heedCancellation, mcpServer } from './server.ts';
import { type Client, ToolCalls } from './tool-calls.ts';
import { Verbatim } from './verbatim.ts';

/** Serves one client, a message a line. The end of `input`, or a stop, cancels the calls that have not written. */
export async function mcpOverStdio(
  service: BridgeService,
  caller: Caller,
  { input, output, stopped }: { input: Readable; output: Writable; stopped: Promise<void> },
): Promise<void> {
  const { requestBody, nesting } = service.config.limits;
  const calls = new ToolCalls(service);
  const verbatim = new Verbatim();
  const client: Client = { caller, headers: {}, session: 'stdio' };
  // The SDK's own transport rounds long numbers as it reads them.
  const transport: Transport = {
    start: async () => {},
    close: async () => {},
    send: async (message) => void output.write(`${verbatim.restore(JSON.stringify(message))}\n`),
  };
  serveStdio(() => mcpServer(service, calls, client, verbatim), { transport });

  // Latin-1 keeps the bytes as they are, so that any that are not UTF-8 are refused and not replaced.
  const lines = createInterface({ input: input.setEncoding('latin1'), crlfDelay: Infinity });
  void stopped.then(() => lines.close());
  for await (const line of lines) {
    if (line.trim() === '') continue;
    const read = readMessage(Buffer.from(line, 'latin1'), nesting);
    if (read.refusal) await transport.send(read.refusal);
    else if (line.length > requestBody)
      await refuse(`The message passes limits.requestBody (${formatSize(requestBody)}).`, read.message.id);
    else if (!isSpecType.JSONRPCMessage(read.message)) await refuse('This is no JSON-RPC message.', read.message.id);
    else {
      heedCancellation(read.message, calls, client);
      transport.onmessage?.(read.message as JSONRPCMessage);
    }
  }
  // A drain would hand these runs over, and no other process may start for days.
  await Promise.race([calls.cancelAll(), sleep(service.config.runs.drainFor, undefined, { ref: false })]);

  function refuse(why: string, id: unknown): Promise<void> {
    return transport.send(errorAnswer(ProtocolErrorCode.InvalidRequest, why, id));
  }
}
