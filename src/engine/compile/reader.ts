import type { z } from 'zod';
import { getOwn, isJsonObject, type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { formatPath, type Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import type { Value, ValueCompiler } from '../../values/value.ts';
import { type FieldMark, markOf } from '../fields.ts';
import { Block, type StepNode, type StepSettings } from '../program.ts';
import type { StepCompiler, StepKind } from '../step-kind.ts';
import { parseLeniently } from './lenient-parse.ts';
import type { Outline, OutlinedStep } from './outline.ts';

export interface DeclaredKind {
  readonly kind: StepKind;
  readonly schema: z.ZodObject;
}

/** The step, or the definition itself, whose fields are being read. */
interface Owner {
  readonly step: OutlinedStep | undefined;
  readonly written: JsonObject;
  readonly path: Path;
  /** Its lists of steps that have been read so far, by field. */
  readonly blocks: Map<string, Block>;
}

/**
 * Reads a definition along its schemas. Values and lists of steps are compiled before zod judges the rest,
 * so a mistake in one field never hides those in the others.
 */
export class Reader {
  readonly #outline: Outline;
  readonly #kinds: ReadonlyMap<string, DeclaredKind>;
  readonly #values: ValueCompiler;
  /** For a step of unknown type, whose common fields can still be checked. */
  readonly #anyStep: z.ZodObject;
  readonly #maxSteps: number;
  #replyStep: Json | undefined;

  constructor(
    outline: Outline,
    kinds: ReadonlyMap<string, DeclaredKind>,
    values: ValueCompiler,
    anyStep: z.ZodObject,
    maxSteps: number,
  ) {
    this.#outline = outline;
    this.#kinds = kinds;
    this.#values = values;
    this.#anyStep = anyStep;
    this.#maxSteps = maxSteps;
  }

  readDefinition<T>(schema: z.ZodType<T>, written: JsonObject): T | undefined {
    if (written.response === undefined && Array.isArray(written.steps)) this.#replyStep = written.steps.at(-1);
    return this.#readFields(schema, { step: undefined, written, path: [], blocks: new Map() });
  }

  #readFields<T>(schema: z.ZodType<T>, owner: Owner): T | undefined {
    return parseLeniently(schema, this.#walk(schema, owner.written, [], owner), owner.path, this.#outline.report);
  }

  /** A copy of `input` in which every marked field is compiled. `path` starts at the owner. */
  #walk(schema: z.core.$ZodType, input: Json, path: Path, owner: Owner): unknown {
    const mark = markOf(schema);
    if (mark) return this.#compileField(mark, input, path, owner);
    const { def } = (schema as z.core.$ZodTypes)._zod;
    if ('innerType' in def) return this.#walk(def.innerType, input, path, owner);
    if (def.type === 'string' && typeof input === 'string' && input.includes('${') && !isFreeText(schema, path)) {
      const message = `"${formatPath(path)}" is taken as written, so it cannot hold \${…}.`;
      this.#outline.report({ code: 'invalid_value', path: [...owner.path, ...path], message });
    }
    if (def.type === 'array' && Array.isArray(input)) {
      return input.map((item, index) => this.#walk(def.element, item, [...path, index], owner));
    }
    if (def.type === 'union') {
      const option = def.options.find((each) => markOf(each) || (each as z.ZodType).safeParse(input).success);
      return option ? this.#walk(option, input, path, owner) : input;
    }
    if ((def.type !== 'object' && def.type !== 'record') || !isJsonObject(input)) return input;
    const copy: Record<string, unknown> = {};
    const entries = Object.entries(input);
    // Fields such as a loop's `while` refer to the loop's steps, so they are read last.
    const endsPass = ([key]: [string, Json]): number => {
      const field = def.type === 'object' ? getOwn(def.shape, key) : undefined;
      return Number(field !== undefined && innerMarkOf(field)?.afterPassOf !== undefined);
    };
    for (const [key, item] of entries.sort((a, b) => endsPass(a) - endsPass(b))) {
      const itemSchema = def.type === 'record' ? def.valueType : getOwn(def.shape, key);
      setOwn(copy, key, itemSchema ? this.#walk(itemSchema, item, [...path, key], owner) : item);
    }
    return copy;
  }

  #compileField(mark: FieldMark, input: Json, path: Path, { step, written, path: base, blocks }: Owner): unknown {
    const at = [...base, ...path];
    const field = String(path[0]);
    const locals = typeof mark.sees === 'function' ? mark.sees(written) : (mark.sees ?? []);
    if (mark.kind === 'steps') {
      if (!Array.isArray(input)) return input;
      const block = new Block(step?.node, field, mark.layout, locals);
      blocks.set(field, block);
      for (const [index, item] of input.entries()) this.#readStep(item, [...at, index], block);
      return block;
    }
    if (mark.kind === 'step') {
      if (!isJsonObject(input)) return input;
      const block = new Block(step?.node, field, 'branch', locals);
      this.#readStep(input, at, block);
      return block;
    }
    const compiled = this.#values[mark.kind](input, at, this.#outline.report);
    const conditional = typeof mark.conditional === 'function' ? mark.conditional(path) : (mark.conditional ?? false);
    const uses = step?.uses ?? this.#outline.responseUses;
    const { gates = false } = mark;
    const endsPassOf = mark.afterPassOf === undefined ? undefined : blocks.get(mark.afterPassOf);
    const site = { node: step?.node, field, locals, conditional, endsPassOf };
    for (const read of compiled.reads) uses.push({ read, gates, ...site });
    this.#outline.compiled.push({ node: step?.node, field, compiled, source: input, at, site });
    if (step && (compiled as Partial<Value>).isVolatile) step.isPure = false;
    return compiled;
  }

  #readStep(written: Json, path: Path, block: Block): void {
    const { report, steps } = this.#outline;
    if (!isJsonObject(written)) {
      report({ code: 'invalid_value', path, message: 'A step must be an object with an "id" and a "type".' });
      return;
    }
    if (steps.size === this.#maxSteps) {
      report({
        code: 'limit_exceeded',
        path,
        message: `The definition has more steps than limits.steps (${this.#maxSteps}).`,
      });
    }
    const declared = this.#findKind(written.type, path);
    const step = outlineStep(written, path, block, declared?.kind.pure ?? false);
    const { node } = step;
    block.steps.push(node);
    steps.set(node, step);
    const fields = this.#readFields(declared?.schema ?? this.#anyStep, { step, written, path, blocks: new Map() });
    if (!fields || !declared) return;
    const { when, timeout, catch: handlers, optional, fallback, compensate } = fields as StepSettings;
    node.settings = { when, timeout, catch: handlers, optional, fallback, compensate };
    node.action = declared.kind.compile(fields, this.#compilerFor(node, written === this.#replyStep));
    const { kind } = declared;
    step.shape = kind.shape?.bind(kind, fields);
    // A plugin's step may have a field of that name for a purpose of its own.
    if (!('outputSchema' in kind.fields)) step.outputSchema = fields.outputSchema as JsonObject | undefined;
  }

  #findKind(type: Json | undefined, path: Path): DeclaredKind | undefined {
    const declared = typeof type === 'string' ? this.#kinds.get(type) : undefined;
    if (declared) return declared;
    const types = [...this.#kinds.keys()];
    const suggestion = typeof type === 'string' ? nearestName(type, types) : undefined;
    const fault = typeof type === 'string' ? `Unknown step type "${type}".` : 'A step needs a "type".';
    const message = suggestion ? fault : `${fault} The types are: ${types.join(', ')}.`;
    this.#outline.report({
      code: type === undefined ? 'missing_key' : 'unknown_type',
      path: [...path, 'type'],
      message,
      suggestion,
    });
    return undefined;
  }

  #compilerFor(node: StepNode, makesReply: boolean): StepCompiler {
    const outline = this.#outline;
    return {
      id: node.id,
      known: outline.known,
      previous: node.block.layout === 'parallel' ? undefined : node.block.steps[node.position - 1],
      makesReply,
      report: (mistake) => outline.report({ ...mistake, path: [...node.path, ...mistake.path] }),
      checkEarly: (value, check) => outline.earlyChecks.push({ node, value, check }),
      mustVaryByPass: (value, path) => outline.passDemands.push({ node, value, path: [...node.path, ...path] }),
    };
  }
}

function innerMarkOf(schema: z.core.$ZodType): FieldMark | undefined {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return markOf(schema) ?? ('innerType' in def ? innerMarkOf(def.innerType) : undefined);
}

function isFreeText(schema: z.core.$ZodType, path: Path): boolean {
  return path[0] === 'description' || (schema as z.ZodType).meta()?.['x-field'] === 'code';
}

/** Takes what it can from a step that may be invalid, so that other steps' references to it still resolve. */
function outlineStep(written: JsonObject, path: Path, block: Block, isPure: boolean): OutlinedStep {
  const id = typeof written.id === 'string' ? written.id : '';
  const saveas = isJsonObject(written.output) ? written.output.saveas : undefined;
  const node: StepNode = {
    id,
    type: String(written.type),
    outputName: typeof saveas === 'string' ? saveas : id,
    path,
    block,
    position: block.steps.length,
    waitsFor: new Set(),
    awaitedBy: [],
    isOnlyPassedOn: false,
    isUnreadGroup: false,
    isNeverRead: false,
    outerReads: [],
    settings: {},
    action: undefined,
  };
  return {
    node,
    namePath: typeof saveas === 'string' ? [...path, 'output', 'saveas'] : [...path, 'id'],
    dependsOn: Array.isArray(written.dependsOn) ? written.dependsOn.map(String) : [],
    uses: [],
    hasWhen: written.when !== undefined,
    isPure,
  };
}
