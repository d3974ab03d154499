import { createHash } from 'node:crypto';
import { type Cancellation, untilCancelled } from '../../base/cancellation.ts';
import { Lifetime } from '../../base/lifetime.ts';
import { fingerprintOf, sizeOf } from '../../data/files/bytes.ts';
import type { Cache } from '../../engine/ports/cache.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Arrival } from './exchange.ts';
import type { HttpFields } from './fields.ts';
import type { HttpRequest } from './request.ts';

interface Stored {
  readonly arrival: Arrival;
  readonly at: number;
}

/** One call to the upstream that several runs wait for. */
interface Flight {
  readonly result: Promise<Arrival>;
  readonly lifetime: Lifetime;
  waiters: number;
}

export interface CachedRead<T> {
  load(cancellation: Cancellation): Promise<Arrival>;
  /** Reads a response for this run, and throws if the step does not accept it. */
  accept(arrival: Arrival): Promise<T>;
}

const REFRESH_TIMEOUT = 30_000;
const HEADER_ALLOWANCE = 1024;

/** The read-through cache of one step. */
export class ReadCache {
  readonly #settings: NonNullable<HttpFields['cache']>;
  readonly #rules: string;
  readonly #flights = new Map<string, Flight>();

  constructor(settings: NonNullable<HttpFields['cache']>, { target, acceptStatus }: HttpFields) {
    this.#settings = settings;
    this.#rules = JSON.stringify([target.redirects, target.allowOrigins, acceptStatus]);
  }

  async read<T>(request: HttpRequest, step: StepContext, read: CachedRead<T>): Promise<T> {
    const { cache, clock } = step.ports;
    const { ttl, staleFor = 0 } = this.#settings;
    // Two tenants can send the very same request, and their connections then add different credentials.
    const key = this.#keyOf(request) + (step.run.tenant?.id ?? '');
    const stored = cache.get(key) as Stored | undefined;
    const age = stored ? clock.now() - stored.at : Number.POSITIVE_INFINITY;
    if (!stored || age >= ttl + staleFor) return this.#fetch(key, step, read, step.cancellation);
    if (age >= ttl && !this.#flights.has(key)) this.#refresh(key, step, read);
    return read.accept(stored.arrival);
  }

  #keyOf({ connection, method, origin, path, headers, body }: HttpRequest): string {
    const head = JSON.stringify([this.#rules, connection, method, origin, path, Object.entries(headers).sort()]);
    return `http ${createHash('sha256')
      .update(head)
      .update(fingerprintOf(body ?? ''))
      .digest('base64')}`;
  }

  /** Outlives the run that set it off. If it fails, the old response stays until it is too stale. */
  #refresh<T>(key: string, step: StepContext, read: CachedRead<T>): void {
    const lifetime = new Lifetime().limit(
      REFRESH_TIMEOUT,
      step.ports.clock,
      () => new Failure('timeout', 'A cache refresh timed out.'),
    );
    const close = (): void => lifetime.close();
    this.#fetch(key, step, read, lifetime).then(close, close);
  }

  /** The call belongs to no one run: it goes on while anyone still waits for it. */
  async #fetch<T>(key: string, step: StepContext, read: CachedRead<T>, cancellation: Cancellation): Promise<T> {
    const joined = this.#flights.get(key);
    const flight = joined ?? this.#takeOff(key, read, cancellation);
    flight.waiters++;
    flight.lifetime.deadline = Math.max(flight.lifetime.deadline, cancellation.deadline);
    try {
      const arrival = await untilCancelled(flight.result, cancellation).catch((failure: Failure) => {
        // The run that began the call was refused memory, which this one may be given or may wait for.
        if (joined && (failure.code === 'overloaded' || failure.code === 'upstream_too_large'))
          return read.load(cancellation);
        throw failure;
      });
      const result = await read.accept(arrival);
      if (arrival.response.status < 500) store(step.ports.cache, key, { arrival, at: step.ports.clock.now() });
      return result;
    } finally {
      if (--flight.waiters === 0) {
        this.#flights.delete(key);
        if (cancellation.reason) flight.lifetime.abort(cancellation.reason);
      }
    }
  }

  #takeOff<T>(key: string, read: CachedRead<T>, { deadline }: Cancellation): Flight {
    const lifetime = new Lifetime();
    lifetime.deadline = deadline;
    const flight = { result: read.load(lifetime), lifetime, waiters: 0 };
    this.#flights.set(key, flight);
    return flight;
  }
}

function store(cache: Cache, key: string, stored: Stored): void {
  const { request, response } = stored.arrival;
  // A short body can be a view of a long buffer, and a path a slice of a long text.
  const arrival = { request: { ...request, path: structuredClone(request.path) }, response };
  cache.set(
    key,
    { ...stored, arrival },
    response.body.buffer.byteLength + request.path.length + sizeOf(request.body ?? '') + HEADER_ALLOWANCE,
  );
}
