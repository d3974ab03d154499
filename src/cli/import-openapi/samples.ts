import type { Json, JsonObject } from '../../data/json.ts';
import type { Shape, Variant } from '../../shapes/shape.ts';

const DEEPEST = 3;
const MOST_FIELDS = 6;

/** A small value of a shape. Text is the field's name, so that a test shows where each value went. */
export function sampleOf(shape: Shape, name: string, depth = 0): Json {
  const variant = shape.without('absent', 'null').variants[0];
  switch (variant?.kind) {
    case undefined:
      return null;
    case 'boolean':
      return true;
    case 'integer':
    case 'number':
      return 1;
    case 'list':
      return depth < DEEPEST ? [sampleOf(variant.items, name, depth + 1)] : [];
    case 'object': {
      const all = depth < DEEPEST ? [...variant.fields] : [];
      const required = all.filter(([, field]) => !field.can('absent'));
      // What a request requires must all be there. Of a reply, a few fields show the form.
      const fields =
        depth === 0 && required.length > 0
          ? required
          : required.length > 0
            ? required.slice(0, MOST_FIELDS)
            : all.slice(0, depth === 0 ? MOST_FIELDS : 1);
      return Object.fromEntries(fields.map(([key, field]) => [key, sampleOf(field, key, depth + 1)]));
    }
    default:
      return name.replace(/[^\w-]/g, '') || 'text';
  }
}

/** The types of a value and, for an object, of its own fields. The upstream judges the rest. */
export function outlineOf(shape: Shape): JsonObject {
  const [only, ...others] = shape.objects;
  if (!only || others.length > 0 || only.fields.size === 0) return typesOf(shape);
  const fields = [...only.fields];
  const required = fields.filter(([, field]) => !field.can('absent')).map(([name]) => name);
  const properties = Object.fromEntries(fields.map(([name, field]) => [name, typesOf(field)]));
  return { ...typesOf(shape), ...(required.length > 0 && { required }), properties };
}

export function typesOf(shape: Shape): JsonObject {
  const typeOf = ({ kind }: Variant): string => (kind === 'list' ? 'array' : kind);
  const [type, ...others] = new Set(shape.without('absent').variants.map(typeOf));
  if (shape.isUnknown || type === undefined) return {};
  return { type: others.length > 0 ? [type, ...others] : type };
}
