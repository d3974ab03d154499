import { type Command, InvalidArgumentError } from 'commander';
import { isKeyPair, KEY_PAIR_RULE } from '../../config/sections/access.ts';
import { readTextFile } from '../../document/read-file.ts';
import { StartError } from '../../failure/start-error.ts';
import { listenRest } from '../../transports/rest/server.ts';
import { hostOption, portOption } from '../options.ts';
import { processLog, stopSignal } from '../process.ts';

interface BridgeAddress {
  address: string;
  secure: boolean;
}

interface AdapterOptions {
  bridge: BridgeAddress;
  host: string;
  port: number;
  ca?: string;
  cert?: string;
  key?: string;
  tlsCert?: string;
  tlsKey?: string;
}

export function addCommand(program: Command): void {
  program
    .command('adapter')
    .summary("serve REST and the UI in front of a bridge's gRPC port")
    .description(
      "Serves REST and the UI as a separate process, and carries each call to a bridge over gRPC with the caller's own credential. It answers 503 while the bridge is away, and reconnects by itself.",
    )
    .requiredOption('--bridge <url>', "the bridge's gRPC port: grpc://host:port, or grpcs:// for TLS", parseBridge)
    .addOption(hostOption())
    .addOption(portOption('--port', 'for REST and the UI', 8080))
    .option('--ca <file>', "the authority of the bridge's certificate")
    .option('--cert <file>', 'a client certificate to show to the bridge (mTLS)')
    .option('--key <file>', 'its private key')
    .option('--tls-cert <file>', 'a certificate with which to serve HTTPS')
    .option('--tls-key <file>', 'its private key')
    .addHelpText(
      'after',
      '\nExample:\n  api-bridge serve --no-http &\n  api-bridge adapter --bridge grpc://127.0.0.1:50051',
    )
    .action(serveAdapter);
}

function parseBridge(text: string): BridgeAddress {
  const [, tls, address] = /^(?:(?:grpc|http)(s?):\/\/)?((?:[\w.-]+|\[[\da-f:]+]):\d{1,5})\/?$/i.exec(text) ?? [];
  if (address === undefined) throw new InvalidArgumentError('Write it as grpc://host:port or grpcs://host:port.');
  return { address, secure: Boolean(tls) };
}

async function serveAdapter(options: AdapterOptions, command: Command): Promise<void> {
  const { bridge, host, port } = options;
  if (!bridge.secure && (options.ca ?? options.cert) !== undefined) {
    command.error('error: --ca and --cert are for TLS, so --bridge must start with grpcs://');
  }
  const client = readKeyPair(command, '--cert and --key', options.cert, options.key);
  const tls = readKeyPair(command, '--tls-cert and --tls-key', options.tlsCert, options.tlsKey);
  const ca = options.ca === undefined ? undefined : readTextFile(options.ca);
  const stopped = stopSignal();
  const log = processLog();
  const { RemoteApi } = await import('../../transports/grpc/remote-api.ts');
  const api = new RemoteApi({ address: bridge.address, tls: bridge.secure ? { ca, ...client } : undefined, log });
  try {
    const { url, close } = await listenRest(api, { host, port, tls, log });
    log.info({ url, bridge: bridge.address }, 'Ready');
    process.stdout.write(`The adapter for ${bridge.address} is ready.\n  REST  ${url}\n  UI    ${url}/ui/\n`);
    await stopped;
    await close();
  } finally {
    api.close();
  }
}

function readKeyPair(
  command: Command,
  flags: string,
  certFile: string | undefined,
  keyFile: string | undefined,
): { cert: string; key: string } | undefined {
  if (certFile === undefined && keyFile === undefined) return undefined;
  if (certFile === undefined || keyFile === undefined) command.error(`error: ${flags} go together`);
  const pair = { cert: readTextFile(certFile), key: readTextFile(keyFile) };
  if (!isKeyPair(pair)) throw new StartError(`${flags} ${KEY_PAIR_RULE}.`);
  return pair;
}
