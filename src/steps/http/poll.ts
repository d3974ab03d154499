import type { StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Fetcher } from './fetcher.ts';
import type { HttpFields } from './fields.ts';
import type { HttpRequest } from './request.ts';
import type { HttpResponse } from './response.ts';

/** Repeats `request` until its response meets `until`. The step's deadline is the only bound. */
export async function poll(
  { until, failWhen, every }: NonNullable<HttpFields['poll']>,
  request: HttpRequest,
  fetcher: Fetcher,
  step: StepContext,
): Promise<HttpResponse> {
  const { clock } = step.ports;
  const judge = (response: HttpResponse): { response: HttpResponse; isDone: boolean } => {
    const scope = step.with({ response });
    if (!failWhen?.holds(scope)) return { response, isDone: until.holds(scope) };
    const facts = { upstreamStatus: response.status, body: response.data, harmless: true };
    throw new Failure('poll_failed', 'The polled response meets poll.failWhen.', facts);
  };
  await step.resume();
  for (;;) {
    const { response, isDone } = await fetcher.fetch(request, step, judge);
    if (isDone) return response;
    step.hold(-response.size);
    // "Retry-After: 0" must not turn polling into a busy loop.
    await step.sleep(response.retryAfter(clock.now()) || every);
    step.checkpoint(() => null);
  }
}
