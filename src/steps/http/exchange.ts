import type { Cancellation } from '../../base/cancellation.ts';
import { joinCookies } from '../../data/cookies.ts';
import { bufferOf, StreamedBytes, sizeOf } from '../../data/files/bytes.ts';
import { escapeRawBytes } from '../../engine/message/header-text.ts';
import type { HeaderFields, UpstreamRequest, UpstreamResponse } from '../../engine/ports/upstream.ts';
import { roundMilliseconds, tracedError } from '../../engine/run/recorder.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { Awaitable, StepContext } from '../../engine/step-kind.ts';
import type { InspectedExchange } from '../../engine/trace.ts';
import { Failure } from '../../failure/failure.ts';
import { RedirectCookies } from './redirect-cookies.ts';
import type { HttpRequest, RequestMaker } from './request.ts';

/** A response, and the request that it finally answered. */
export interface Arrival {
  readonly request: HttpRequest;
  readonly response: UpstreamResponse;
  /** It comes from a journal, and was taken for a file the first time. */
  readonly isFile?: boolean;
}

/** The redirects that have led to a request. */
interface Chain {
  readonly hops: number;
  readonly cookies: RedirectCookies;
}

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const INSPECTED_EXCHANGES = 20;
const INSPECTED_BYTES = 2 ** 20;

/** Sends one request, and gives `use` what arrives. With a `maker`, its redirects are followed. */
export function exchange<T>(
  request: HttpRequest,
  maker: RequestMaker | undefined,
  step: StepContext,
  cancellation: Cancellation,
  use: (arrival: Arrival) => Awaitable<T>,
  chain?: Chain,
): Promise<T> {
  return send(chain ? withCookies(request, chain.cookies) : request, step, cancellation).then((response) => {
    if (!maker || !REDIRECTS.has(response.status)) {
      chain?.cookies.addTo(response.headers);
      return use({ request, response });
    }
    const { hops, cookies } = chain ?? { hops: 0, cookies: new RedirectCookies() };
    cookies.note(request, response.headers, step.ports.clock.now());
    return redirect(request, response, maker, step, cancellation, { hops: hops + 1, cookies }).then(use);
  });
}

function withCookies(request: HttpRequest, cookies: RedirectCookies): HttpRequest {
  const set = cookies.for(request);
  if (set === undefined) return request;
  const own = request.headers.cookie?.toString();
  return { ...request, headers: { ...request.headers, cookie: joinCookies(set, own) }, addsCookies: own === undefined };
}

async function redirect(
  request: HttpRequest,
  { status, headers: { location } }: UpstreamResponse,
  maker: RequestMaker,
  step: StepContext,
  cancellation: Cancellation,
  chain: Chain,
): Promise<Arrival> {
  // These two may come after the work was done; the others say that it was not.
  const mayHaveWritten = !request.isRead && (status === 302 || status === 303);
  const refuse = (detail: string): Failure =>
    new Failure('link_refused', detail, { upstreamStatus: status, harmless: !mayHaveWritten });
  if (typeof location !== 'string') throw refuse(`The upstream answered ${status} with no single Location.`);
  if (chain.hops > MAX_REDIRECTS) throw refuse(`The upstream redirected more than ${MAX_REDIRECTS} times.`);
  if (!request.isRead && status < 303) {
    // A GET there would report success for a write that was dropped; the same request again could write twice.
    throw refuse(
      `The upstream answered a write with ${status}, which is not followed. Correct the url, or set target.redirects to manual.`,
    );
  }
  let next: HttpRequest;
  try {
    next = maker.toLink(request, escapeRawBytes(location), status !== 303);
  } catch (thrown) {
    throw Failure.from(thrown).with({ upstreamStatus: status, harmless: !mayHaveWritten });
  }
  const followed = exchange(next, maker, step, cancellation, (arrival) => arrival, chain);
  if (!mayHaveWritten) return followed;
  const arrival = await followed.catch((thrown) => {
    throw Failure.from(thrown).with({ harmless: false });
  });
  if (arrival.response.status < 400) return arrival;
  throw refuse(`The upstream answered a write with 303, and the link to its result with ${arrival.response.status}.`);
}

function send(request: HttpRequest, step: StepContext, cancellation: Cancellation): Promise<UpstreamResponse> {
  const { traceHeaders } = step.run;
  const memory = memoryOf(step);
  memory.discard();
  if (request.body instanceof StreamedBytes) request.body.checkPresent();
  // A copy, since the request itself may stay in a cache, and must not keep the run alive. It is written out
  // because V8 gives each spread with a further field a hidden class of its own, which slows all that reads it.
  const outgoing = {
    connection: request.connection,
    origin: request.origin,
    path: request.path,
    method: request.method,
    headers: traceHeaders ? { ...traceHeaders, ...request.headers } : request.headers,
    spellings: request.spellings,
    addsCookies: request.addsCookies,
    body: request.body,
    isRead: request.isRead,
    whileQueued: request.whileQueued,
    gate: request.gate,
    needsNewSocket: request.needsNewSocket,
    acceptStatus: request.acceptStatus,
    rpc: request.rpc,
    memory,
    large: request.large,
  } satisfies Record<Exclude<keyof UpstreamRequest, 'onSend'>, unknown>;
  const exchanges = step.trace.inspection?.exchanges;
  if (exchanges && exchanges.length < INSPECTED_EXCHANGES)
    return sendInspected(outgoing, exchanges, step, cancellation);
  return step.ports.upstream.send(outgoing, cancellation);
}

async function sendInspected(
  request: UpstreamRequest,
  exchanges: InspectedExchange[],
  step: StepContext,
  cancellation: Cancellation,
): Promise<UpstreamResponse> {
  const { method, origin, path, connection, headers, body } = request;
  const record: InspectedExchange = {
    startMs: roundMilliseconds(step.run.elapsed()),
    durationMs: 0,
    request: {
      method,
      url: origin + path,
      connection,
      headers,
      body: typeof body === 'object' ? bufferOf(body, INSPECTED_BYTES).toString() : body,
    },
  };
  exchanges.push(record);
  const onSend = (sentPath: string, sentHeaders: HeaderFields): void => {
    record.request = { ...record.request, url: origin + sentPath, headers: sentHeaders };
  };
  try {
    const response = await step.ports.upstream.send({ ...request, onSend }, cancellation);
    record.response = {
      status: response.status,
      headers: response.headers,
      body: bufferOf(response.file ?? response.body, INSPECTED_BYTES).toString(),
    };
    if (sizeOf(response.file ?? response.body) > INSPECTED_BYTES) record.response.truncated = true;
    return response;
  } catch (thrown) {
    record.error = tracedError(Failure.from(thrown));
    throw thrown;
  } finally {
    record.durationMs = roundMilliseconds(step.run.elapsed() - record.startMs);
  }
}
