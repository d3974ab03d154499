import type { JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Compilation, DefinitionCompiler, Plan, Workflow } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import type { Head, StoredVersion } from '../store/definition-store.ts';
import type { WorkflowSummary } from './workflow-service.ts';

/** One stored version, compiled when it is first needed. */
export class CatalogEntry {
  readonly stored: StoredVersion;
  /** What is wrong with the newer text in its file, while this version stands in for it. */
  fileFindings: Finding[] | undefined;
  readonly #compiler: DefinitionCompiler;
  #compilation: Compilation | undefined;
  #workflow: Workflow | undefined;
  #mayHaveSchedule: boolean | undefined;

  constructor(stored: StoredVersion, compiler: DefinitionCompiler, compilation?: Compilation) {
    this.stored = stored;
    this.#compiler = compiler;
    this.#compilation = compilation;
  }

  get isFile(): boolean {
    return 'state' in this.stored && this.stored.state === 'file';
  }

  get definition(): JsonObject {
    return this.compile().definition ?? {};
  }

  /** False where the text shows, with no need to compile it, that it has no schedule. A key can be written in escapes. */
  get mayHaveSchedule(): boolean {
    this.#mayHaveSchedule ??= /schedule|\\(?:x|u00|U000000)[67]/.test(this.stored.source);
    return this.#mayHaveSchedule;
  }

  compile(): Compilation {
    this.#compilation ??= this.#compiler.compile(this.stored.source);
    return this.#compilation;
  }

  /** Like `compile`, but it lets go of a plan that nobody has asked for: a plan is many times the size of its text. */
  verify(): Compilation {
    const compilation = this.#compilation ?? this.#compiler.compile(this.stored.source);
    if (!compilation.plan) this.#compilation = compilation;
    return compilation;
  }

  /** Throws `unavailable` if it no longer compiles. */
  workflow(): Workflow {
    if (this.#workflow) return this.#workflow;
    const { name, version } = this.stored;
    const { plan } = this.compile();
    if (!plan) {
      const detail = `Version ${version} of the workflow "${name}" is not valid under this configuration.`;
      throw new Failure('unavailable', `${detail} The management API lists its findings.`, { harmless: true });
    }
    this.#workflow = { name, version, plan };
    return this.#workflow;
  }

  summary(): WorkflowSummary {
    const { name, version, description, route, access, author, savedAt } = this.stored;
    const findings = this.fileFindings ?? this.#compilation?.findings;
    return {
      name,
      version,
      ...(description !== undefined && { description }),
      ...(route && { route: `${route.method} ${route.path}` }),
      access,
      author,
      savedAt,
      readOnly: this.isFile,
      ...(findings?.length && { findings }),
    };
  }
}

/** The head that follows `previous`. Numbers go on after a delete, so that one never stands for two texts. */
export function nextHead(
  previous: Head | undefined,
  { access, description, route }: Plan,
  saved: Pick<Head, 'name' | 'source' | 'author' | 'state'>,
): Head {
  const version = (previous?.version ?? 0) + 1;
  return { ...saved, version, savedAt: new Date().toISOString(), access, description, route };
}
