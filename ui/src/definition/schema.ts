import { getOwn, isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { textAt, valueAt } from './paths.ts';

export type Layout = 'sequence' | 'parallel' | 'branch' | 'loop';

/** The part of JSON Schema that `/schema/workflow.json` uses. */
export interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  title?: string;
  description?: string;
  type?: string | string[];
  const?: Json;
  enum?: Json[];
  default?: Json;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  'x-field'?: 'value' | 'condition' | 'duration' | 'code' | 'steps' | 'step';
  'x-layout'?: Layout;
}

const STEP_PREFIX = 'step.';

export function holdsSteps(schema: Schema): boolean {
  return schema['x-field'] === 'steps' || schema['x-field'] === 'step';
}

/** What the server's schema says about definitions. Nothing else in the UI knows which step types exist. */
export class Language {
  readonly root: Schema;
  readonly stepTypes = new Map<string, Schema>();
  /** The fields that every step has, such as `timeout` and `catch`. */
  readonly commonFields: Record<string, Schema>;

  constructor(root: Schema) {
    this.root = root;
    for (const [name, schema] of Object.entries(root.$defs ?? {})) {
      if (name.startsWith(STEP_PREFIX)) this.stepTypes.set(name.slice(STEP_PREFIX.length), schema);
    }
    const all = [...this.stepTypes.values()].map((schema) => schema.properties ?? {});
    this.commonFields = Object.fromEntries(
      Object.entries(all[0] ?? {}).filter(([key]) => all.every((fields) => key in fields)),
    );
  }

  /** The schema of this step's type, or only the common fields while its type is unknown. */
  step(step: Json | undefined): Schema {
    const known = this.stepTypes.get(textAt(step, 'type') ?? '');
    const type = { type: 'string', enum: [...this.stepTypes.keys()], description: 'What the step does.' };
    return { ...known, type: 'object', properties: { ...(known?.properties ?? this.commonFields), type } };
  }

  /** Follows references, and picks the alternative that `value` is written in. */
  resolve(schema: Schema, value: Json | undefined): Schema {
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    if (own['x-field']) return own;
    const alternatives = anyOf ?? oneOf;
    const inner = $ref ? this.root.$defs?.[$ref.replace('#/$defs/', '')] : allOf?.[0];
    if (inner) return { ...this.resolve(inner, value), ...own };
    return alternatives ? { ...this.#choose(alternatives, value), ...own } : own;
  }

  /** The resolved schema of the value at `key` inside a value that has the resolved schema `parent`. */
  child(parent: Schema, key: Path[number], value: Json | undefined): Schema {
    if (parent['x-field'] === 'steps') return { 'x-field': 'step' };
    const { properties = {}, additionalProperties: rest, items } = parent;
    const schema = typeof key === 'number' ? items : (getOwn(properties, key) ?? rest);
    return typeof schema === 'object' ? this.resolve(schema, value) : {};
  }

  at(definition: Json | undefined, path: Path): Schema {
    let schema = this.root;
    let value = definition;
    for (const key of path) {
      value = valueAt(value, [key]);
      schema = this.child(schema, key, value);
      if (schema['x-field'] === 'step') schema = this.step(value);
    }
    return schema;
  }

  /** The least that must be written for this schema, with blanks for the author to fill. */
  blank(schema: Schema): Json {
    if (schema['x-field'] === 'steps') return [];
    if (schema.type === 'array') return [this.blank(this.child(schema, 0, undefined))];
    if (schema.type === 'object') {
      const required = schema.required ?? [];
      return Object.fromEntries(required.map((key) => [key, this.blank(this.child(schema, key, undefined))]));
    }
    const plain = schema.type === 'boolean' ? false : schema.type === 'integer' || schema.type === 'number' ? 1 : '';
    return schema.const ?? schema.default ?? schema.enum?.[0] ?? plain;
  }

  newStep(type: string, id: string): JsonObject {
    return { ...(this.blank(this.step({ type })) as JsonObject), id, type };
  }

  #choose(alternatives: Schema[], value: Json | undefined): Schema {
    const forms = alternatives.map((alternative) => this.resolve(alternative, value));
    const tag = Object.keys(forms[0]?.properties ?? {}).find((key) =>
      forms.every((form) => optionsOf(form.properties?.[key]).length > 0),
    );
    if (tag !== undefined) return chooseByTag(forms, tag, textAt(value, tag));
    if (forms.every((form) => optionsOf(form).length > 0)) return { enum: forms.flatMap(optionsOf) };
    // Forms of different types: any value may be written, and the check says whether it fits.
    const written = isJsonObject(value) ? forms.find((form) => form.properties) : undefined;
    return written ?? { 'x-field': 'value' };
  }
}

export function optionsOf(schema: Schema | undefined): Json[] {
  return schema?.enum ?? (schema?.const === undefined ? [] : [schema.const]);
}

/** One of several objects that differ in a field such as `type`, with that field offering all of them. */
function chooseByTag(forms: Schema[], tag: string, written: string | undefined): Schema {
  const tagsOf = (form: Schema): Json[] => optionsOf(form.properties?.[tag]);
  const chosen = forms.find((form) => tagsOf(form).includes(written ?? null));
  const choice = { description: (chosen ?? forms[0])?.properties?.[tag]?.description, enum: forms.flatMap(tagsOf) };
  return { type: 'object', required: [tag], ...chosen, properties: { ...chosen?.properties, [tag]: choice } };
}
