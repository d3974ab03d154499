import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { adminKeyFile } from '../../access/admin-key.ts';
import { allowUnoptimisedWasm } from '../../base/wasm-tiering.ts';
import { loadConfig } from '../../config/load.ts';
import { createService, type HostedService } from '../../service/create-service.ts';
import { type Listeners, listen } from '../../transports/listen.ts';
import { configFile, configOption, dataOption, hostOption, portOption } from '../options.ts';
import { processLog, stopSignal } from '../process.ts';
import { tuneEngineForServing } from '../tune-engine.ts';

interface ServeOptions {
  config?: string;
  host: string;
  port: number;
  grpcPort: number;
  data: string;
  demo?: boolean;
  http: boolean;
  triggers: boolean;
  schedules: boolean;
}

/** The demo's workflows need its connections, so they are kept apart from real ones. */
const DEMO_DATA = './bridge-data-demo';

export function addCommand(program: Command): void {
  program
    .command('serve')
    .summary('serve REST, the UI and gRPC')
    .description(
      'Serves REST, the UI and gRPC until SIGTERM, which lets runs in flight finish. The admin key is BRIDGE_ADMIN_KEY; without it, the first start makes one and keeps it as admin.key in the data folder. Logs go to stderr as JSON lines.',
    )
    .addOption(configOption())
    .addOption(hostOption())
    .addOption(portOption('--port', 'for REST and the UI', 8080))
    .addOption(portOption('--grpc-port', 'for gRPC', 50_051))
    .addOption(dataOption('where definitions and background runs are kept'))
    .option('--demo', `also start sample upstreams and load the examples (data goes to ${DEMO_DATA})`)
    .option('--no-http', 'serve gRPC only, for use behind `api-bridge adapter`')
    .option('--no-triggers', 'leave broker messages to other instances')
    .option('--no-schedules', "leave schedules' ticks to other instances")
    .addHelpText(
      'after',
      '\nExamples:\n  api-bridge serve --demo\n  api-bridge serve --config bridge.yaml --host 0.0.0.0',
    )
    .action(serve);
}

async function serve(options: ServeOptions, command: Command): Promise<void> {
  allowUnoptimisedWasm();
  const stopped = stopSignal();
  const log = processLog();
  const setup = { config: loadConfig(configFile(options.config), process.env), env: process.env };
  const demo = options.demo ? await (await import('../../demo/demo.ts')).startDemo(setup) : undefined;
  const dataFolder = demo && command.getOptionValueSource('data') === 'default' ? DEMO_DATA : options.data;
  const adminKey = process.env.BRIDGE_ADMIN_KEY || undefined;
  let service: HostedService | undefined;
  let listeners: Listeners | undefined;
  try {
    service = await createService({ ...(demo?.setup ?? setup), dataFolder, adminKey, log });
    await demo?.registerExamples(service);
    listeners = await listen(service, {
      host: options.host,
      port: options.http ? options.port : undefined,
      grpcPort: options.grpcPort,
    });
    if (options.triggers) service.startTriggers();
    if (options.schedules) service.startSchedules();
    log.info({ url: listeners.url, grpcUrl: listeners.grpcUrl }, 'Ready');
    const keyFile =
      adminKey === undefined && existsSync(adminKeyFile(dataFolder)) ? adminKeyFile(dataFolder) : undefined;
    await greet(service, listeners, keyFile, listeners.url && demo?.tryIt(listeners.url));
    tuneEngineForServing();
    await stopped;
    log.info({}, 'Stopping: runs in flight may finish');
  } finally {
    // The ports stay open while runs drain, so that workers can still finish their tasks.
    await service?.drain();
    await listeners?.close();
    await service?.close();
    await demo?.close();
  }
}

async function greet(
  service: HostedService,
  { url, grpcUrl }: Listeners,
  keyFile: string | undefined,
  tryIt: string | undefined,
): Promise<void> {
  // A link that signs in must not end up in collected logs.
  const link = url && process.stdout.isTTY ? await service.access.signInLink(url) : undefined;
  const rows = {
    REST: url,
    gRPC: grpcUrl,
    UI: link ? `${link}  (signs you in, once)` : url && `${url}/ui/`,
    'Admin key': keyFile && `in ${keyFile}`,
  };
  const lines = Object.entries(rows).flatMap(([label, text]) => (text ? `  ${label.padEnd(10)} ${text}` : []));
  process.stdout.write(
    ['API Bridge is ready.', ...lines, ...(tryIt ? ['', 'Try it:', `  ${tryIt}`] : []), ''].join('\n'),
  );
}
