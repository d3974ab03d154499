import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { SchemaShapes } from '../shapes/from-schema.ts';
import { Operation } from './operation.ts';
import { serverUrls } from './servers.ts';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch'];
const LONGEST_CHAIN = 32;

/** An upstream's OpenAPI document. Real ones are large and often a little wrong, so each part is read when it is needed. */
export class OpenApiDocument {
  readonly root: JsonObject;
  /** For what the upstream answers, and for what it is sent. */
  readonly received: SchemaShapes;
  readonly sent: SchemaShapes;
  readonly #follow: (reference: string) => Json | undefined;
  #listing: { operations: Operation[]; unreadPaths: string[] } | undefined;

  constructor(root: JsonObject, follow: (reference: string) => Json | undefined) {
    this.root = root;
    this.#follow = follow;
    this.received = new SchemaShapes(follow, { listsAllFields: true });
    this.sent = new SchemaShapes(follow, { listsAllFields: true, isSent: true });
  }

  get title(): string | undefined {
    const { title } = this.resolve(this.root.info) ?? {};
    return typeof title === 'string' ? title : undefined;
  }

  get servers(): string[] {
    return serverUrls(this.root.servers);
  }

  get operations(): readonly Operation[] {
    return this.#list().operations;
  }

  /** Those whose operations are behind a reference that cannot be followed. */
  get unreadPaths(): readonly string[] {
    return this.#list().unreadPaths;
  }

  byId(id: string): Operation | undefined {
    return this.operations.find((operation) => operation.id === id);
  }

  /** The object itself, or the one that its `$ref` leads to. Undefined if there is none. */
  resolve(node: Json | undefined): JsonObject | undefined {
    let found = node;
    for (let hops = 0; isJsonObject(found) && hops < LONGEST_CHAIN; hops++) {
      if (typeof found.$ref !== 'string') return found;
      found = this.#follow(found.$ref);
    }
    return undefined;
  }

  #list(): { operations: Operation[]; unreadPaths: string[] } {
    if (this.#listing) return this.#listing;
    const paths = this.resolve(this.root.paths);
    const operations: Operation[] = [];
    const unreadPaths = paths ? [] : ['/{anything}'];
    for (const [path, written] of Object.entries(paths ?? {})) {
      if (path.startsWith('x-')) continue;
      const item = this.resolve(written);
      const methods = METHODS.filter((method) => item?.[method] !== undefined);
      if (!item || methods.some((method) => !this.resolve(item[method]))) unreadPaths.push(path);
      for (const method of methods) {
        const operation = this.resolve(item?.[method]);
        if (item && operation) operations.push(new Operation(this, method.toUpperCase(), path, operation, item));
      }
    }
    this.#listing = { operations, unreadPaths };
    return this.#listing;
  }
}
