import type { Json, JsonObject } from '../data/json.ts';
import { type Fields, Unconvertible } from './fields.ts';
import type { TaskPlace } from './places.ts';
import { Variables } from './variables.ts';

/** A refusal or a note. */
export interface Remark {
  /** The task's reference name; undefined where it is about the workflow. */
  task: string | undefined;
  message: string;
}

export interface Task {
  readonly ref: string;
  readonly type: string;
  /** The step that gives this task's output, in Conductor's shape. */
  readonly id: string;
  readonly fields: Fields;
  readonly input: Fields;
  /** Its output, or that of a task within it, may become the workflow's. */
  readonly isLast: boolean;
  /** The task before it in its list. */
  readonly previous: Task | undefined;
  readonly retry: { count: number; delayMs: number; doubles: boolean };
  /** `timeout`, `optional` and `fallback`, for the step that does the work. */
  readonly settings: JsonObject;
  readonly timeoutMs: number;
}

/** What reads of a DO_WHILE, and of the tasks within it, need to know. */
export interface Loop {
  readonly ref: string;
  /** The `loop` step, whose `carry` is `{output, last, variables}`. */
  readonly id: string;
  /** Within a pass, the path to the DO_WHILE's output so far. */
  output: [root: string, ...keys: string[]];
  /** Something reads its record of every pass, which is otherwise not kept. */
  keepsPasses: boolean;
  /** The tasks that are read outside the pass in which they ran. */
  readonly carried: Set<string>;
}

export type ConvertTask = (task: Task, conversion: Conversion) => JsonObject[];

/** Names that steps can already read, and words that an expression cannot use as one. */
const TAKEN_NAMES = [
  'context request steps run caller secrets response error item index batch entry cel optional true false null in',
  'carry each',
  'as break const continue else for function if import let loop package namespace return var void while',
  '__proto__ prototype',
].flatMap((line) => line.split(' '));

/** The state of converting one workflow. */
export class Conversion {
  readonly refusals: Remark[] = [];
  readonly notes: Remark[] = [];
  /** Every task met so far, by reference name. */
  readonly tasks = new Map<string, Task>();
  /** The reference name behind each step id. */
  readonly refOfStep = new Map<string, string | undefined>();
  /** Reads of tasks that cannot have run yet. Whether they exist at all is known only at the end. */
  readonly earlyReads: { reader: string | undefined; ref: string; inFork: boolean }[] = [];
  readonly convertTasks: (tasks: Json[], isLast: boolean) => JsonObject[];
  readonly variables = new Variables(this);
  readonly loops = new Map<string, Loop>();
  /** Placeholders that stand for another, and for what `inputTemplate` gives if that one is null. */
  readonly defaulted = new Map<string, { placeholder: string; otherwise: Json }>();
  /** The steps outside loops whose failure fails the run, with their tasks. */
  readonly fallible: { id: string; ref: string }[] = [];
  /** What can be finished only once every read is known. */
  readonly finishers: (() => void)[] = [];
  places: ReadonlyMap<string, TaskPlace> = new Map();
  /** The one that is being converted. */
  loop: Loop | undefined;
  /** The name that `workflow.input` is read by. */
  inputName = 'context';
  failureWorkflow: string | undefined;
  outputParameters: Json | undefined;
  waitsMs = 0;
  #current: string | undefined;
  #forkDepth = 0;
  #prepared = new Map<string, JsonObject>();
  /** The tasks that may have run by this point, in order and for looking up. */
  readonly #ran: string[] = [];
  readonly #hasRun = new Set<string>();
  readonly #idCounts = new Map<string, number>();

  constructor(convertTasks: (tasks: Json[], isLast: boolean, conversion: Conversion) => JsonObject[]) {
    this.convertTasks = (tasks, isLast) => convertTasks(tasks, isLast, this);
  }

  get currentRef(): string | undefined {
    return this.#current;
  }

  /** Gives the steps of `convert`, after those that it has asked to `prepare`. */
  withPrepared(convert: () => JsonObject[]): JsonObject[] {
    const outer = this.#prepared;
    this.#prepared = new Map();
    try {
      const steps = convert();
      return [...this.#prepared.values(), ...steps];
    } finally {
      this.#prepared = outer;
    }
  }

  /** Gives a computed value a name, since only a name can start a query or a reference that may be left out. */
  prepare(what: string, value: string): string {
    const step = this.#prepared.get(value) ?? {
      id: this.newId(`${this.#current ?? 'output'}_${what}`),
      type: 'transform',
      value,
    };
    this.#prepared.set(value, step);
    return String(step.id);
  }

  /** Does the work for a task, or for the workflow; a refusal is recorded, so that all are reported at once. */
  attempt<T>(ref: string | undefined, work: () => T): T | undefined {
    const outer = this.#current;
    this.#current = ref;
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      this.refusals.push({ task: ref, message: error.message });
      return undefined;
    } finally {
      this.#current = outer;
    }
  }

  note(message: string): void {
    this.notes.push({ task: this.#current, message });
  }

  noteUnread(fields: Fields, prefix = ''): void {
    for (const key of fields.unread()) this.note(`"${prefix}${key}" is dropped.`);
  }

  /** A step id near `wanted` that is free, and that expressions can read. */
  newId(wanted: string): string {
    const plain = wanted
      .slice(0, 100)
      .replace(/\W/g, '_')
      .replace(/^(?=\d)/, 'task_');
    const base = TAKEN_NAMES.includes(plain) ? `${plain}_task` : plain;
    let id = base;
    while (this.refOfStep.has(id)) {
      const count = (this.#idCounts.get(base) ?? 1) + 1;
      this.#idCounts.set(base, count);
      id = `${base}_${count}`;
    }
    this.refOfStep.set(id, this.#current);
    return id;
  }

  markRun(ref: string): void {
    this.#ran.push(ref);
    this.#hasRun.add(ref);
  }

  mayHaveRun(ref: string): boolean {
    return this.#hasRun.has(ref);
  }

  /** The task, if it may have run by now. */
  findEarlier(ref: string): Task | undefined {
    if (this.#hasRun.has(ref)) return this.tasks.get(ref);
    this.earlyReads.push({ reader: this.#current, ref, inFork: this.#forkDepth > 0 });
    return undefined;
  }

  /**
   * Converts branches that do not see each other's outputs; what comes after sees them all.
   * `after` are steps that must follow a fork.
   */
  convertBranches(
    branches: Json[][],
    { isFork, isLast }: { isFork: boolean; isLast: boolean },
  ): { converted: JsonObject[][]; after: JsonObject[] } {
    const { variables } = this;
    const start = this.#ran.length;
    this.#forkDepth += Number(isFork);
    const converted = branches.map((branch) => {
      const outcome = variables.inBranch(() => this.convertTasks(branch, isLast));
      const refs = this.#ran.splice(start);
      for (const ref of refs) this.#hasRun.delete(ref);
      return { ...outcome, refs };
    });
    this.#forkDepth -= Number(isFork);
    for (const ref of converted.flatMap(({ refs }) => refs)) this.markRun(ref);
    const setting = converted.filter(({ added }) => added.length > 0);
    const after: JsonObject[] = [];
    if (isFork && setting.length > 0) {
      const id = this.newId(`${this.#current}_variables`);
      after.push({ id, type: 'transform', value: `\${${variables.merged(setting)}}` });
      variables.candidates = [id];
    } else variables.candidates = [...setting.flatMap(({ added }) => added), ...variables.candidates];
    return { converted: converted.map(({ result }) => result), after };
  }
}
