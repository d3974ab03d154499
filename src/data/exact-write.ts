import { ExactNumber } from './exact-number.ts';

/** Pieces are joined this often, so that millions of them never wait in memory for one last join. */
const PIECES_PER_CHUNK = 4096;
const MOST_KEYS_KEPT = 1000;
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

/** As `JSON.stringify`, with every digit of an ExactNumber or a BigInt. */
export function writeExactly(value: unknown): string {
  const writer = new ExactWriter();
  writer.write(value);
  return writer.finish();
}

class ExactWriter {
  readonly #chunks: string[] = [];
  /** Rows repeat their keys, so each is quoted once. */
  readonly #labels = new Map<string, string>();
  readonly #pieces: string[] = [];
  #count = 0;

  write(value: unknown): void {
    const text = leafText(value);
    if (text !== undefined) this.#add(text);
    else if (Array.isArray(value)) this.#writeList(value);
    else this.#writeObject(value as Record<string, unknown>);
  }

  finish(): string {
    this.#pieces.length = this.#count;
    this.#chunks.push(this.#pieces.join(''));
    return this.#chunks.join('');
  }

  #add(piece: string): void {
    this.#pieces[this.#count++] = piece;
    if (this.#count < PIECES_PER_CHUNK) return;
    this.#chunks.push(this.#pieces.join(''));
    this.#count = 0;
  }

  #writeList(list: unknown[]): void {
    this.#add('[');
    for (let index = 0; index < list.length; index++) {
      if (index > 0) this.#add(',');
      this.write(list[index]);
    }
    this.#add(']');
  }

  #writeObject(object: Record<string, unknown>): void {
    let separator = '{';
    for (const key of Object.keys(object)) {
      const field = object[key];
      if (field === undefined) continue;
      this.#add(separator);
      this.#add(this.#label(key));
      this.write(field);
      separator = ',';
    }
    this.#add(separator === '{' ? '{}' : '}');
  }

  #label(key: string): string {
    let label = this.#labels.get(key);
    if (label === undefined) {
      label = `${quoted(key)}:`;
      if (this.#labels.size < MOST_KEYS_KEPT) this.#labels.set(key, label);
    }
    return label;
  }
}

/** Undefined for a list or an object, whose members are to be written one by one. */
function leafText(value: unknown): string | undefined {
  if (value instanceof ExactNumber) return value.text;
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : 'null';
  if (typeof value === 'boolean' || typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return 'null';
  return typeof (value as { toJSON?: unknown }).toJSON === 'function' ? JSON.stringify(value) : undefined;
}

function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}
