import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Log } from '../base/log.ts';
import type { Compilation, DefinitionCompiler, Review, Route, RouteClash, Workflow } from '../engine/plan.ts';
import type { DefinitionStore, Head } from '../store/definition-store.ts';
import type { Catalog } from './catalog.ts';
import { CatalogEntry } from './catalog-entry.ts';
import { Reviews, type Sources, withDrafts } from './reviews.ts';
import { RouteTable } from './route-table.ts';
import { ServedReviews } from './served-reviews.ts';
import { SLICE_MS } from './spare-time.ts';

/** In characters of source text. */
const EARLIER_VERSIONS_SIZE = 4_000_000;

/** What this instance serves: the store's registered heads and the watched folder's files. */
export class LiveCatalog implements Catalog {
  /** Those of deleted workflows too. */
  readonly heads = new Map<string, Head>();
  /** Called when a workflow is about to be served, replaced or withdrawn. */
  onChange: () => void = () => {};
  readonly reviews: ServedReviews;
  readonly #sources: Sources = { find: (name) => this.#entries.get(name)?.stored, names: () => this.#entries.keys() };
  readonly #entries = new Map<string, CatalogEntry>();
  readonly #routes = new RouteTable();
  readonly #earlier = new LRUCache<string, CatalogEntry>({
    max: 256,
    maxSize: EARLIER_VERSIONS_SIZE,
    sizeCalculation: (entry) => entry.stored.source.length + 1,
  });
  readonly #definitions: DefinitionStore;
  readonly #compiler: DefinitionCompiler;
  /** A save comes back through the store at once, and need not be compiled twice. */
  #lastChecked: { source: string; compilation: Compilation } | undefined;

  constructor(definitions: DefinitionStore, compiler: DefinitionCompiler, log: Log) {
    this.reviews = new ServedReviews(compiler, this.#sources, log);
    this.#definitions = definitions;
    this.#compiler = compiler;
  }

  current(name: string): Workflow | undefined {
    return this.#entries.get(name)?.workflow();
  }

  find(name: string, version?: number): Workflow | undefined | Promise<Workflow | undefined> {
    if (version === undefined) return this.current(name);
    if (version <= (this.heads.get(name)?.version ?? 0)) return this.#findKnown(name, version);
    // Another instance may have saved it, and queued a run of it, before the news got here.
    return this.#definitions.change(() => undefined).then(() => this.#findKnown(name, version));
  }

  /**
   * The version that a background run was accepted with. During a rolling update it may come from a file that this
   * instance lacks, so only a delete through the API makes it unavailable.
   */
  async findAccepted(name: string, version: number): Promise<Workflow | undefined> {
    const served = await this.find(name, version);
    if (served || this.heads.get(name)?.state !== 'file') return served;
    return (await this.version(name, version))?.workflow();
  }

  /** The version that a run has begun with, which it keeps even if the workflow is deleted. */
  async findBegun(name: string, version: number): Promise<Workflow | undefined> {
    return (await this.find(name, version)) ?? (await this.version(name, version))?.workflow();
  }

  match(method: string, path: string): { workflow: Workflow; params: Record<string, string> } | undefined {
    const found = this.#routes.match(method, path);
    const workflow = found && this.current(found.name);
    return workflow && { workflow, params: found.params };
  }

  hasRoute(path: string): boolean {
    return this.#routes.has(path);
  }

  has(name: string): boolean {
    return this.#entries.has(name);
  }

  async all(): Promise<Workflow[]> {
    let sliceEnd = performance.now() + SLICE_MS;
    for (const entry of this.entries()) {
      entry.compile();
      if (performance.now() < sliceEnd) continue;
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    // Listed again, since some may have been saved or deleted meanwhile.
    return this.entries()
      .filter((entry) => entry.compile().plan)
      .map((entry) => entry.workflow());
  }

  check(source: string, name?: string, drafts: ReadonlyMap<string, string | undefined> = new Map()): Review {
    const reviews = new Reviews(this.#compiler, withDrafts(this.#sources, drafts));
    const review = reviews.review(source, name, this.#clashFor(name));
    const { plan, definition } = review;
    if (plan) this.#lastChecked = { source, compilation: { plan, definition, findings: [] } };
    return review;
  }

  async checkTogether(drafts: ReadonlyMap<string, string>): ReturnType<Catalog['checkTogether']> {
    const reviews = new Reviews(this.#compiler, withDrafts(this.#sources, drafts));
    const reports = new Map<string, Pick<Review, 'findings' | 'warnings'>>();
    for (const [name, source] of drafts) {
      const { findings, warnings } = reviews.review(source, name, this.#clashFor(name));
      reports.set(name, { findings, warnings });
      await nextTurn();
    }
    return reports;
  }

  entry(name: string): CatalogEntry | undefined {
    return this.#entries.get(name);
  }

  entries(): CatalogEntry[] {
    return [...this.#entries.values()];
  }

  routeHolders(route: Route): string[] {
    return this.#routes.holders(route);
  }

  /** Any version in the history, whether or not its workflow is still registered. */
  async version(name: string, version: number): Promise<CatalogEntry | undefined> {
    const current = this.#entries.get(name);
    if (current?.stored.version === version) return current;
    const key = versionKey(name, version);
    const cached = this.#earlier.get(key);
    if (cached || !Number.isSafeInteger(version) || version < 1) return cached;
    const stored = await this.#definitions.read(name, version);
    const entry = stored && new CatalogEntry(stored, this.#compiler);
    if (entry) this.#earlier.set(key, entry);
    return entry;
  }

  /** Takes in what the store reports, and gives the entries that are new. */
  absorb(heads: readonly Head[], isComplete: boolean): CatalogEntry[] {
    if (isComplete) this.#forgetAllBut(new Set(heads.map(({ name }) => name)));
    const added: CatalogEntry[] = [];
    for (const head of heads) {
      const { name, version, source } = head;
      this.heads.set(name, head);
      const old = this.#entries.get(name);
      if (head.state !== 'registered') {
        if (!old?.isFile) this.withdraw(name);
      } else if (old?.stored.version !== version || old.stored.source !== source) {
        added.push(this.serve(head, this.#lastChecked?.source === source ? this.#lastChecked.compilation : undefined));
      }
    }
    return added;
  }

  serve(head: Head, compilation: Compilation | undefined): CatalogEntry {
    const old = this.#entries.get(head.name);
    // A `call` that is pinned to the outgoing version then needs no store.
    if (old && old.stored.version < head.version) this.#earlier.set(versionKey(head.name, old.stored.version), old);
    this.withdraw(head.name);
    const entry = new CatalogEntry(head, this.#compiler, compilation);
    this.#entries.set(head.name, entry);
    if (head.route) this.#routes.add(head.name, head.route);
    return entry;
  }

  withdraw(name: string): void {
    const route = this.#entries.get(name)?.stored.route;
    if (route) this.#routes.remove(name, route);
    this.#entries.delete(name);
    this.reviews.changed(name);
    this.onChange();
  }

  #clashFor(name: string | undefined): RouteClash {
    return (route) => {
      const holder = this.routeHolders(route).find((other) => other !== name);
      return holder && describeClash(route, holder);
    };
  }

  #findKnown(name: string, version: number): Workflow | undefined | Promise<Workflow | undefined> {
    const entry = this.#entries.get(name);
    if (!entry || version === entry.stored.version) return entry?.workflow();
    const cached = this.#earlier.get(versionKey(name, version));
    return cached?.workflow() ?? this.version(name, version).then((earlier) => earlier?.workflow());
  }

  /** The database may have been restored from a backup, and then its numbers can come to stand for other texts. */
  #forgetAllBut(names: ReadonlySet<string>): void {
    this.#earlier.clear();
    for (const name of this.heads.keys()) {
      if (names.has(name)) continue;
      this.heads.delete(name);
      if (!this.#entries.get(name)?.isFile) this.withdraw(name);
    }
  }
}

export function describeClash(route: Route, holder: string): string {
  return `The workflow "${holder}" already serves ${route.method} ${route.path}.`;
}

function versionKey(name: string, version: number): string {
  return `${version} ${name}`;
}
