import { describeType, type Json } from '../../data/json.ts';
import { CostSeries } from '../../data/memory-cost.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepCompiler, StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope } from '../../values/value.ts';
import { type BatchCounts, Batches } from '../batches.ts';
import { aWholeNumber, optionalValue } from '../field-values.ts';
import type { Fetcher } from './fetcher.ts';
import type { HttpFields } from './fields.ts';
import { compilePageTurner, type Paging } from './page-turners.ts';
import { RepeatedPages } from './repeated-pages.ts';
import type { HttpRequest } from './request.ts';
import type { HttpResponse } from './response.ts';

type Checkpoint = { position: Json; counts: BatchCounts; recent: string[]; lastPage: string | null };

/** How many earlier pages a recovered read still knows, to notice a circle. */
const RECENT_PAGES = 3;

/** Reads every page. Whatever would leave the result short is an error. */
export function compilePagination(
  paging: Paging,
  fields: HttpFields,
  fetcher: Fetcher,
  compiler: StepCompiler,
): (request: HttpRequest, step: StepContext) => Promise<Json> {
  const turnerFor = compilePageTurner(paging, fetcher.requests, compiler);
  const limitOf = optionalValue(paging.limit, aWholeNumber, ['paginate', 'limit'], compiler);
  if (paging.emptyBatches && !fields.perBatch) {
    const message = '"emptyBatches" needs "perBatch".';
    compiler.report({ code: 'invalid_value', path: ['paginate', 'emptyBatches'], message });
  }

  return async (request, step) => {
    const limit = limitOf(step) ?? Number.POSITIVE_INFINITY;
    const turner = turnerFor(request, step);
    const batches = new Batches(step, fields.perBatch, paging.emptyBatches);
    memoryOf(step).series = new CostSeries();
    const resumed = (await step.resume()) as Checkpoint | undefined;
    const visited = new Set<string>(resumed?.recent);
    const repeats =
      paging.type === 'page' || paging.type === 'offset' ? new RepeatedPages(resumed?.lastPage) : undefined;
    if (resumed) batches.resumeAt(resumed.counts);
    let recent = resumed?.recent ?? [];
    for (let page = resumed ? turner.resumeAt(resumed.position) : turner.first; batches.items < limit; ) {
      const number = batches.counts.pages + 1;
      if (visited.has(page.mark))
        throw incomplete(`The upstream gave a ${paging.type} that it had given before, so paging would go in a circle`);
      if (number > paging.maxPages)
        throw incomplete(`There are more pages than paginate.maxPages (${paging.maxPages})`);
      visited.add(page.mark);
      recent = [...recent.slice(-RECENT_PAGES), page.mark];
      const { response, scope, items } = await fetcher.fetch(keyedFor(page.request, number), step, (arrived) =>
        readPage(arrived, paging, step),
      );
      if (repeats?.isRepeat(items, response.arrival.response.body))
        throw incomplete(
          `A page has the same items as the one before, so the upstream ignores "${paging.param}" or repeats its last page. End the read with paginate.while`,
        );
      const room = limit - batches.items;
      await batches.take(items.length > room ? items.slice(0, room) : items, response.size, { response });
      if (batches.items >= limit || paging.while?.holds(scope) === false) break;
      const next = turner.next(response, items.length, scope);
      if (!next && paging.while)
        throw incomplete('paginate.while says that there are more pages, but there is no "next"');
      if (!next) break;
      page = next;
      if (!batches.canCheckpoint) continue;
      step.checkpoint(
        (): Checkpoint => ({
          position: next.position,
          counts: batches.counts,
          recent,
          lastPage: repeats?.digest ?? null,
        }),
      );
    }
    return batches.output();
  };
}

function readPage(
  response: HttpResponse,
  paging: Paging,
  step: StepContext,
): { response: HttpResponse; scope: Scope; items: Json[] } {
  const scope = step.with({ response });
  const items = paging.items ? paging.items.evaluate(scope) : response.body;
  if (items === undefined || Array.isArray(items)) return { response, scope, items: items ?? [] };
  const subject = paging.items ? 'paginate.items gives' : 'There is no paginate.items, and the body is';
  throw incomplete(`${subject} ${describeType(items)}, not a list`);
}

/** Under one key, the upstream would answer every page with the first. */
function keyedFor(request: HttpRequest, pageNumber: number): HttpRequest {
  const key = request.headers['idempotency-key'];
  if (key === undefined || pageNumber === 1) return request;
  return { ...request, headers: { ...request.headers, 'idempotency-key': `${key}-${pageNumber}` } };
}

function incomplete(detail: string): Failure {
  return new Failure('incomplete_read', `${detail}.`);
}
