import type { Cancellation } from '../../base/cancellation.ts';
import type { JsonObject } from '../../data/json.ts';
import { formatOf } from '../../data/media-type.ts';
import type { Recordable } from '../../engine/journal/recordable.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { Awaitable, StepCompiler, StepContext, WriteSender } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { type Arrival, exchange } from './exchange.ts';
import { conditionsReadBody, type HttpFields, onlyOutputsBody, wantsFile } from './fields.ts';
import { keyKindOf } from './idempotency-key.ts';
import { resolveLink } from './links.ts';
import { ReadCache } from './read-cache.ts';
import { recordedResponse } from './recorded-response.ts';
import { type HttpRequest, RequestMaker } from './request.ts';
import { type Follower, HttpResponse } from './response.ts';
import { RetryPolicy } from './retry.ts';
import { leavesDoubt, WriteDoubt } from './write-doubt.ts';

interface WriteInProgress {
  readonly doubt: WriteDoubt;
  readonly whileIdle: Cancellation;
  readonly mayRepeat: boolean;
}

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
  readonly #onlyOutputsBody: boolean;
  readonly #wantsFile: boolean;

  constructor(fields: HttpFields, compiler: StepCompiler) {
    const { target, retry, cache, paginate, poll, output = {} } = fields;
    this.#fields = fields;
    this.#retry = retry && new RetryPolicy(retry, fields, compiler);
    this.requests = new RequestMaker(fields, this.#retry, compiler);
    this.#redirects = target.redirects === 'follow' ? this.requests : undefined;
    this.#cache = cache && new ReadCache(cache, fields);
    this.#isPlain = !paginate && !poll && !fields.perBatch && Object.keys(output).every((key) => key === 'saveas');
    const isPlainFile = output.format === 'file' && !output.select && !paginate && !poll;
    this.#isPlainReply = (this.#isPlain || isPlainFile) && compiler.makesReply;
    this.#onlyOutputsBody = onlyOutputsBody(fields);
    this.#wantsFile = wantsFile(fields);
    this.#conditionsReadBody = conditionsReadBody(fields);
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
    const how = step.run.isJournalled ? this.#recorded(request, step, use) : undefined;
    if (request.isRead) return Promise.resolve(step.observe(() => this.#read(request, step, use), how));
    const key = request.headers['idempotency-key']?.toString();
    const keyKind = key === undefined ? 'none' : keyKindOf(this.#fields);
    const mayRepeat = keyKind !== 'none' || request.method === 'PUT' || request.method === 'DELETE';
    const send: WriteSender<T> = (cancellation, whileQueued, { gate, mayHaveArrived, whileIdle }) => {
      const write = { doubt: new WriteDoubt(keyKind, mayHaveArrived), whileIdle, mayRepeat };
      return this.#write({ ...request, whileQueued, gate }, step, cancellation, write, use);
    };
    const repeat = mayRepeat ? 'always' : 'never';
    const ownKey = keyKind === 'written' ? key : undefined;
    return step.write(send, how && Object.assign(how, { repeat, key: ownKey, passesGate: true } as const));
  }

  async follow(current: HttpRequest, link: JsonObject, step: StepContext, from?: string): Promise<HttpResponse> {
    const start =
      from === undefined ? current : { ...current, ...resolveLink(from, undefined), first: current.first ?? current };
    return this.fetch(await this.requests.forScript(start, link, step), step, asIs);
  }

  #recorded<T>(request: HttpRequest, step: StepContext, use: (response: HttpResponse) => T): Recordable<T> {
    return recordedResponse(request, step, {
      request: () => this.requests.partsOf(request),
      accept: async (arrival) => use(this.#accept(await this.#decode(arrival, step), step)),
      follow: (...link) => this.follow(...link),
      redirects: this.#redirects,
      defersFile: this.#fields.perBatch !== undefined && !this.#conditionsReadBody,
    });
  }

  #read<T>(request: HttpRequest, step: StepContext, use: (response: HttpResponse) => T): Promise<T> {
    if (this.#cache) {
      return this.#cache.read(request, step, {
        load: async (cancellation) => (await this.#load(request, step, cancellation)).arrival,
        accept: async (arrival) => {
          memoryOf(step).discard();
          return use(this.#accept(await this.#decode(arrival, step), step));
        },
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
    write: WriteInProgress,
    use: (response: HttpResponse) => T,
  ): Promise<T> {
    const attempt = (limited: Cancellation): Promise<HttpResponse> => this.#attemptWrite(request, step, limited, write);
    try {
      const response = await (this.#retry
        ? this.#retry.run(attempt, step, cancellation, write)
        : attempt(cancellation));
      return use(this.#accept(response, step));
    } catch (thrown) {
      throw write.doubt.exists ? Failure.from(thrown).with({ harmless: false }) : thrown;
    }
  }

  async #attemptWrite(
    request: HttpRequest,
    step: StepContext,
    cancellation: Cancellation,
    write: WriteInProgress,
  ): Promise<HttpResponse> {
    const { doubt, mayRepeat } = write;
    try {
      // An attempt that could remove the doubt is made even if a sibling has failed.
      const outgoing = doubt.exists ? { ...request, whileQueued: undefined } : request;
      const response = await this.#attempt(outgoing, step, cancellation, asIs);
      doubt.note(response);
      return response;
    } catch (thrown) {
      const failure = Failure.from(thrown);
      doubt.note(failure);
      if (!failure.facts.staleSocket || !mayRepeat || request.needsNewSocket) throw thrown;
      return this.#attemptWrite({ ...request, needsNewSocket: true }, step, cancellation, write);
    }
  }

  #load(request: HttpRequest, step: StepContext, cancellation: Cancellation): Promise<HttpResponse> {
    const attempt = (limited: Cancellation): Promise<HttpResponse> => this.#attempt(request, step, limited, asIs);
    return this.#retry ? this.#retry.run(attempt, step, cancellation) : attempt(cancellation);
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
    // A journal copies the bytes for its next commit, or has loaded them with the run.
    const wait = memoryOf(step).cover(arrival.response.body.length * (step.run.isJournalled ? 2 : 1));
    return wait ? wait.then(() => this.#decodeNow(arrival, step)) : this.#decodeNow(arrival, step);
  }

  #decodeNow(arrival: Arrival, step: StepContext): Awaitable<HttpResponse> {
    const response = new HttpResponse(arrival, this);
    if (isRunning(step)) step.trace.status = response.status;
    // Cut-off JSON can be passed on, but must not be passed on again and again from the cache.
    const mustParse =
      this.#conditionsReadBody ||
      response.status >= 400 ||
      (this.#cache && formatOf(response.header('content-type')) === 'json');
    // What no step reads must not fail one. It is decoded only for `error.body`, or for whoever inspects the run.
    const isNeedless = step.isNeverRead && !mustParse && this.#onlyOutputsBody;
    if (isNeedless && !this.#fields.expect && !step.trace.inspection) return response;
    const staysUnread =
      !mustParse &&
      (this.#isPlainReply
        ? step.answersCaller
        : this.#isPlain && step.isOnlyPassedOn && response.leaveUnparsed(step.limits.nesting));
    if (staysUnread) return response;
    const isFile = response.status < 400 && (this.#wantsFile || arrival.isFile);
    return isFile ? response.takeAsFile() : response.decode(this.#fields.output, step, isNeedless);
  }

  #accept(response: HttpResponse, step: StepContext): HttpResponse {
    const { acceptStatus, expect, protocol } = this.#fields;
    const { status } = response;
    if (isRunning(step)) step.response = response;
    const refusal = status >= 400 ? protocol?.refusal(response) : undefined;
    if (refusal || (status >= 400 && !protocol && !acceptStatus?.includes(status))) {
      const reply = this.passesOn(step) ? response.asReply() : undefined;
      const facts = { upstreamStatus: status, body: response.body, reply, harmless: !leavesDoubt(response) };
      throw new Failure('upstream_status', refusal ?? `The upstream answered with status ${status}.`, facts);
    }
    if (expect && !expect.holds(step.with({ response }))) {
      const facts = { upstreamStatus: status, body: response.data, harmless: !leavesDoubt(response) };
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
