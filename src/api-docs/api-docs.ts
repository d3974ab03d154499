import { createHash } from 'node:crypto';
import { type Caller, may, permit } from '../access/caller.ts';
import type { JsonObject } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { shareThread } from '../engine/run/blocks.ts';
import type { Catalog } from '../registry/catalog.ts';
import { footprintOf } from '../runs/footprint.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { buildOpenApi } from './openapi.ts';
import { PAGE_STYLE } from './page-style.ts';

type DocsCatalog = Pick<Catalog, 'all' | 'find' | 'reviews'>;

export interface DocsPage {
  html: string;
  /** Allows the page's own style, and nothing else. */
  contentSecurityPolicy: string;
}

/** The OpenAPI 3.1 document. Write it with `stringifyJson`: a schema may hold exact numbers. */
export async function openApiDocument(caller: Caller, catalog: DocsCatalog): Promise<JsonObject> {
  const endpoints = await endpointsFor(caller, catalog);
  // The document's version changes when one of its workflows does, or what one of them replies.
  const versions = stringifyJson(endpoints.map(({ workflow, replies }) => [workflow.name, workflow.version, replies]));
  return buildOpenApi(endpoints, createHash('sha256').update(versions).digest('hex').slice(0, 12));
}

/** `origin` is the bridge's address as the reader reached it. */
export async function docsPage(caller: Caller, catalog: DocsCatalog, origin: string): Promise<DocsPage> {
  const { buildPage } = await import('./page.ts');
  const style = createHash('sha256').update(PAGE_STYLE).digest('base64');
  return {
    html: buildPage(await endpointsFor(caller, catalog), origin),
    contentSecurityPolicy: `default-src 'none'; style-src 'sha256-${style}'; base-uri 'none'; frame-ancestors 'none'`,
  };
}

/**
 * Those who may read definitions see every workflow that is not internal, and a caller sees those that it may run.
 * An end user can be anybody, so sees only those listed for its issuer.
 */
async function endpointsFor(caller: Caller, catalog: DocsCatalog): Promise<Endpoint[]> {
  const seesAll = may(caller, 'view');
  if (!seesAll) permit(caller, 'execute');
  const seesAnonymous = !caller.isEndUser;
  const workflows = (await catalog.all())
    .filter(({ plan }) => plan.access !== 'internal')
    .filter(
      ({ name, plan }) =>
        seesAll || (seesAnonymous && plan.access === 'anonymous') || (caller.mayExecute?.(name) ?? true),
    )
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const endpoints: Endpoint[] = [];
  for (const workflow of workflows) {
    const { writes, awaits } = await footprintOf(workflow, catalog);
    const replies = catalog.reviews.of(workflow.name)?.contract;
    endpoints.push(endpointOf(workflow, { replies, writes: writes > 0, awaits }));
    await shareThread();
  }
  return endpoints;
}
