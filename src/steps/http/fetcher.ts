import type { Cancellation } from '../../base/cancellation.ts';
import type { JsonObject } from '../../data/json.ts';
import { formatOf } from '../../data/media-type.ts';
import type { Awaitable, StepCompiler, StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { type Arrival, exchange } from './exchange.ts';
import type { HttpFields } from './fields.ts';
import { ReadCache } from './read-cache.ts';
import { type HttpRequest, RequestMaker } from './request.ts';
import { type Follower, HttpResponse } from './response.ts';
import { type Doubt, leavesDoubt, RetryPolicy } from './retry.ts';

const asIs = (response: HttpResponse): HttpResponse => response;

/** Turns one request into a response that the step accepts: through its cache, retries, statuses and `expect`. */
export class Fetcher implements Follower {
  readonly requests: RequestMaker;
  readonly #fields: HttpFields;
  readonly #redirects: RequestMaker | undefined;
  readonly #retry: RetryPolicy | undefined;
  readonly #cache: ReadCache | undefined;
  /** Its output is the body as it came. */
  readonly #isPlain: boolean;
  readonly #isPlainReply: boolean;
  readonly #conditionsReadBody: boolean;

  constructor(fields: HttpFields, compiler: StepCompiler) {
    const { target, retry, cache, expect, paginate, poll, output = {} } = fields;
    this.#fields = fields;
    this.requests = new RequestMaker(fields, compiler);
    this.#redirects = target.redirects === 'follow' ? this.requests : undefined;
    this.#retry = retry && new RetryPolicy(retry, fields, compiler);
    this.#cache = cache && new ReadCache(cache, fields);
    this.#isPlain = !paginate && !poll && Object.keys(output).every((key) => key === 'saveas');
    this.#isPlainReply = this.#isPlain && compiler.makesReply;
    const reads = [expect, Array.isArray(retry?.on) ? undefined : retry?.on, retry?.delay].flatMap(
      (field) => field?.reads ?? [],
    );
    this.#conditionsReadBody = reads.some(({ root, keys }) => root === 'response' && (keys[0] ?? 'body') === 'body');
  }

  /** Whether the upstream's bytes go to the caller as they are. */
  passesOn(step: StepContext): boolean {
    return this.#isPlainReply && step.answersCaller && isRunning(step);
  }

  /**
   * Gives `use` the accepted response. For a write that happens within the write, so that a success which then
   * cannot be read counts as uncertain.
   */
  fetch<T>(request: HttpRequest, step: StepContext, use: (response: HttpResponse) => T): Promise<T> {
    if (!request.isRead) {
      return step.write((cancellation, whileQueued) =>
        this.#write({ ...request, whileQueued }, step, cancellation, use),
      );
    }
    return Promise.resolve(step.observe(() => this.#read(request, step, use)));
  }

  async follow(current: HttpRequest, link: JsonObject, step: StepContext): Promise<HttpResponse> {
    return this.fetch(await this.requests.forScript(current, link, step), step, asIs);
  }

  #read<T>(request: HttpRequest, step: StepContext, use: (response: HttpResponse) => T): Promise<T> {
    if (this.#cache) {
      return this.#cache.read(request, step, {
        load: async (cancellation) => (await this.#load(request, step, cancellation)).arrival,
        accept: async (arrival) => use(this.#accept(await this.#decode(arrival, step), step)),
      });
    }
    const finish = (response: HttpResponse): T => use(this.#accept(response, step));
    if (this.#retry) return this.#load(request, step, step.cancellation).then(finish);
    return this.#attempt(request, step, step.cancellation, finish);
  }

  async #write<T>(
    request: HttpRequest,
    step: StepContext,
    cancellation: Cancellation,
    use: (response: HttpResponse) => T,
  ): Promise<T> {
    const doubt: Doubt = { exists: false };
    try {
      return use(this.#accept(await this.#load(request, step, cancellation, doubt), step));
    } catch (thrown) {
      throw doubt.exists ? Failure.from(thrown).with({ harmless: false }) : thrown;
    }
  }

  #load(request: HttpRequest, step: StepContext, cancellation: Cancellation, doubt?: Doubt): Promise<HttpResponse> {
    if (!this.#retry) return this.#attempt(request, step, cancellation, asIs);
    // An attempt that could remove the doubt is made even if a sibling has failed.
    const attempt = (limited: Cancellation): Promise<HttpResponse> =>
      this.#attempt(doubt?.exists ? { ...request, whileQueued: undefined } : request, step, limited, asIs);
    return this.#retry.run(attempt, step, cancellation, doubt);
  }

  /** Takes `use` rather than being chained, which spares a plain read two promises. */
  #attempt<T>(
    request: HttpRequest,
    step: StepContext,
    cancellation: Cancellation,
    use: (response: HttpResponse) => T,
  ): Promise<T> {
    if (isRunning(step)) step.trace.attempts = (step.trace.attempts ?? 0) + 1;
    return exchange(request, this.#redirects, step, cancellation, (arrival) => {
      const response = this.#decode(arrival, step);
      return response instanceof Promise ? response.then(use) : use(response);
    });
  }

  #decode(arrival: Arrival, step: StepContext): Awaitable<HttpResponse> {
    const response = new HttpResponse(arrival, this);
    if (isRunning(step)) step.trace.status = response.status;
    // Cut-off JSON can be passed on, but must not be passed on again and again from the cache.
    const mustParse =
      this.#conditionsReadBody ||
      response.status >= 400 ||
      (this.#cache && formatOf(response.header('content-type')) === 'json');
    const staysUnread =
      !mustParse &&
      (this.#isPlainReply
        ? step.answersCaller
        : this.#isPlain && step.isOnlyPassedOn && response.leaveUnparsed(step.limits.nesting));
    return staysUnread ? response : response.decode(this.#fields.output, step);
  }

  #accept(response: HttpResponse, step: StepContext): HttpResponse {
    const { acceptStatus, expect } = this.#fields;
    const { status } = response;
    if (isRunning(step)) step.response = response;
    if (status >= 400 && !acceptStatus?.includes(status)) {
      const reply = this.passesOn(step) ? response.asReply() : undefined;
      const facts = { upstreamStatus: status, body: response.body, reply, harmless: !leavesDoubt(response) };
      throw new Failure('upstream_status', `The upstream answered with status ${status}.`, facts);
    }
    if (expect && !expect.holds(step.with({ response }))) {
      const facts = { upstreamStatus: status, body: response.body, harmless: !leavesDoubt(response) };
      throw new Failure('expectation_failed', 'The response does not meet the step\'s "expect".', facts);
    }
    if (isRunning(step)) step.hold(response.size);
    return response;
  }
}

/** A cache refresh goes on after its step has ended, and must then leave that step's results alone. */
function isRunning({ trace }: StepContext): boolean {
  return trace.state === 'running';
}
