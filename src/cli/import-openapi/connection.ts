import { definedFields } from '../../base/defined-fields.ts';
import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../../data/json.ts';
import type { OpenApiDocument } from '../../openapi/document.ts';
import type { Operation } from '../../openapi/operation.ts';

const PLAIN_URL = /^https?:\/\/[^\s#?{}@$]+$/i;

/** The server that the document gives for an operation, if that is a whole URL. */
export function serverOf({ servers }: Pick<Operation, 'servers'>): string | undefined {
  return servers.find((url) => PLAIN_URL.test(url))?.replace(/\/+$/, '');
}

/** A connection for the operation. Whatever the document cannot say comes from variables that are named after it. */
export function connectionFor(name: string, file: string, document: OpenApiDocument, operation: Operation): JsonObject {
  const variable = (part: string, fallback = ''): string =>
    `\${env.${`${name}_${part}`.replace(/\W+/g, '_').toUpperCase()}${fallback}}`;
  const path = operation.servers.find((url) => /^\/[\w./~-]*$/.test(url))?.replace(/\/+$/, '') ?? '';
  let auth: JsonObject | undefined;
  const headers: JsonObject = {};
  for (const [key, scopes] of Object.entries(requirementOf(document, operation) ?? {})) {
    const schemes = document.resolve(document.resolve(document.root.components)?.securitySchemes) ?? {};
    const scheme = document.resolve(getOwn(schemes, key)) ?? {};
    const found = authFor(scheme, scopes, variable);
    if (found && !auth) auth = found;
    else if (scheme.in === 'header') headers[scalarText(scheme.name) ?? key] = variable(key);
    else if (scheme.in === 'cookie') headers.Cookie = `${asText(scheme.name)}=${variable(key)}`;
  }
  return definedFields({
    baseUrl: serverOf(operation) ?? variable('URL') + path,
    openapi: asText(file),
    auth,
    headers: Object.keys(headers).length > 0 ? headers : undefined,
  });
}

/** The first way to sign in. Other operations will share the connection, so an open one takes the document's. */
function requirementOf({ root }: OpenApiDocument, { written }: Operation): JsonObject | undefined {
  const ways = [written.security ?? [], root.security ?? []].flat().filter(isJsonObject);
  return ways.find((way) => Object.keys(way).length > 0);
}

function authFor(
  scheme: JsonObject,
  scopes: Json,
  variable: (part: string, fallback?: string) => string,
): JsonObject | undefined {
  const kind = scheme.type === 'http' ? scalarText(scheme.scheme)?.toLowerCase() : scheme.type;
  // Many APIs take a key as the user name, with an empty password.
  if (kind === 'basic') return { type: 'basic', username: variable('USERNAME'), password: variable('PASSWORD', ':-') };
  if (kind === 'apiKey' && (scheme.in === 'header' || scheme.in === 'query'))
    return { type: 'apiKey', [scheme.in]: asText(scheme.name), value: variable('KEY') };
  const flow = isJsonObject(scheme.flows) ? scheme.flows.clientCredentials : undefined;
  if (isJsonObject(flow)) {
    return definedFields({
      type: 'oauth2',
      tokenUrl: PLAIN_URL.test(scalarText(flow.tokenUrl) ?? '') ? flow.tokenUrl : variable('TOKEN_URL'),
      clientId: variable('CLIENT_ID'),
      clientSecret: variable('CLIENT_SECRET'),
      scope: Array.isArray(scopes) && scopes.length > 0 ? scopes.map(asText) : undefined,
    });
  }
  const takesToken = kind === 'bearer' || kind === 'oauth2' || kind === 'openIdConnect';
  return takesToken ? { type: 'bearer', token: variable('TOKEN') } : undefined;
}

/** A document is someone else's text, and must not read this machine's variables or files through the configuration. */
function asText(given: Json | undefined): string {
  return (scalarText(given) ?? '').replaceAll('${', () => '$${');
}
