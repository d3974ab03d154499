import { DataError } from '../../../data/data-error.ts';
import { scalarText } from '../../../data/json.ts';
import { stringifyJson } from '../../../data/json-text.ts';
import type { Scope, Value } from '../../../values/value.ts';
import { assemble, HOLE, type Layout, type Place } from './layout.ts';
import { layoutOf } from './layout-of.ts';

export interface PlacedValue {
  readonly value: Value;
  readonly place: Place;
}

/** A body that its author wrote out as text, such as `<name>${name}</name>`. Each value is escaped for where it lands. */
export class WrittenBody {
  readonly contentType: string | undefined;
  /** Undefined for a NUL in the author's own text, which looks like a hole, and is filled with itself. */
  readonly holes: readonly (PlacedValue | undefined)[];
  readonly #whole: Value;
  readonly #skeleton: string;
  readonly #layout: Layout;

  constructor(whole: Value, contentType: string | undefined, isReply: boolean) {
    const { parts = [] } = whole;
    this.contentType = contentType;
    this.#whole = whole;
    this.#skeleton = skeletonOf(whole);
    this.#layout = layoutOf(this.#skeleton, contentType, isReply);
    this.holes = parts
      .flatMap((part) => (typeof part === 'string' ? Array.from(part.matchAll(/\0/g), () => undefined) : part))
      .map((value, index) => value && { value, place: this.#layout.places[index] as Place });
  }

  write(scope: Scope): string {
    const texts = this.holes.map((hole) => (hole ? escapedText(hole, scope) : HOLE));
    return blaming(this.#whole, () => assemble(this.#skeleton, this.#layout, texts));
  }
}

/** The author's own text, with a hole in place of each value. */
export function skeletonOf({ parts = [] }: Value): string {
  return parts.map((part) => (typeof part === 'string' ? part : HOLE)).join('');
}

export function escapedText({ value, place }: PlacedValue, scope: Scope): string {
  if (place.fault) throw value.refuse(place.fault);
  const text = place.takesData ? textOrJson(value, scope) : value.text(scope, 'text');
  if (text === undefined && place.takesData) return '';
  return blaming(value, () => place.escape(text ?? '', value));
}

function blaming(value: Value, write: () => string): string {
  try {
    return write();
  } catch (error) {
    throw error instanceof DataError ? value.refuse(error.message) : error;
  }
}

function textOrJson(value: Value, scope: Scope): string | undefined {
  const result = value.evaluate(scope);
  return result === undefined ? undefined : (scalarText(result) ?? stringifyJson(result));
}
