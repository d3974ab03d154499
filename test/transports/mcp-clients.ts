import { Client as Client2, StreamableHTTPClientTransport as Http2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Stdio1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as Http1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onTestFinished } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { NODE_FLAGS } from '../support/cli.ts';
import { ADMIN_KEY } from '../support/server.ts';

const about = { name: 'test', version: '1' };
const second = (options) => ({
  make: () => new Client2(about, options),
  Http: Http2,
  Stdio: Stdio2,
  call: (client, params, settings) => client.callTool(params, settings),
});

/** The official SDK's clients. The last speaks the protocol's 2026 revision. */
export const sdks = {
  '1.x': {
    make: () => new Client1(about),
    Http: Http1,
    Stdio: Stdio1,
    call: (client, params, settings) => client.callTool(params, undefined, settings),
  },
  '2.x': second(),
  '2.x, negotiating': second({ versionNegotiation: { mode: 'auto' } }),
};

async function connect(sdk, transport) {
  const client = sdk.make();
  await client.connect(transport);
  onTestFinished(() => client.close());
  return {
    client,
    pid: transport.pid,
    list: async () => (await client.listTools()).tools,
    call: (name, given, settings) => sdk.call(client, { name, arguments: given }, settings),
  };
}

export function overHttp(sdk, url, { key = ADMIN_KEY, headers } = {}) {
  const requestInit = { headers: { authorization: `Bearer ${key}`, ...headers } };
  return connect(sdk, new sdk.Http(new URL('/mcp', url), { requestInit }));
}

export function overStdio(sdk, args, cwd) {
  const all = [...NODE_FLAGS, packageFile('dist/cli/main.js'), 'mcp', ...args];
  return connect(sdk, new sdk.Stdio({ command: process.execPath, args: all, cwd, stderr: 'ignore' }));
}
