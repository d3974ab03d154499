import { z } from 'zod';
import type { Json, JsonObject } from '../data/json.ts';
import { timeLimit } from '../document/fields.ts';
import type { Path } from '../document/finding.ts';
import type { Condition, Value } from '../values/value.ts';
import { Block, type Layout } from './program.ts';

export interface FieldOptions {
  /** Names in scope only here, or how to find them from the step as written. */
  sees?: readonly string[] | ((step: JsonObject) => readonly string[]);
  /** It is evaluated at the end of each pass over this field's steps, and sees what one more step there would. */
  afterPassOf?: string;
  /** It is not evaluated on every run of the step, or at some paths within the step. */
  conditional?: boolean | ((path: Path) => boolean);
  /** It decides whether the step, or some of its children, run. */
  gates?: boolean;
}

export type FieldMark = FieldOptions & ({ kind: 'value' | 'condition' | 'step' } | { kind: 'steps'; layout: Layout });

const marks = new WeakMap<object, FieldMark>();

/** What the compiler must make of a field before zod sees it. Copies made by `.describe()` keep their original's mark. */
export function markOf(schema: z.core.$ZodType): FieldMark | undefined {
  const { parent } = schema._zod;
  return marks.get(schema) ?? (parent && markOf(parent));
}

function marked<T>(schema: z.ZodType, mark: FieldMark, meta: z.GlobalMeta = {}): z.ZodType<T, Json> {
  const field = schema.meta({ 'x-field': mark.kind, ...meta });
  marks.set(field, mark);
  return field as z.ZodType<T, Json>;
}

const present = z.unknown().nonoptional();
const isBlock = (input: unknown): boolean => input === undefined || input instanceof Block;
const ANY_STEP = { $ref: '#/$defs/step' };

/** Any JSON, in which strings may hold references and expressions. */
export function value(options: FieldOptions = {}): z.ZodType<Value, Json> {
  return marked(present, { kind: 'value', ...options });
}

export function condition(options: FieldOptions = {}): z.ZodType<Condition, Json> {
  return marked(present, { kind: 'condition', ...options });
}

export function steps(layout: Layout, options: FieldOptions = {}): z.ZodType<Block, Json> {
  const meta = { type: 'array', items: ANY_STEP, 'x-layout': layout };
  return marked(present.refine(isBlock, 'must be a list of steps'), { kind: 'steps', layout, ...options }, meta);
}

function singleStep(): z.ZodType<Block, Json> {
  const schema = present.refine(isBlock, 'must be one step; wrap several in a `sequence`');
  return marked(schema, { kind: 'step' }, { allOf: [ANY_STEP] });
}

const NAME_PATTERN = /^[A-Za-z_][\w-]{0,127}$/;

export function name(): z.ZodString {
  return z.string().regex(NAME_PATTERN, 'must start with a letter, and hold only letters, digits, _ and -');
}

export function jsonSchema(): z.ZodType<JsonObject, JsonObject> {
  return z
    .custom<JsonObject>((input) => z.record(z.string(), z.unknown()).safeParse(input).success, 'must be an object')
    .meta({ type: 'object' });
}

/** A step type that takes more under `output` extends this. */
export const outputFields = z.strictObject({
  saveas: name().optional().describe("The name that later steps read the output by. By default the step's id."),
});

export const commonFields = {
  id: name().describe('Unique within the workflow.'),
  description: z.string().optional().describe('A note for readers.'),
  when: condition({ gates: true }).optional().describe('The step is skipped unless this holds.'),
  dependsOn: z.array(z.string()).optional().describe('In a `parallel` step: the ids of siblings to wait for.'),
  output: outputFields.optional().describe('What becomes of the result.'),
  outputSchema: jsonSchema()
    .optional()
    .describe("A JSON Schema of its output, for the checks. It takes the place of an upstream's; `{}` is unknown."),
  timeout: timeLimit().optional().describe('For the whole step: all its attempts, pages and polls.'),
  catch: z
    .array(
      z.strictObject({
        when: condition({ sees: ['error'], conditional: true })
          .optional()
          .describe('A condition over `error`.'),
        children: steps('branch', { sees: ['error'] }).describe("Their last output becomes the step's."),
      }),
    )
    .optional()
    .describe('On failure, the first entry that holds runs.'),
  optional: z.boolean().optional().describe('Its failure does not fail the run.'),
  fallback: value({ conditional: true }).optional().describe('The output if it is skipped or fails. By default null.'),
  compensate: singleStep().optional().describe('A step that undoes this one if the run fails later.'),
};
