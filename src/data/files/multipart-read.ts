import { DataError } from '../data-error.ts';
import { parseForm } from '../form.ts';
import { isJsonObject, type Json, type JsonObject } from '../json.ts';
import { parseJson } from '../json-text.ts';
import { boundaryOf, formatOf } from '../media-type.ts';
import { parsingCost } from '../memory-cost.ts';
import { decodeText } from '../text.ts';
import { digestOf } from './bytes.ts';
import { parseDisposition } from './disposition.ts';
import { FileValue } from './file-value.ts';
import { type Part, splitParts } from './multipart-parts.ts';

interface Field {
  readonly name: string;
  readonly filename: string | undefined;
  readonly contentType: string | undefined;
  readonly content: Buffer;
  readonly format: 'json' | 'text' | 'file';
  readonly number: number;
}

/** The fields and files of a `multipart/form-data` body. Its files are views of `bytes`. Throws a DataError. */
export class MultipartForm {
  readonly #fields: Field[];

  constructor(bytes: Uint8Array, contentType: string | undefined) {
    this.#fields = splitParts(bytes, boundaryOf(contentType))
      .map((part, index) => fieldOf(part, index + 1))
      // What a browser sends for a file input that was left empty.
      .filter(({ filename, content }) => filename !== '' || content.length > 0);
  }

  /** The memory that `read` takes. */
  get cost(): number {
    return this.#fields.reduce(
      (sum, { content, format }) => sum + (format === 'file' ? 0 : parsingCost(content, format).peak),
      0,
    );
  }

  /** The same for two bodies that differ only in their boundary. */
  get digest(): string {
    const parts = this.#fields.map(({ name, filename, contentType, content }) => [
      name,
      filename,
      contentType,
      digestOf(content),
    ]);
    return digestOf(JSON.stringify(parts));
  }

  /** Names repeat and nest as in any form, so the form's reader places each field's number, which is then replaced. */
  read(nesting: number): JsonObject {
    const fill = (place: Json): Json => {
      if (Array.isArray(place)) return place.map(fill);
      if (!isJsonObject(place)) return valueOfField(this.#fields[Number(place)] as Field, nesting);
      return Object.fromEntries(Object.entries(place).map(([key, inner]) => [key, fill(inner)]));
    };
    const numbered = this.#fields.map(({ name }, index) => `${encodeURIComponent(name)}=${index}`);
    return fill(parseForm(numbered.join('&'), nesting)) as JsonObject;
  }
}

function fieldOf({ header, content }: Part, number: number): Field {
  const { name, filename } = parseDisposition(header('content-disposition') ?? '');
  if (!name) throw new DataError(`part ${number} of the multipart body has no name in its Content-Disposition`);
  const contentType = header('content-type') || undefined;
  const declared = contentType === undefined ? 'text' : formatOf(contentType);
  const format = filename !== undefined || !declared ? 'file' : declared === 'json' ? 'json' : 'text';
  return { name, filename, contentType, content, format, number };
}

function valueOfField({ content, filename, contentType, format, number }: Field, nesting: number): Json {
  if (format === 'file') return new FileValue(content, filename, contentType);
  try {
    const text = decodeText(content, contentType);
    return format === 'json' ? parseJson(text, { nesting, keepSpelling: true }) : text;
  } catch (error) {
    throw error instanceof DataError ? new DataError(`in part ${number}, ${error.message}`) : error;
  }
}
