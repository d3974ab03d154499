import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, relative, resolve, sep } from 'node:path';
import { type ConfigOutline, knownNames, loadConfigOutline } from '../../config/load.ts';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { formatFindings } from '../../document/excerpt.ts';
import { nearestName } from '../../document/nearest.ts';
import type { UpstreamApi } from '../../engine/step-kind.ts';
import { StartError } from '../../failure/start-error.ts';
import type { OpenApiDocument } from '../../openapi/document.ts';
import type { Operation } from '../../openapi/operation.ts';
import { readOpenApi } from '../../openapi/read-document.ts';
import { Reviews } from '../../registry/reviews.ts';
import { createCompiler } from '../../service/create-compiler.ts';
import { toYaml } from '../../testing/yaml-text.ts';
import { DEFAULT_CONFIG } from '../options.ts';
import { addConnection } from './add-connection.ts';
import { connectionFor, serverOf } from './connection.ts';
import { writeStarter } from './starter.ts';

export interface ImportOptions {
  operation: string;
  connection?: string;
  config?: string;
  out?: string;
}

const DEFAULT_FOLDER = 'workflows';

/** Throws a StartError, having written nothing, if any of the three cannot be added. */
export function importOpenApi(file: string, options: ImportOptions): { summary: string; notes: string[] } {
  const document = readOpenApi(file);
  const operation = findOperation(document, options.operation, file);
  const { config: configPath = DEFAULT_CONFIG } = options;
  const hasConfig = existsSync(configPath);
  const config = loadConfigOutline(hasConfig ? configPath : undefined, process.env);
  const home = dirname(resolve(configPath));
  const folder = options.out ?? (relative('.', config.workflows ?? join(home, DEFAULT_FOLDER)) || '.');
  const fromHome = (path: string): string =>
    `./${relative(home, path).replaceAll(sep, '/')}`.replace(/^\.\/\.\./, '..');

  const { name, existing } = chooseConnection(config, home, file, document, operation, options.connection);
  const settings = existing ?? connectionFor(name, fromHome(file), document, operation);
  const known = existing
    ? config.known
    : knownNames({ connections: { [name]: { ...settings, openapi: resolve(file) } } });
  const { workflow, test, notes } = writeStarter(operation, name, known.apis?.get(name) as UpstreamApi);
  const stem = join(folder, toName(operation.id ?? String(operation)) || 'operation');
  const reviews = new Reviews(createCompiler(known, config.limits), { names: () => [], find: () => undefined });
  const { findings } = reviews.review(workflow, basename(stem));
  if (findings.length > 0)
    throw new StartError(
      `${operation} cannot be imported as it is:\n${formatFindings(`${stem}.yaml`, findings, workflow)}`,
    );
  const taken = ['', '.test']
    .flatMap((kind) => ['yaml', 'yml', 'json'].map((type) => `${stem}${kind}.${type}`))
    .find(existsSync);
  if (taken) throw new StartError(`${taken} is there already, so nothing was written. Name another folder with --out.`);

  const before = hasConfig ? readFileSync(configPath, 'utf8') : toYaml({ workflows: fromHome(folder) });
  const after = existing ? before : addConnection(before, name, settings);
  if (after === undefined) {
    const entry = toYaml({ connections: { [name]: settings } });
    throw new StartError(`${configPath} has no place to add a connection. Add this, and import again:\n${entry}`);
  }
  write(`${stem}.yaml`, workflow, 'wx');
  write(`${stem}.test.yaml`, test, 'wx');
  if (!existing) write(configPath, after, hasConfig ? 'w' : 'wx');
  const variables = existing ? [] : Array.from(toYaml(settings).matchAll(/(?<!\$)\$\{env\.(\w+)/g), ([, each]) => each);
  if (variables.length > 0) notes.push(`To serve or run it, set ${variables.join(', ')}.`);
  return {
    summary: `${existing ? 'Used' : 'Added'} the connection "${name}" in ${configPath}.\nWrote ${stem}.yaml and ${stem}.test.yaml.\n`,
    notes,
  };
}

function findOperation(document: OpenApiDocument, asked: string, file: string): Operation {
  const { operations } = document;
  const byPath = asked.replace(/^\w+ +/, (method) => `${method.trim().toUpperCase()} `);
  const found = document.byId(asked) ?? operations.find((operation) => String(operation) === byPath);
  if (found) return found;
  const names = operations.map((operation) => operation.id ?? String(operation));
  const suggestion = nearestName(asked, names);
  const some = names.length > 0 ? `Among its operations are: ${names.slice(0, 10).join(', ')}.` : 'It has none at all.';
  throw new StartError(`${file} has no operation "${asked}". ${suggestion ? `Did you mean "${suggestion}"?` : some}`);
}

/** A connection that already has this document serves, unless the operation is on a server of its own. */
function chooseConnection(
  { written }: ConfigOutline,
  home: string,
  file: string,
  document: OpenApiDocument,
  operation: Operation,
  asked: string | undefined,
): { name: string; existing: JsonObject | undefined } {
  const connections = new Map(Object.entries(isJsonObject(written.connections) ? written.connections : {}));
  const ownServer = serverOf(operation) === serverOf(document) ? undefined : serverOf(operation);
  const isForOthers = (baseUrl: unknown): boolean =>
    baseUrl !== serverOf(document) && document.operations.some((other) => serverOf(other) === baseUrl);
  for (const [name, settings] of connections) {
    if (!isJsonObject(settings) || resolve(home, String(settings.openapi)) !== resolve(file)) continue;
    const fits = !settings.perTenant && (ownServer ? settings.baseUrl === ownServer : !isForOthers(settings.baseUrl));
    if (asked === undefined ? fits : asked === name) return { name, existing: settings };
  }
  const firstWord = /[a-z][a-z\d]+/i.exec(document.title?.replace(/^the /i, '') ?? basename(file, extname(file)))?.[0];
  const stem = firstWord?.toLowerCase() ?? 'upstream';
  const name = asked ?? (ownServer ? `${stem}-${toName(new URL(ownServer).hostname.split('.')[0] ?? '')}` : stem);
  if (!connections.has(name)) return { name, existing: undefined };
  throw new StartError(
    `The connection "${name}" is there already, but is not one for ${file}. Give it that "openapi", or name another with --connection.`,
  );
}

/** `getCustomer` and `issues/list` give `get-customer` and `issues-list`. */
function toName(text: string): string {
  const words =
    text
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  return words.join('-').slice(0, 100);
}

function write(path: string, text: string, flag: 'w' | 'wx'): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag });
  } catch (error) {
    throw new StartError(`${path} cannot be written: ${(error as NodeJS.ErrnoException).code}.`);
  }
}
