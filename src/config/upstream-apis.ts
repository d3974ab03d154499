import { resolve } from 'node:path';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import type { UpstreamApi } from '../engine/step-kind.ts';
import type { OpenApiDocument } from '../openapi/document.ts';
import { readOpenApi } from '../openapi/read-document.ts';

/**
 * Reads the OpenAPI documents of the connections that have one. `connections` may be as written, with variables that
 * could not be filled. Throws a StartError if a document cannot be read.
 */
export function readUpstreamApis(connections: readonly [string, Json][], folder: string): Map<string, UpstreamApi> {
  const documents = new Map<string, OpenApiDocument>();
  const apis = new Map<string, UpstreamApi>();
  for (const [name, settings] of connections) {
    if (!isJsonObject(settings) || !isFilled(settings.openapi)) continue;
    const path = resolve(folder, settings.openapi);
    const document = documents.get(path) ?? readOpenApi(path);
    documents.set(path, document);
    apis.set(name, { document, ...describe(settings) });
  }
  return apis;
}

function describe({ baseUrl, auth, headers, forwardHeaders, perTenant }: JsonObject): Omit<UpstreamApi, 'document'> {
  const { header, query, type } = isJsonObject(auth) ? auth : ({} as JsonObject);
  const credential = type === 'apiKey' ? header : type && 'authorization';
  const computed = [credential, forwardHeaders].flat().filter((name) => typeof name === 'string');
  const fixed = Object.entries(isJsonObject(headers) ? headers : {});
  return {
    baseUrl: isFilled(baseUrl) && !baseUrl.startsWith('{') ? baseUrl : undefined,
    givenHeaders: new Map([
      ...fixed.map(
        ([name, value]) => [name.toLowerCase(), /^accept$/i.test(name) && isFilled(value) ? value : null] as const,
      ),
      ...computed.map((name) => [name.toLowerCase(), null] as const),
    ]),
    givenQuery: typeof query === 'string' ? [query] : [],
    isPerTenant: perTenant === true,
  };
}

function isFilled(setting: Json | undefined): setting is string {
  return typeof setting === 'string' && !setting.includes('${');
}
