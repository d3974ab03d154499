import type { Json } from '../../data/json.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Readable, Scope } from '../../values/value.ts';
import type { Branch } from '../branch.ts';
import type { StepNode } from '../program.ts';
import type { Locals, StepResponse } from '../step-kind.ts';
import { FieldsView, ListedView } from './views.ts';

/** What a step leaves for later ones. */
export interface StepResult {
  readonly state: 'completed' | 'failed' | 'skipped';
  /** Undefined where a failure that something further out recovered from left it none. */
  readonly output: Json | undefined;
  readonly error: Json;
  readonly response: StepResponse | undefined;
  /** Where there is one, it is the output. */
  readonly unparsed: UnparsedJson | undefined;
}

/** The names that hold for a whole run. */
export interface RootScope extends Scope {
  readonly branch: Branch;
  recallIn<T extends Json>(branch: Branch, site: string, compute: () => T): T;
  readonly byId: ReadonlyMap<string, StepNode>;
  readonly byOutputName: ReadonlyMap<string, StepNode>;
}

/** The results and local names of a run, or of one pass of a loop within it. */
export class Frame implements Scope {
  /** The passes that lead here, such as `/3/0`. */
  readonly pass: string;
  /** The number of the innermost pass. */
  readonly index: number | undefined;
  /** Upstream bytes that go when this frame does; undefined if they stay with the run. */
  readonly held: { bytes: number } | undefined;
  /** That of the innermost pass. */
  readonly branch: Branch | undefined;
  readonly #root: RootScope;
  readonly #parent: Frame | undefined;
  readonly #locals: Locals | undefined;
  readonly #results: Map<StepNode, StepResult>;

  private constructor(
    root: RootScope,
    parent: Frame | undefined,
    locals: Locals | undefined,
    results: Map<StepNode, StepResult>,
    place: PassPosition,
  ) {
    this.#root = root;
    this.#parent = parent;
    this.#locals = locals;
    this.#results = results;
    this.pass = place.pass;
    this.index = place.index;
    this.held = place.held;
    this.branch = place.branch;
  }

  static top(root: RootScope): Frame {
    return new Frame(root, undefined, undefined, new Map(), OUTSIDE_LOOPS);
  }

  /** For the workflow that one of this frame's steps calls. It is in the same pass, but sees none of these names. */
  forCall(root: RootScope, step: string): Frame {
    const { pass, index, held } = this;
    return new Frame(root, undefined, undefined, new Map(), {
      pass: `${pass}/${step}`,
      index,
      held,
      branch: undefined,
    });
  }

  /** More names, over the same results. */
  with(locals: Locals): Frame {
    return new Frame(this.#root, this, locals, this.#results, this);
  }

  /** One pass of a loop, whose results stay inside it. */
  forPass(index: number, locals: Locals, branch: Branch, held = this.held): Frame {
    return new Frame(this.#root, this, { index, ...locals }, new Map(), {
      pass: `${this.pass}/${index}`,
      index,
      held,
      branch,
    });
  }

  read(name: string): Readable | undefined {
    for (let frame: Frame | undefined = this; frame; frame = frame.#parent) {
      if (frame.#locals && Object.hasOwn(frame.#locals, name)) return frame.#locals[name];
    }
    const node = this.#root.byOutputName.get(name);
    if (node) return this.outputOf(node);
    return name === 'steps' ? new StepsView(this, this.#root.byId) : this.#root.read(name);
  }

  recall<T extends Json>(site: string, compute: () => T): T {
    return this.#root.recallIn(this.branch ?? this.#root.branch, site, compute);
  }

  /** A step in a branch that was not taken counts as skipped. */
  outputOf(node: StepNode): Json {
    const result = this.resultOf(node);
    const output = result?.unparsed ? result.unparsed.value : result?.output;
    return output === undefined ? (node.settings.fallback?.evaluate(this) ?? null) : output;
  }

  resultOf(node: StepNode): StepResult | undefined {
    return this.#results.get(node) ?? this.#parent?.resultOf(node);
  }

  keep(node: StepNode, result: StepResult): void {
    this.#results.set(node, result);
  }
}

type PassPosition = Pick<Frame, 'pass' | 'index' | 'held' | 'branch'>;

const OUTSIDE_LOOPS: PassPosition = { pass: '', index: undefined, held: undefined, branch: undefined };

class StepsView extends ListedView {
  readonly #frame: Frame;
  readonly #nodes: ReadonlyMap<string, StepNode>;

  constructor(frame: Frame, nodes: ReadonlyMap<string, StepNode>) {
    super();
    this.#frame = frame;
    this.#nodes = nodes;
  }

  get(id: string): Readable | undefined {
    const node = this.#nodes.get(id);
    if (!node) return undefined;
    const { state = 'skipped', error = null, response } = this.#frame.resultOf(node) ?? {};
    if (!node.action?.responds) return { state, error };
    return new FieldsView({ state, error, status: response?.status ?? null, headers: response?.headers ?? {} });
  }

  protected keys(): Iterable<string> {
    return this.#nodes.keys();
  }
}
