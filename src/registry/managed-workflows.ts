import { type Caller, displayName, permit } from '../access/caller.ts';
import type { Log } from '../base/log.ts';
import type { Limits } from '../engine/limits.ts';
import { Failure } from '../failure/failure.ts';
import type { DefinitionStore, Head, VersionStamp } from '../store/definition-store.ts';
import { type CatalogEntry, nextHead } from './catalog-entry.ts';
import { invalidDefinition } from './invalid-definition.ts';
import type { LiveCatalog } from './live-catalog.ts';
import { nameProblem } from './names.ts';
import type {
  DeletedWorkflow,
  Precondition,
  Saved,
  WorkflowService,
  WorkflowSummary,
  WorkflowVersion,
} from './workflow-service.ts';
import { usesOf, type WorkflowUses } from './workflow-uses.ts';

/** In milliseconds. Only the first lists after a start with very many workflows lack some findings. */
const LONGEST_REVIEW_FOR_LIST = 250;

/** Every change is decided inside the store's lock, so it holds against concurrent ones on any instance. */
export class ManagedWorkflows implements WorkflowService {
  readonly #catalog: LiveCatalog;
  readonly #definitions: DefinitionStore;
  readonly #limits: Limits;
  readonly #log: Log;

  constructor(catalog: LiveCatalog, definitions: DefinitionStore, limits: Limits, log: Log) {
    this.#catalog = catalog;
    this.#definitions = definitions;
    this.#limits = limits;
    this.#log = log;
  }

  async save(
    caller: Caller,
    name: string,
    source: string,
    precondition?: Precondition,
    savedWith: readonly string[] = [],
  ): Promise<Saved> {
    permit(caller, 'edit');
    const problem = nameProblem(name);
    if (problem) throw new Failure('bad_request', problem);
    const { definitionSize } = this.#limits;
    if (Buffer.byteLength(source) > definitionSize) {
      throw new Failure('body_too_large', `The definition passes limits.definitionSize (${definitionSize} bytes).`);
    }
    return this.#register(caller, name, source, precondition, { savedWith });
  }

  list(caller: Caller): WorkflowSummary[] {
    permit(caller, 'view');
    this.#catalog.reviews.catchUp(LONGEST_REVIEW_FOR_LIST);
    const summaries = this.#catalog.entries().map((entry) => this.#summaryOf(entry));
    return summaries.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  listDeleted(caller: Caller): DeletedWorkflow[] {
    permit(caller, 'view');
    return [...this.#catalog.heads.values()]
      .filter(({ name, state }) => state === 'deleted' && !this.#catalog.entry(name))
      .map(({ name, version, description, author, savedAt }) => ({ name, version, description, author, savedAt }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async get(caller: Caller, name: string, version?: number): Promise<WorkflowVersion> {
    permit(caller, 'view');
    const entry = await this.#find(name, version);
    const { definition, stored } = entry;
    if (entry === this.#catalog.entry(name)) this.#catalog.reviews.of(name);
    return {
      ...this.#summaryOf(entry),
      readOnly: this.#catalog.entry(name)?.isFile ?? false,
      definition,
      source: stored.source,
    };
  }

  async uses(caller: Caller, name: string): Promise<WorkflowUses> {
    permit(caller, 'view');
    return usesOf(await this.#find(name, undefined), this.#catalog);
  }

  async versions(caller: Caller, name: string): Promise<VersionStamp[]> {
    permit(caller, 'view');
    const versions = nameProblem(name) ? [] : await this.#definitions.versions(name);
    if (versions.length === 0) throw notFound(name);
    return versions;
  }

  async rollback(caller: Caller, name: string, version: number, precondition?: Precondition): Promise<Saved> {
    permit(caller, 'edit');
    const { stored } = await this.#find(name, version);
    return this.#register(caller, name, stored.source, precondition, { restores: version });
  }

  async delete(caller: Caller, name: string, precondition?: Precondition): Promise<void> {
    permit(caller, 'edit');
    let version = 0;
    await this.#definitions.change(() => {
      const current = this.#changeable(name, precondition);
      if (!current) throw notFound(name);
      version = current.version;
      return { ...current, state: 'deleted' };
    });
    this.#log.info({ audit: 'delete', caller: caller.name, workflow: name, version }, 'Workflow deleted');
  }

  async #register(
    caller: Caller,
    name: string,
    source: string,
    precondition: Precondition | undefined,
    { restores, savedWith = [] }: { restores?: number; savedWith?: readonly string[] },
  ): Promise<Saved> {
    const saved: Saved = { name, version: 0, created: false };
    let isUnchanged = false;
    await this.#definitions.change(() => {
      const current = this.#changeable(name, precondition);
      const drafts = new Map(savedWith.map((other) => [other, undefined]));
      const { plan, findings, warnings } = this.#catalog.check(source, name, drafts);
      // A version that can run can be gone back to, whatever its contracts say now.
      if (!plan || (findings.length > 0 && restores === undefined)) throw invalidDefinition(findings, warnings);
      if (warnings.length > 0) saved.warnings = warnings;
      const head = nextHead(this.#catalog.heads.get(name), plan, {
        name,
        source,
        author: displayName(caller),
        state: 'registered',
      });
      isUnchanged = restores === undefined && current?.source === source;
      saved.created = !current;
      saved.version = isUnchanged ? head.version - 1 : head.version;
      return isUnchanged ? undefined : head;
    });
    if (!isUnchanged) {
      const audit = restores === undefined ? 'save' : 'rollback';
      this.#log.info(
        { audit, caller: caller.name, workflow: name, version: saved.version, restores },
        'Workflow saved',
      );
    }
    return saved;
  }

  #summaryOf(entry: CatalogEntry): WorkflowSummary {
    const summary = entry.summary();
    const isServed = entry === this.#catalog.entry(summary.name) && !summary.findings;
    const findings = isServed ? this.#catalog.reviews.findingsOf(summary.name) : undefined;
    return findings ? { ...summary, findings, served: true } : summary;
  }

  /** The registered head, if there is one. Throws unless it may be changed. */
  #changeable(name: string, precondition: Precondition | undefined): Head | undefined {
    if (this.#catalog.entry(name)?.isFile) {
      throw new Failure('conflict', `The workflow "${name}" is read-only: change its file in the workflows folder.`);
    }
    const head = this.#catalog.heads.get(name);
    const current = head?.state === 'registered' ? head : undefined;
    if (precondition !== undefined && !holds(precondition, current?.version)) {
      const now = current ? `is now at version ${current.version}` : 'is not registered';
      throw new Failure('stale_version', `The workflow ${now}.`);
    }
    return current;
  }

  async #find(name: string, version: number | undefined): Promise<CatalogEntry> {
    if (nameProblem(name)) throw notFound(name);
    const entry = version === undefined ? this.#catalog.entry(name) : await this.#catalog.version(name, version);
    if (!entry) throw notFound(name, version);
    return entry;
  }
}

function holds(precondition: Precondition, version: number | undefined): boolean {
  if (version === undefined) return precondition === 'none';
  return precondition === 'any' || (precondition !== 'none' && precondition.includes(version));
}

function notFound(name: string, version?: number): Failure {
  const workflow = nameProblem(name) ? 'workflow of that name' : `workflow "${name}"`;
  return new Failure(
    'not_found',
    `There is no ${version === undefined ? '' : `version ${version} of the `}${workflow}.`,
  );
}
