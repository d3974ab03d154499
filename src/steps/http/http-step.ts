import type { Json } from '../../data/json.ts';
import { defineStep, type StepContext } from '../../engine/step-kind.ts';
import { checkHttpFields } from './checks.ts';
import { httpShape } from './contract/http-shape.ts';
import { settleTarget, unsendable } from './contract/named-operation.ts';
import { Fetcher } from './fetcher.ts';
import { httpFields, isRead, isRepeatable } from './fields.ts';
import { compilePagination } from './paginate.ts';
import { poll } from './poll.ts';
import { readInBatches } from './reply-batches.ts';
import type { HttpRequest } from './request.ts';
import type { HttpResponse } from './response.ts';

export const httpStep = defineStep({
  type: 'http',
  summary: 'Calls an HTTP API. The output is the response body.',
  fields: httpFields,
  shape: httpShape,
  compile(written, compiler) {
    const fields = settleTarget(written, compiler);
    if (!fields) return unsendable(written, compiler);
    checkHttpFields(fields, compiler);
    const { target, paginate, poll: polling } = fields;
    const select = fields.output?.select;
    const fetcher = new Fetcher(fields, compiler);

    const outputOf = (response: HttpResponse, step: StepContext): Json => {
      if (fetcher.passesOn(step)) step.reply = response.asReply();
      step.unparsed = response.unparsed;
      if (step.unparsed) return null;
      return select ? (select.evaluate(step.with({ response })) ?? null) : response.body;
    };
    const once = (request: HttpRequest, step: StepContext): Promise<Json> =>
      fetcher.fetch(request, step, (response) => outputOf(response, step));
    const polled =
      polling &&
      (async (request: HttpRequest, step: StepContext): Promise<Json> =>
        outputOf(await poll(polling, request, fetcher, step), step));
    const inBatches =
      fields.perBatch &&
      ((request: HttpRequest, step: StepContext): Promise<Json> => readInBatches(request, fields, fetcher, step));
    const perform = paginate ? compilePagination(paginate, fields, fetcher, compiler) : (inBatches ?? polled ?? once);

    return {
      writes: !isRead(fields),
      upstream: target.connection ?? /^https?:\/\/[^/?{$]+(?=[/?]|$)/i.exec(String(target.url?.source))?.[0],
      writesOnce: !paginate,
      isRepeatable: isRepeatable(fields),
      responds: paginate ? 'inPages' : 'once',
      needsSpelling: fetcher.requests.needsSpelling,
      traced: { method: target.method, url: String(target.url?.source ?? ''), connection: target.connection },
      run(step) {
        const request = fetcher.requests.make(step);
        return request instanceof Promise ? request.then((made) => perform(made, step)) : perform(request, step);
      },
    };
  },
});
