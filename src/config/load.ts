import { dirname, resolve } from 'node:path';
import type { z } from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { formatFindings } from '../document/excerpt.ts';
import { withoutExtensionKeys } from '../document/extension-keys.ts';
import { formatPath, type Mistake } from '../document/finding.ts';
import { readTextFile } from '../document/read-file.ts';
import { SourceDocument } from '../document/source-document.ts';
import { validate } from '../document/validate.ts';
import type { KnownNames } from '../engine/step-kind.ts';
import { StartError } from '../failure/start-error.ts';
import { checkBrokerNames } from './broker-names.ts';
import { withBaseFolder } from './fields.ts';
import { type Config, type ConfigInput, configSchema } from './schema.ts';
import { checkTenantConnections } from './sections/tenants.ts';
import { type Environment, substitute } from './substitute.ts';
import { typeVariables } from './typed-variables.ts';
import { readUpstreamApis } from './upstream-apis.ts';
import { readUpstreamProtos } from './upstream-protos.ts';

/** The part of a configuration that compiling needs. It can be read where its credentials are not at hand. */
export interface ConfigOutline extends Pick<Config, 'plugins' | 'limits' | 'workflows'> {
  known: KnownNames;
  /** The whole configuration, with `${env.…}` and `${file.…}` left standing where they cannot be filled. */
  written: JsonObject;
}

const outlineSchema = configSchema.pick({ plugins: true, limits: true, workflows: true }).loose();

/** Reads and checks a configuration file; with none, gives the defaults. Throws a StartError that lists every mistake. */
export function loadConfig(file: string | undefined, env: Environment): Config {
  if (file === undefined) return parseConfig({});
  const { document, folder, value, mistakes } = read(file, env);
  const unfilled = new Set(mistakes.map(({ path }) => formatPath(path)));
  const checked = check(value, folder);
  mistakes.push(...checked.mistakes.filter(({ path }) => !unfilled.has(formatPath(path))));
  // No excerpt: the line may hold a secret.
  if (!checked.value || mistakes.length > 0) throw new StartError(formatFindings(file, document.locate(mistakes)));
  return checked.value;
}

/** Checks a configuration given as an object, whose relative paths start from the working folder. */
export function parseConfig(input: ConfigInput): Config {
  const { value, mistakes } = check(input, resolve());
  if (value && mistakes.length === 0) return value;
  const lines = mistakes.map(
    ({ path, message, suggestion }) =>
      `${formatPath(['config', ...path])}: ${message}${suggestion ? ` Did you mean "${suggestion}"?` : ''}`,
  );
  throw new StartError(lines.join('\n'));
}

export function loadConfigOutline(file: string | undefined, env: Environment): ConfigOutline {
  if (file === undefined) return outlineOf(parseConfig({}), {});
  const { document, folder, value, mistakes } = read(file, env);
  // A limit that comes from a variable which is not set here keeps its default.
  const limits = isJsonObject(value) ? value.limits : undefined;
  for (const { path } of mistakes) if (path[0] === 'limits' && isJsonObject(limits)) delete limits[String(path[1])];
  const checked = withBaseFolder(folder, () => validate(outlineSchema, value));
  if (!checked.value) throw new StartError(formatFindings(file, document.locate(checked.mistakes)));
  return outlineOf(checked.value, value as JsonObject, folder);
}

export function knownNames(
  config: Partial<Record<'connections' | 'brokers' | 'secrets' | 'vars', unknown>>,
  folder = '.',
): KnownNames {
  const namesIn = (section: unknown): string[] => (isJsonObject(section) ? Object.keys(section) : []);
  const connections = isJsonObject(config.connections) ? Object.entries(config.connections) : [];
  const brokers = isJsonObject(config.brokers) ? Object.entries(config.brokers) : [];
  return {
    connections: namesIn(config.connections),
    perTenant: connections.flatMap(([name, settings]) => (isJsonObject(settings) && settings.perTenant ? name : [])),
    apis: readUpstreamApis(connections, folder),
    protos: readUpstreamProtos(connections, folder),
    brokers: namesIn(config.brokers),
    brokerTypes: new Map(brokers.map(([name, broker]) => [name, isJsonObject(broker) ? broker.type : undefined])),
    secrets: namesIn(config.secrets),
    vars: namesIn(config.vars),
    forwardHeaders: forwardedHeaders(connections),
  };
}

/** By connection, and in lower case. */
export function forwardedHeaders(connections: [name: string, settings: unknown][]): Map<string, string[]> {
  return new Map(
    connections.flatMap(([name, settings]) => {
      const headers = isJsonObject(settings) ? settings.forwardHeaders : undefined;
      return Array.isArray(headers) ? [[name, headers.map((header) => String(header).toLowerCase())]] : [];
    }),
  );
}

function outlineOf(
  { plugins, limits, workflows }: z.output<typeof outlineSchema>,
  written: JsonObject,
  folder?: string,
): ConfigOutline {
  return { plugins, limits, workflows, written, known: knownNames(written, folder) };
}

function read(
  file: string,
  env: Environment,
): { document: SourceDocument; folder: string; value: Json; mistakes: Mistake[] } {
  const document = new SourceDocument(readTextFile(file));
  if (document.value === undefined) throw new StartError(formatFindings(file, document.syntaxFindings));
  const folder = dirname(resolve(file));
  const { value, mistakes, places } = substitute(withoutExtensionKeys(document.value ?? {}), env, folder);
  withBaseFolder(folder, () => typeVariables(value, places, configSchema));
  return { document, folder, value, mistakes };
}

function check(input: unknown, folder: string): { value: Config | undefined; mistakes: Mistake[] } {
  const { value, mistakes } = withBaseFolder(folder, () => validate(configSchema, input));
  if (!value) return { value, mistakes };
  const ofTenants = Object.entries(value.tenants).flatMap(([id, tenant]) =>
    checkTenantConnections(tenant, value.connections, ['tenants', id]),
  );
  return { value, mistakes: [...checkBrokerNames(value), ...ofTenants] };
}
