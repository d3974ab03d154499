import { formatPath, type Mistake } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import { covers, misfits } from '../../shapes/compare.ts';
import { shapeOfSchema } from '../../shapes/from-schema.ts';
import {
  describeKinds,
  describeShape,
  isNever,
  NULL,
  objectOf,
  orNull,
  type Shape,
  UNKNOWN,
  union,
} from '../../shapes/shape.ts';
import type { CompiledField, OutlinedStep } from '../compile/outline.ts';
import { writtenContentType } from '../message/text-fields.ts';
import { type Block, blocksAround, type StepNode } from '../program.ts';
import type { LocalShapes, ReplyFields, StepShapes, UpstreamUse } from '../step-shapes.ts';
import type { Callees, ReplyShape } from './contract.ts';
import type { Flow } from './flow.ts';
import { misfitMistake } from './notes.ts';
import { ERROR_SHAPE } from './root-shapes.ts';

/** How often a loop is tried before what it carries counts as unknown. */
const MOST_TRIALS = 3;

/** What one visit to a step has done so far. */
interface Visit {
  readonly node: StepNode;
  readonly checked: Set<CompiledField | Block | undefined>;
  /** By the step's field. */
  readonly provided: Map<string, LocalShapes>;
  readonly locals: Record<string, Shape>;
  readonly uses: UpstreamUse[];
}

/** Visits a workflow's steps in an order in which they can run, and asks each one's type for its output. */
export class Walk {
  readonly #flow: Flow;
  readonly #callees: Callees;
  readonly #fieldsOf = new Map<StepNode | undefined, CompiledField[]>();
  readonly #blocksOf = new Map<StepNode | undefined, Set<Block>>();

  constructor(flow: Flow, callees: Callees) {
    this.#flow = flow;
    this.#callees = callees;
    const { compiled, steps } = flow.outline;
    for (const field of compiled) this.#fieldsOf.set(field.node, [...(this.#fieldsOf.get(field.node) ?? []), field]);
    for (const { block } of steps.keys())
      this.#blocksOf.set(block.owner, (this.#blocksOf.get(block.owner) ?? new Set<Block>()).add(block));
  }

  /** Gives the last top-level step's output. */
  steps(): Shape {
    const [top] = this.#blocksOf.get(undefined) ?? [];
    return this.#block(top, {}).at(-1) ?? NULL;
  }

  reply({ status, headers, body }: ReplyFields, usualStatus: number): ReplyShape {
    const flow = this.#flow;
    return {
      status: status === undefined ? usualStatus : status.isConstant ? Number(status.source) : undefined,
      contentType: writtenContentType(headers),
      body: flow.check(flow.fieldOf(body)),
    };
  }

  /** The outputs of its steps. */
  #block(block: Block | undefined, locals: LocalShapes, allOptional = false): Shape[] {
    if (!block) return [];
    this.#flow.localsOf.set(block, locals);
    const outputs = new Map<StepNode, Shape>();
    const visit = (node: StepNode): Shape => {
      if (!outputs.has(node)) {
        // Set first, so that steps which wait for each other end the walk.
        outputs.set(node, UNKNOWN);
        node.waitsFor.forEach(visit);
        outputs.set(node, this.#step(node, allOptional));
      }
      return outputs.get(node) as Shape;
    };
    return block.steps.map(visit);
  }

  #step(node: StepNode, allOptional: boolean): Shape {
    const flow = this.#flow;
    const { shape, outputSchema, hasWhen } = flow.outline.steps.get(node) as OutlinedStep;
    const { catch: handlers = [], optional = allOptional, fallback, compensate } = node.settings;
    const visit: Visit = { node, checked: new Set([compensate]), provided: new Map(), locals: {}, uses: [] };
    const shapes = this.#shapesFor(visit, outputSchema !== undefined);
    const inferred = shape?.(shapes) ?? UNKNOWN;
    const own = outputSchema ? shapeOfSchema(outputSchema, { listsAllFields: true }) : inferred;
    for (const block of this.#blocksOf.get(node) ?? []) {
      if (!visit.checked.has(block) && block.field !== 'catch') shapes.run(block);
    }
    shapes.provide({ error: ERROR_SHAPE }, ['catch']);
    const caught = handlers.map(({ children }) => shapes.run(children));
    const otherwise = orNull(shapes.of(fallback));
    const output = union([own, ...caught, ...(hasWhen || optional ? [otherwise] : [])]);
    for (const field of this.#fieldsOf.get(node) ?? []) if (!visit.checked.has(field)) shapes.of(field.compiled);
    const { error: _error, ...locals } = visit.locals;
    const mayCutShort = hasWhen || optional || handlers.length > 0;
    flow.steps.set(node, { name: node.outputName, output, locals, uses: visit.uses, fallback: otherwise, mayCutShort });
    this.#block(compensate, {});
    return output;
  }

  #shapesFor({ node, checked, provided, locals: seen, uses }: Visit, hasOwnSchema: boolean): StepShapes {
    const flow = this.#flow;
    const { notes } = flow;
    const placed = (mistake: Mistake): Mistake => ({ ...mistake, path: [...node.path, ...mistake.path] });
    const enter = (part: CompiledField | Block | undefined, locals: LocalShapes = {}): LocalShapes => {
      checked.add(part);
      Object.assign(seen, locals);
      return { ...provided.get(part?.field ?? ''), ...locals };
    };
    const shapes: StepShapes = {
      known: flow.outline.known,
      hasOwnSchema,
      of: (compiled, locals) => flow.check(flow.fieldOf(compiled), enter(flow.fieldOf(compiled), locals)),
      expect(compiled, kinds, locals) {
        const [shape, at = []] = [shapes.of(compiled, locals), flow.fieldOf(compiled)?.at];
        if (!isNever(shape, kinds)) return shape;
        const subject = `"${formatPath(at.slice(node.path.length))}" of this ${node.type} step`;
        const message = `${subject} must be ${describeKinds(kinds)}, but it is ${describeShape(shape)}.`;
        notes.report({ code: 'wrong_type', path: at, message });
        return UNKNOWN;
      },
      provide(locals, fields) {
        Object.assign(seen, locals);
        for (const field of fields) provided.set(field, locals);
      },
      run: (block, locals) => this.#block(block, enter(block, locals)).at(-1) ?? NULL,
      gather: (block, allOptional) => {
        const outputs = this.#block(block, enter(block), allOptional);
        return objectOf(block.steps.map(({ outputName }, index) => [outputName, outputs[index] ?? UNKNOWN]));
      },
      settle: (start, pass) => this.#settle(start, pass),
      fit(given, wanted, path, taker) {
        for (const misfit of misfits(given, wanted)) shapes.report(misfitMistake(misfit, path, taker));
      },
      signatureOf: ({ name, version }) => {
        if (this.#callees.has(name)) return this.#callees.signatureOf(name, version);
        const suggestion = nearestName(name, this.#callees.names());
        const message = `There is no workflow "${name}" yet.`;
        shapes.warn({ code: 'unknown_name', path: ['workflow'], message, suggestion });
        return undefined;
      },
      ends: (reply) => {
        checked.add(flow.fieldOf(reply?.body));
        const top = [...blocksAround(node)].at(-2)?.owner ?? node;
        const shape = reply && this.reply(reply, 200);
        if (!shape) flow.endsEarlyAt = Math.min(flow.endsEarlyAt, top.position);
        else if (!notes.isMuted) flow.replies.push(shape);
      },
      answersEarly: (reply) => {
        checked.add(flow.fieldOf(reply?.body));
        if (!notes.isMuted) flow.earlyReplies.push(reply && this.reply(reply, 202));
      },
      uses: (use) => uses.push(use),
      report: (mistake) => notes.report(placed(mistake)),
      warn: (mistake) => notes.warn(placed(mistake)),
    };
    return shapes;
  }

  #settle(start: Shape, pass: (carried: Shape) => Shape): Shape {
    const { notes } = this.#flow;
    // Trying each loop within each trial of the loops around it would take exponential time.
    if (notes.isMuted) return UNKNOWN;
    notes.isMuted = true;
    try {
      let carried = start;
      for (let trial = 0; trial < MOST_TRIALS; trial++) {
        const next = pass(carried);
        if (covers(carried, next)) return carried;
        carried = union([carried, next]);
      }
      return UNKNOWN;
    } finally {
      notes.isMuted = false;
    }
  }
}
