import { describeType, getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../data/json.ts';

/** Why a task or a setting cannot be converted faithfully. */
export class Unconvertible extends Error {
  override readonly name = 'Unconvertible';
}

/** An object of a Conductor definition. It remembers what was read, so that nothing is dropped unnoticed. */
export class Fields {
  readonly #object: JsonObject;
  readonly #taken = new Set<string>();

  constructor(value: Json | undefined, what: string) {
    const object = value ?? {};
    if (!isJsonObject(object))
      throw new Unconvertible(`${what} must be written out as an object, but is ${describeType(object)}.`);
    this.#object = object;
  }

  has(key: string): boolean {
    return Object.hasOwn(this.#object, key);
  }

  /** Undefined for null too, which Conductor's exports write for what is not set. */
  take(key: string): Json | undefined {
    this.#taken.add(key);
    return getOwn(this.#object, key) ?? undefined;
  }

  /** As `take`, but it stays among the `rest`. */
  peek(key: string): Json | undefined {
    return getOwn(this.#object, key) ?? undefined;
  }

  /** Marks keys as read that have no effect on a run. */
  ignore(...keys: string[]): void {
    for (const key of keys) this.#taken.add(key);
  }

  /** Whether the key holds more than an empty default. */
  isSet(key: string): boolean {
    return !isEmpty(this.take(key));
  }

  text(key: string): string | undefined {
    const value = this.take(key);
    if (value !== undefined && typeof value !== 'string')
      throw new Unconvertible(`"${key}" must be text, not ${describeType(value)}.`);
    return value || undefined;
  }

  requiredText(key: string): string {
    const text = this.text(key);
    if (text === undefined) throw new Unconvertible(`"${key}" is missing.`);
    return text;
  }

  /** Zero if it is not set. Conductor also takes digits as text. */
  count(key: string): number {
    const digits = scalarText(this.take(key) ?? 0) ?? '';
    if (!/^\d{1,12}$/.test(digits)) throw new Unconvertible(`"${key}" must be written out as a whole number.`);
    return Number(digits);
  }

  list(key: string): Json[] {
    return asList(this.take(key), `"${key}"`);
  }

  texts(key: string): string[] {
    const list = this.list(key);
    if (!list.every((item) => typeof item === 'string')) throw new Unconvertible(`"${key}" must be a list of names.`);
    return list;
  }

  object(key: string): Fields {
    return new Fields(this.take(key), `"${key}"`);
  }

  /** Takes everything that has not been read. */
  rest(): JsonObject {
    const entries = Object.entries(this.#object).filter(([key]) => !this.#taken.has(key));
    for (const [key] of entries) this.#taken.add(key);
    return Object.fromEntries(entries);
  }

  /** The keys that hold something and have not been read. */
  unread(): string[] {
    return Object.entries(this.rest())
      .filter(([, value]) => !isEmpty(value))
      .map(([key]) => key);
  }
}

export function asList(value: Json | undefined, what: string): Json[] {
  const list = value ?? [];
  if (!Array.isArray(list))
    throw new Unconvertible(`${what} must be written out as a list, but is ${describeType(list)}.`);
  return list;
}

export function refOf(task: Json | undefined): string | undefined {
  const ref = isJsonObject(task) ? task.taskReferenceName : undefined;
  return typeof ref === 'string' && ref !== '' ? ref : undefined;
}

export function isEmpty(value: Json | undefined): boolean {
  return Array.isArray(value) || isJsonObject(value) ? Object.keys(value).length === 0 : !value;
}
