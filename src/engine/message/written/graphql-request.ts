import { type JsonObject, setOwn } from '../../../data/json.ts';
import type { Scope, Value } from '../../../values/value.ts';
import { skeletonOf, WrittenBody } from './written-body.ts';

/** An operation or a fragment, or a bare selection. JSON that is written out has a quote after its brace. */
const OPENING = /^(?:\s|#[^\r\n]*[\r\n])*(?:(?:query|mutation|subscription|fragment)\b[^{]*\{|\{\s*[A-Za-z_#])/;

/** A body such as `{query: 'query { user(name: "${name}") { id } }'}`, whose values must not change the query. */
export class GraphqlRequest {
  readonly query: WrittenBody;
  readonly #fields: ReadonlyMap<string, Value>;

  private constructor(query: Value, fields: ReadonlyMap<string, Value>) {
    this.query = new WrittenBody(query, 'application/graphql', false);
    this.#fields = fields;
  }

  /** Undefined unless the body's `query` is GraphQL with values in it. */
  static from({ fields }: Value): GraphqlRequest | undefined {
    const query = fields?.get('query');
    if (!fields || !query?.parts || query.parts.length < 2) return undefined;
    return OPENING.test(skeletonOf(query)) ? new GraphqlRequest(query, fields) : undefined;
  }

  write(scope: Scope): JsonObject {
    const body: JsonObject = {};
    for (const [key, field] of this.#fields) {
      const value = key === 'query' ? this.query.write(scope) : field.evaluate(scope);
      if (value !== undefined) setOwn(body, key, value);
    }
    return body;
  }
}
