import type { Finding } from '../document/finding.ts';
import type { DefinitionCompiler, Review, RouteClash } from '../engine/plan.ts';
import type { Callees, Contract } from '../engine/review/contract.ts';
import type { Signature, UpstreamUse } from '../engine/step-shapes.ts';

/** The texts of the workflows that can call each other. */
export interface Sources {
  /** `source` is undefined where it is there, but its text is not known. */
  find(name: string): { source: string | undefined; version?: number } | undefined;
  names(): Iterable<string>;
}

/** What is kept of a workflow's review: not its plan, which is many times larger. */
export interface KeptReview {
  /** Empty if it cannot run at all. */
  readonly findings: Finding[];
  readonly contract: Omit<Contract, 'steps'> | undefined;
  readonly uses: readonly UpstreamUse[];
}

/** Workflows that lie further down a chain of calls than this are unknown. */
const DEEPEST_CALL = 16;

/** Reviews workflows against each other, each when it is first asked for. */
export class Reviews {
  readonly #compiler: DefinitionCompiler;
  readonly #sources: Sources;
  readonly #kept = new Map<string, KeptReview>();
  readonly #callersOf = new Map<string, Set<string>>();
  readonly #inProgress = new Set<string | undefined>();

  constructor(compiler: DefinitionCompiler, sources: Sources) {
    this.#compiler = compiler;
    this.#sources = sources;
  }

  /** Reviews a text as if it had that name. */
  review(source: string, name?: string, routeClash?: RouteClash): Review {
    const callees: Callees = {
      has: (callee) => {
        if (name !== undefined)
          this.#callersOf.set(callee, (this.#callersOf.get(callee) ?? new Set<string>()).add(name));
        return callee === name || this.#sources.find(callee) !== undefined;
      },
      signatureOf: (callee, version) => this.#signatureOf(callee, version),
      names: () => this.#sources.names(),
    };
    this.#inProgress.add(name);
    try {
      return this.#compiler.review(source, callees, routeClash);
    } finally {
      this.#inProgress.delete(name);
    }
  }

  of(name: string): KeptReview | undefined {
    const source = this.#sources.find(name)?.source;
    if (source === undefined || this.#kept.has(name)) return this.#kept.get(name);
    this.#kept.set(name, keep(this.review(source, name)));
    return this.#kept.get(name);
  }

  /** Drops the reviews that a change to this workflow outdates, and gives their names. */
  forget(name: string): Set<string> {
    const outdated = new Set([name]);
    for (const each of outdated) {
      this.#kept.delete(each);
      for (const caller of this.#callersOf.get(each) ?? []) outdated.add(caller);
      this.#callersOf.delete(each);
    }
    return outdated;
  }

  #signatureOf(name: string, version: number | undefined): Signature | undefined {
    if (this.#inProgress.has(name) || this.#inProgress.size > DEEPEST_CALL) return undefined;
    if (version !== undefined && version !== this.#sources.find(name)?.version) return undefined;
    return this.of(name)?.contract;
  }
}

function keep({ plan, findings, contract }: Review): KeptReview {
  if (!plan || !contract) return { findings: [], contract: undefined, uses: [] };
  const { steps, ...kept } = contract;
  return { findings, contract: kept, uses: [...steps.values()].flatMap(({ uses }) => uses) };
}

/** `sources`, in which some workflows have new texts, or texts that are not known. */
export function withDrafts(sources: Sources, drafts: ReadonlyMap<string, string | undefined>): Sources {
  return {
    find: (name) => (drafts.has(name) ? { source: drafts.get(name) } : sources.find(name)),
    names: () => [...drafts.keys(), ...sources.names()],
  };
}
