import { host } from '../access/caller.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import type { Environment } from '../config/substitute.ts';
import { readTextFile } from '../document/read-file.ts';
import { packageFile } from '../package-files.ts';
import { listDefinitionFiles } from '../registry/definition-files.ts';
import type { BridgeService } from '../service/service.ts';
import { startSampleUpstreams } from './sample-upstreams.ts';

interface Setup {
  config: Config;
  env: Environment;
}

export interface Demo {
  /** The given setup, with the demo's connections, tenants and secrets added. */
  setup: Setup;
  registerExamples(service: BridgeService): Promise<void>;
  /** A command that shows the bridge at `url` at work. */
  tryIt(url: string): string;
  close(): Promise<void>;
}

export async function startDemo({ config, env }: Setup): Promise<Demo> {
  const upstreams = await startSampleUpstreams();
  const demo = loadConfig(packageFile('examples/demo/bridge.yaml'), { DEMO_URL: upstreams.url });
  const noProxy = [env.no_proxy ?? env.NO_PROXY ?? [], new URL(upstreams.url).host].flat().join(',');
  return {
    setup: {
      config: {
        ...config,
        connections: { ...demo.connections, ...config.connections },
        tenants: { ...demo.tenants, ...config.tenants },
        secrets: { ...demo.secrets, ...config.secrets },
        vars: { ...demo.vars, ...config.vars },
      },
      env: { ...env, no_proxy: noProxy, NO_PROXY: noProxy },
    },
    async registerExamples({ workflows }) {
      // One that is already there may have been edited since.
      const present = new Set(workflows.list(host).map(({ name }) => name));
      for (const { name, path } of await listDefinitionFiles(demo.workflows as string)) {
        if (!present.has(name)) await workflows.save(host, name, readTextFile(path));
      }
    },
    tryIt: (url) => `curl ${url}/customers/c1/dashboard`,
    close: upstreams.close,
  };
}
