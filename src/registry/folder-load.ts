import { stat } from 'node:fs/promises';
import { formatFindings } from '../document/excerpt.ts';
import type { Finding } from '../document/finding.ts';
import { readTextFile } from '../document/read-file.ts';
import type { Limits } from '../engine/limits.ts';
import type { Compilation, DefinitionCompiler, Plan } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import type { DefinitionStore, Head } from '../store/definition-store.ts';
import { nextHead } from './catalog-entry.ts';
import type { DefinitionFile } from './definition-files.ts';
import { describeClash, type LiveCatalog } from './live-catalog.ts';
import { nameProblem } from './names.ts';
import { RouteTable } from './route-table.ts';

export interface FileProblem {
  file: DefinitionFile;
  /** For a log: it starts with the path, and quotes no line of the file. */
  message: string;
  findings?: Finding[];
  source?: string;
  /** It may go away with no change to the file. */
  isPassing?: boolean;
}

interface Candidate {
  file: DefinitionFile;
  source: string;
  compilation: Compilation;
  plan: Plan;
}

export interface FolderParts {
  catalog: LiveCatalog;
  definitions: DefinitionStore;
  compiler: DefinitionCompiler;
  limits: Limits;
}

/** One reading of the watched folder: `examine` finds what has changed and what is wrong, and `apply` serves it. */
export class FolderLoad {
  readonly problems: FileProblem[] = [];
  readonly #parts: FolderParts;
  readonly #candidates = new Map<string, Candidate>();
  readonly #present = new Map<string, DefinitionFile>();

  private constructor(parts: FolderParts) {
    this.#parts = parts;
  }

  /** `isServed` tells the files that need not be read again. */
  static async examine(
    parts: FolderParts,
    files: readonly DefinitionFile[],
    isServed: (file: DefinitionFile) => boolean,
  ): Promise<FolderLoad> {
    const load = new FolderLoad(parts);
    for (const file of files) {
      const twin = load.#present.get(file.name);
      if (twin) {
        load.#refuse(file, `${twin.path} gives the same workflow name.`);
        // Which of the two is meant is unknown, so neither replaces what is being served.
        load.#candidates.delete(file.name);
      } else {
        load.#present.set(file.name, file);
        if (!isServed(file)) await load.#read(file);
      }
    }
    while (load.#refuseClashes());
    return load;
  }

  /** Numbers the new texts in the store, and then swaps them all in at once. Gives the heads that came and went. */
  async apply(): Promise<{ loaded: Head[]; removed: string[] }> {
    const { catalog } = this.#parts;
    const numbered: [Head, Compilation][] = [];
    for (const candidate of this.#candidates.values()) {
      numbered.push([await this.#number(candidate), candidate.compilation]);
    }
    const served = catalog.entries().filter((entry) => entry.isFile);
    const removed = served.map((entry) => entry.stored.name).filter((name) => !this.#present.has(name));
    for (const entry of served) entry.fileFindings = undefined;
    for (const name of removed) catalog.withdraw(name);
    for (const [head, compilation] of numbered) catalog.serve(head, compilation);
    for (const { file, findings } of this.problems) {
      const entry = catalog.entry(file.name);
      if (entry?.isFile) entry.fileFindings = findings;
    }
    return { loaded: numbered.map(([head]) => head), removed };
  }

  async #read(file: DefinitionFile): Promise<void> {
    const { catalog, compiler } = this.#parts;
    const problem = nameProblem(file.name);
    if (problem) return this.#refuse(file, problem);
    const served = catalog.entry(file.name);
    if (served && !served.isFile) return this.#refuse(file, alreadyRegistered(file.name), true);
    let source: string;
    try {
      source = await this.#readText(file.path);
    } catch (error) {
      this.problems.push({ file, message: (error as Error).message });
      return;
    }
    if (source === served?.stored.source) return;
    const compilation = compiler.compile(source);
    if (compilation.plan) this.#candidates.set(file.name, { file, source, compilation, plan: compilation.plan });
    else this.problems.push(withFindings(file, source, compilation));
  }

  async #readText(path: string): Promise<string> {
    const { definitionSize } = this.#parts.limits;
    // Reading says why a file is out of reach.
    const stats = await stat(path).catch(() => undefined);
    if (stats && stats.size > definitionSize)
      throw new Error(`${path} passes limits.definitionSize (${definitionSize} bytes).`);
    return readTextFile(path);
  }

  /**
   * Judges the routes as they would be after the swap, so that files can trade them. A refused file goes on holding
   * its old route, which can refuse another: true if it has to look again.
   */
  #refuseClashes(): boolean {
    const { catalog, compiler } = this.#parts;
    const stays = (name: string): boolean =>
      !catalog.entry(name)?.isFile || (this.#present.has(name) && !this.#candidates.has(name));
    const keepsRoute = ({ file, plan }: Candidate): number =>
      Number(plan.route !== undefined && catalog.routeHolders(plan.route).includes(file.name));
    const claimed = new RouteTable();
    const count = this.#candidates.size;
    for (const { file, source, plan } of [...this.#candidates.values()].sort((a, b) => keepsRoute(b) - keepsRoute(a))) {
      if (!plan.route) continue;
      const holder = catalog.routeHolders(plan.route).find(stays) ?? claimed.holders(plan.route)[0];
      if (holder === undefined) claimed.add(file.name, plan.route);
      else {
        const compilation = compiler.compile(source, (route) => describeClash(route, holder));
        this.problems.push({ ...withFindings(file, source, compilation), isPassing: true });
        this.#candidates.delete(file.name);
      }
    }
    return this.#candidates.size < count;
  }

  /** The store remembers which text each number stands for, so a run that is pinned to one never gets another. */
  async #number({ file: { name }, source, plan }: Candidate): Promise<Head> {
    const { catalog, definitions } = this.#parts;
    const known = (): Head | undefined => {
      const head = catalog.heads.get(name);
      if (head?.state === 'registered') throw new Failure('conflict', alreadyRegistered(name));
      return head?.state === 'file' && head.source === source ? head : undefined;
    };
    let head = known();
    if (!head) {
      await definitions.change(() => {
        head = known();
        if (head) return undefined;
        head = nextHead(catalog.heads.get(name), plan, { name, source, author: null, state: 'file' });
        return head;
      });
    }
    return head as Head;
  }

  #refuse(file: DefinitionFile, reason: string, isPassing = false): void {
    this.problems.push({ file, message: `${file.path}: ${reason}`, isPassing });
  }
}

function withFindings(file: DefinitionFile, source: string, { findings }: Compilation): FileProblem {
  return { file, source, findings, message: formatFindings(file.path, findings) };
}

function alreadyRegistered(name: string): string {
  return `A workflow "${name}" is already registered through the API. Rename the file, or delete that workflow first.`;
}
