import { z } from 'zod';
import type { Json } from '../data/json.ts';
import { limitsSchema } from '../engine/limits.ts';
import { moduleName, path } from './fields.ts';
import { authSection, corsSection, tlsSection } from './sections/access.ts';
import { brokerSection, tracePublishSection, triggerSection } from './sections/brokers.ts';
import { connectionSection } from './sections/connections.ts';
import { runsSection } from './sections/runs.ts';
import { tenantId, tenantSection } from './sections/tenants.ts';

export const configSchema = z.strictObject({
  store: z
    .string()
    .regex(/^postgres(ql)?:\/\//, 'must be a URL that starts with postgres://')
    .optional()
    .describe('A PostgreSQL URL. By default, files under the data folder.'),
  workflows: path().optional().describe('A folder of definitions, loaded and watched; read-only through the API.'),
  plugins: z.array(moduleName()).default([]).describe('Files or installed packages that add step types and functions.'),
  tls: tlsSection.optional().describe('Serves REST and gRPC over TLS.'),
  cors: corsSection.optional().describe('Lets web pages on other origins execute and convert.'),
  auth: authSection.prefault({}).describe('Who may call.'),
  connections: z.record(z.string(), connectionSection).default({}).describe('Upstreams, by name.'),
  secrets: z.record(z.string(), z.string()).default({}).describe('Values that workflows read as `secrets.NAME`.'),
  vars: z
    .record(z.string(), z.custom<Json>())
    .default({})
    .describe('Settings that are not secret, which workflows read as `vars.NAME`.'),
  tenants: z.record(tenantId, tenantSection).default({}).describe('Customers, by id; read-only through the API.'),
  brokers: z.record(z.string(), brokerSection).default({}).describe('Message brokers, by name.'),
  triggers: z.array(triggerSection).default([]).describe('Workflows that broker messages start.'),
  traces: z
    .strictObject({
      keep: z.int().min(0).default(1000).describe('How many recent traces are kept.'),
      errorBodies: z
        .boolean()
        .default(false)
        .describe("Keeps the masked start of the upstream's error with a failed run that has no journal, for admins."),
      publish: tracePublishSection.optional().describe('Publishes an event for each finished run.'),
    })
    .prefault({})
    .describe('What happens to traces.'),
  runs: runsSection.prefault({}).describe('Background runs.'),
  limits: limitsSchema.prefault({}).describe('Past one of these comes a quick error that names it.'),
});

/** The configuration as it is written. */
export type ConfigInput = z.input<typeof configSchema>;
/** The configuration once checked: durations in milliseconds, sizes in bytes, paths absolute, PEM files read. */
export type Config = z.output<typeof configSchema>;
