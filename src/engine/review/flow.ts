import { getOwn } from '../../data/json.ts';
import type { Path } from '../../document/finding.ts';
import { ABSENT, BOOLEAN, type Shape, UNKNOWN, union } from '../../shapes/shape.ts';
import type { ShapeSite } from '../../values/shapes/checker.ts';
import { checkCondition, valueShape } from '../../values/shapes/value-shape.ts';
import type { Condition, Value } from '../../values/value.ts';
import type { CompiledField, FieldSite, Outline } from '../compile/outline.ts';
import { findLocal, visibility } from '../compile/visibility.ts';
import { Block, blocksAround, type StepNode } from '../program.ts';
import type { LocalShapes } from '../step-shapes.ts';
import type { ReplyShape, StepContract } from './contract.ts';
import { Notes } from './notes.ts';
import { ROOT_SHAPES, stepsShape } from './root-shapes.ts';

export interface StepFindings extends StepContract {
  /** Its output where it did not run. */
  readonly fallback: Shape;
  /** It can be skipped, or recover from a failure, so the steps within it may not have run. */
  readonly mayCutShort: boolean;
}

/** The shapes that are known so far on a walk through a workflow, and what its values read of them. */
export class Flow {
  readonly outline: Outline;
  readonly notes = new Notes();
  readonly steps = new Map<StepNode, StepFindings>();
  readonly localsOf = new Map<Block, LocalShapes>();
  readonly replies: ReplyShape[] = [];
  readonly earlyReplies: (ReplyShape | undefined)[] = [];
  /** The position of the first top-level step in which the run can end with the workflow's own `response`. */
  endsEarlyAt = Number.POSITIVE_INFINITY;
  readonly #roots: Readonly<Record<string, Shape>>;
  readonly #isPluginFunction: (name: string) => boolean;
  readonly #fields: ReadonlyMap<Value | Condition, CompiledField>;

  constructor(outline: Outline, context: Shape, isPluginFunction: (name: string) => boolean) {
    this.outline = outline;
    this.#roots = { ...ROOT_SHAPES, context, steps: stepsShape(outline.byId) };
    this.#isPluginFunction = isPluginFunction;
    this.#fields = new Map(outline.compiled.map((field) => [field.compiled, field]));
  }

  fieldOf(compiled: Value | Condition | undefined): CompiledField | undefined {
    return compiled && this.#fields.get(compiled);
  }

  /** Checks a field, and gives its shape. */
  check(field: CompiledField | undefined, locals: LocalShapes = {}): Shape {
    if (!field) return ABSENT;
    const { source, at, site, compiled } = field;
    const siteAt = (path: Path): ShapeSite => ({
      read: (name) => this.#read(name, site, locals),
      report: (mistake) => this.notes.report({ ...mistake, path }),
      lacks: (lacking, explain) => this.notes.lacks(lacking, () => ({ ...explain(), path })),
      tests: (tested) => this.notes.tests(tested),
      isPluginFunction: this.#isPluginFunction,
    });
    // A step type that says nothing of shapes may do anything with the parts of a text.
    const embedsData = at.at(-1) === 'body' || (site.node && !this.outline.steps.get(site.node)?.shape) === true;
    if (!('holds' in compiled)) return valueShape(source, at, { siteAt, embedsData });
    checkCondition(source, at, { siteAt, embedsData });
    return BOOLEAN;
  }

  #read(name: string, site: FieldSite, locals: LocalShapes): Shape {
    const holder = findLocal(name, site);
    if (holder) {
      const given = holder === site || holder === site.endsPassOf ? getOwn(locals, name) : undefined;
      return given ?? (holder instanceof Block ? getOwn(this.localsOf.get(holder) ?? {}, name) : undefined) ?? UNKNOWN;
    }
    const node = this.outline.byOutputName.get(name);
    if (!node) return getOwn(this.#roots, name) ?? UNKNOWN;
    const step = visibility(node, site, 'output').visible ? this.steps.get(node) : undefined;
    if (!step) return UNKNOWN;
    return this.#hasSurelyRun(node, site) ? step.output : union([step.output, step.fallback]);
  }

  #hasSurelyRun(node: StepNode, site: FieldSite): boolean {
    const shared = new Set([...blocksAround(site.node), site.endsPassOf]);
    let top = node;
    for (const block of blocksAround(node)) {
      if (shared.has(block)) return true;
      if (!block.owner) break;
      const isCertain = block.layout === 'sequence' || block.layout === 'parallel';
      if (!isCertain || (this.steps.get(block.owner)?.mayCutShort ?? true)) return false;
      top = block.owner;
    }
    return top.position < this.endsEarlyAt;
  }
}
