import { getOwn, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { NULL, type Shape, UNKNOWN, union } from '../shapes/shape.ts';
import type { OpenApiDocument } from './document.ts';
import { serverUrls } from './servers.ts';

export interface Parameter {
  readonly name: string;
  /** `path`, `query`, `header` or `cookie`. */
  readonly in: string;
  readonly required: boolean;
  readonly description: string | undefined;
  readonly shape: Shape;
  readonly schema: JsonObject | undefined;
  readonly written: JsonObject;
}

export interface RequestBody {
  readonly required: boolean;
  readonly mediaTypes: readonly string[];
  readonly shape: Shape;
}

/** Generators write the last two where the code does not name a type. */
const JSON_TYPE = /^(?:[\w.-]+\/(?:[\w.*-]+\+)?json|\*\/\*|application\/\*)$/;
const FORM_TYPE = /^(?:application\/x-www-form-urlencoded|multipart\/form-data)$/;
/** Asks for the usual JSON. A longer name, such as `vnd.github.raw+json`, asks for something else. */
const USUAL_JSON = /^(?:\*\/\*|application\/(?:vnd\.[\w-]+(?:\.v\d+)?\+)?json)$/;

/** One method on one path. */
export class Operation {
  readonly method: string;
  /** As written, such as `/customers/{id}`. */
  readonly path: string;
  readonly written: JsonObject;
  readonly #document: OpenApiDocument;
  readonly #pathItem: JsonObject;

  constructor(document: OpenApiDocument, method: string, path: string, written: JsonObject, pathItem: JsonObject) {
    this.#document = document;
    this.method = method;
    this.path = path;
    this.written = written;
    this.#pathItem = pathItem;
  }

  get id(): string | undefined {
    return textOrNothing(this.written.operationId);
  }

  get summary(): string | undefined {
    return textOrNothing(this.written.summary);
  }

  get servers(): string[] {
    return serverUrls(this.written.servers ?? this.#pathItem.servers ?? this.#document.root.servers);
  }

  get parameters(): Parameter[] {
    const parameters = this.#writtenParameters().flatMap((written): Parameter[] => {
      if (typeof written?.name !== 'string') return [];
      const { name, schema, description } = written;
      return [
        {
          name,
          in: textOrNothing(written.in) ?? '',
          required: written.required === true || written.in === 'path',
          description: textOrNothing(description),
          shape: this.#document.sent.of(schema),
          schema: this.#document.resolve(schema),
          written,
        },
      ];
    });
    // An operation's own parameter replaces its path's.
    return [...new Map(parameters.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values()];
  }

  /** False if a reference among them cannot be followed. */
  get listsAllParameters(): boolean {
    return !this.#writtenParameters().includes(undefined);
  }

  get body(): RequestBody | undefined {
    if (this.written.requestBody === undefined) return undefined;
    const body = this.#document.resolve(this.written.requestBody);
    const content = contentOf(body);
    const fielded = content.filter(([type]) => JSON_TYPE.test(type) || FORM_TYPE.test(type));
    return {
      required: body?.required === true,
      mediaTypes: content.map(([type]) => type),
      shape: fielded.length > 0 ? union(fielded.map(([, schema]) => this.#document.sent.of(schema))) : UNKNOWN,
    };
  }

  /** Such as `200`, `4XX` and `default`. */
  get statuses(): string[] {
    return Object.keys(this.#responses()).filter((status) => !status.startsWith('x-'));
  }

  /** The body that comes with a status, for a request with this Accept header. */
  responseShape(status: string, accept = '*/*'): Shape {
    const responses = this.#responses();
    const keys = [status, `${status[0]}XX`, `${status[0]}xx`, 'default'];
    const content = contentOf(this.#document.resolve(keys.map((key) => getOwn(responses, key)).find(Boolean)));
    // Any other status with no content is more often a gap in the document than an empty body.
    if (content.length === 0) return status === '204' || status === '304' ? NULL : UNKNOWN;
    const asked = bareType(accept);
    const named = content.filter(([type]) => type === asked && asked !== '*/*');
    const usual = USUAL_JSON.test(asked) ? content.filter(([type]) => JSON_TYPE.test(type)) : [];
    const shapes = (named.length > 0 ? named : usual).map(([type, schema]) =>
      JSON_TYPE.test(type) ? this.#document.received.of(schema) : UNKNOWN,
    );
    return shapes.length > 0 ? union(shapes) : UNKNOWN;
  }

  toString(): string {
    return `${this.method} ${this.path}`;
  }

  #responses(): JsonObject {
    return this.#document.resolve(this.written.responses) ?? {};
  }

  #writtenParameters(): (JsonObject | undefined)[] {
    return [this.#pathItem.parameters ?? [], this.written.parameters ?? []]
      .flat()
      .map((parameter) => this.#document.resolve(parameter));
  }
}

function contentOf(holder: JsonObject | undefined): [mediaType: string, schema: Json | undefined][] {
  const content = isJsonObject(holder?.content) ? Object.entries(holder.content) : [];
  return content.map(([type, media]) => [bareType(type), isJsonObject(media) ? media.schema : undefined]);
}

function bareType(mediaType: string): string {
  return mediaType
    .replace(/;[^,]*/, '')
    .trim()
    .toLowerCase();
}

function textOrNothing(value: Json | undefined): string | undefined {
  return typeof value === 'string' ? value : undefined;
}
