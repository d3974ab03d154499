import { existsSync } from 'node:fs';
import { adminKeyFile } from '../../access/admin-key.ts';
import { formatFindings } from '../../document/excerpt.ts';
import type { Finding } from '../../document/finding.ts';
import { readTextFile } from '../../document/read-file.ts';
import { StartError } from '../../failure/start-error.ts';
import type { WorkflowSummary, WorkflowVersion } from '../../registry/workflow-service.ts';
import type { NamedFile } from '../definition-paths.ts';

export interface DefinitionText extends NamedFile {
  text: string;
}

type Reports = Record<string, { findings: Finding[]; warnings: Finding[] }>;

interface Key {
  value: string;
  /** The variable or file that it came from. */
  source: string;
}

const TIMEOUT = 60_000;
const KEY_ADVICE = "Set BRIDGE_KEY to an editor's or admin's key.";
const LOOPBACK = /^(?:localhost|127\.[\d.]+|\[::1\])$/;

/** The management calls that `apply` makes to a running bridge. Each rejects with a StartError that says what to do. */
export class BridgeApi {
  readonly #url: string;
  readonly #key: Key;

  constructor(url: string, dataFolder: string) {
    this.#url = url;
    this.#key = findKey(url, dataFolder);
  }

  async list(): Promise<WorkflowSummary[]> {
    return (await this.#send<{ workflows: WorkflowSummary[] }>('GET', '/api/workflows')).workflows;
  }

  async source(name: string): Promise<string> {
    return (await this.#send<WorkflowVersion>('GET', pathOf(name))).source;
  }

  async usedBy(name: string): Promise<string[]> {
    return (await this.#send<{ usedBy: string[] }>('GET', `${pathOf(name)}/uses`)).usedBy;
  }

  /** Checks the files against each other, and gives what was found by name. */
  async check(files: readonly DefinitionText[]): Promise<Reports> {
    const json = { workflows: Object.fromEntries(files.map(({ name, text }) => [name, text])) };
    return (await this.#send<{ workflows: Reports }>('POST', '/api/check/together', { json })).workflows;
  }

  /** Gives the version that is now current. `savedWith` are the workflows that are being replaced along with it. */
  async save(file: DefinitionText, savedWith: readonly string[]): Promise<number> {
    const query =
      savedWith.length > 0 ? `?${new URLSearchParams(savedWith.map((name): [string, string] => ['with', name]))}` : '';
    return (await this.#send<{ version: number }>('PUT', pathOf(file.name) + query, { file })).version;
  }

  /** Fails if someone has saved another version meanwhile. */
  async delete({ name, version }: WorkflowSummary): Promise<void> {
    await this.#send('DELETE', pathOf(name), { headers: { 'if-match': `"${version}"` } });
  }

  async #send<T>(
    method: string,
    path: string,
    { file, json, headers }: { file?: DefinitionText; json?: object; headers?: Record<string, string> } = {},
  ): Promise<T> {
    const { origin } = new URL(this.#url);
    const response = await fetch(this.#url + path, {
      method,
      headers: { 'bridge-key': this.#key.value, ...(file && { 'content-type': 'application/yaml' }), ...headers },
      body: json ? JSON.stringify(json) : file?.text,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT),
    }).catch((error) => {
      const cause = error.cause?.code ?? error.name;
      throw new StartError(`No bridge answers at ${origin} (${cause}). Start one, or give its --url.`);
    });
    const { ok, status } = response;
    const answer = (await response.json().catch(() => undefined)) as Refusal | undefined;
    if (ok && (answer || method === 'DELETE')) return answer as T;
    if (answer?.detail && (status === 401 || status === 403))
      throw new StartError(`The bridge refused the key in ${this.#key.source}. ${answer.detail} ${KEY_ADVICE}`);
    if (file && answer?.findings) throw new StartError(formatFindings(file.path, answer.findings, file.text));
    const detail = answer?.detail ?? `${origin} answered ${status}, and does not seem to be a bridge.`;
    throw new StartError(`${file?.path ?? `${method} ${path}`}: ${detail}`);
  }
}

interface Refusal {
  findings?: Finding[];
  detail?: string;
}

function pathOf(name: string): string {
  return `/api/workflows/${encodeURIComponent(name)}`;
}

function findKey(url: string, dataFolder: string): Key {
  for (const source of ['BRIDGE_KEY', 'BRIDGE_ADMIN_KEY']) {
    const value = process.env[source];
    if (value) return { value, source };
  }
  const file = adminKeyFile(dataFolder);
  // The key of the bridge on this machine is not sent to another one.
  if (LOOPBACK.test(new URL(url).hostname) && existsSync(file))
    return { value: readTextFile(file).trim(), source: file };
  throw new StartError(KEY_ADVICE);
}
