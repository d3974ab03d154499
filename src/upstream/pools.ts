import type { Dialer, Way } from './dialer.ts';
import { Line, type LineOwner } from './http1/line.ts';
import type { WireResponse } from './http1/wire-response.ts';
import { WireError } from './wire-error.ts';

/** Just under the 5 seconds after which many servers close an idle socket. */
const DEFAULT_IDLE_TIME = 4000;
const LONGEST_IDLE_TIME = 60_000;
/** We stop using a socket this long before its server says that it will close it. */
const IDLE_MARGIN = 2000;
const SWEEP_EVERY = 500;

/** The sockets to one origin, as many as there are calls. */
export class Pool implements LineOwner {
  readonly way: Way;
  readonly #lines = new Set<Line>();
  /** The last one used is used next, so that those left over from a burst time out. */
  readonly #idle: Line[] = [];
  readonly #onEmpty: () => void;
  #sweep: NodeJS.Timeout | undefined;

  constructor(way: Way, onEmpty: () => void) {
    this.way = way;
    this.#onEmpty = onEmpty;
  }

  take(): Line {
    const line = this.#idle.pop();
    if (line && line.idleUntil > performance.now()) return line;
    const opened = this.open();
    line?.close();
    return opened;
  }

  open(): Line {
    const line = new Line(this.way, this);
    this.#lines.add(line);
    return line;
  }

  onIdle(line: Line, reply: WireResponse): void {
    line.idleUntil = performance.now() + idleTimeAfter(reply);
    this.#idle.push(line);
    this.#sweepLater();
  }

  onClosed(line: Line): void {
    const position = this.#idle.indexOf(line);
    if (position !== -1) this.#idle.splice(position, 1);
    this.#lines.delete(line);
    // A call whose socket was closed may open another at once, so the pool must still be known until then.
    if (this.#lines.size === 0) queueMicrotask(() => this.#lines.size === 0 && this.#onEmpty());
  }

  close(): void {
    for (const line of [...this.#lines]) line.fail(new WireError('ABANDONED'));
  }

  /** One timer for the pool costs far less than one for each reply. */
  #sweepLater(): void {
    this.#sweep ??= setTimeout(() => {
      this.#sweep = undefined;
      const now = performance.now();
      for (const line of this.#idle.filter(({ idleUntil }) => idleUntil <= now)) line.close();
      if (this.#idle.length > 0) this.#sweepLater();
    }, SWEEP_EVERY).unref();
  }
}

function idleTimeAfter(reply: WireResponse): number {
  const seconds = reply.first('keep-alive')?.match(/timeout=(\d+)/i)?.[1];
  return seconds === undefined ? DEFAULT_IDLE_TIME : Math.min(Number(seconds) * 1000 - IDLE_MARGIN, LONGEST_IDLE_TIME);
}

/** Pools by origin. Each goes with its last socket, so origins that come from data leave nothing behind. */
export class Pools {
  readonly #dialer: Dialer;
  readonly #pools = new Map<string, Pool>();

  constructor(dialer: Dialer) {
    this.#dialer = dialer;
  }

  get size(): number {
    return this.#pools.size;
  }

  /** A request's own `host` is also the name that TLS asks for, so it needs sockets of its own. */
  to(origin: string, host?: string): Pool {
    const key = host === undefined ? origin : `${origin} ${host}`;
    return this.#pools.get(key) ?? this.#add(key, this.#dialer.wayTo(origin, host));
  }

  close(): void {
    for (const pool of this.#pools.values()) pool.close();
  }

  #add(key: string, way: Way): Pool {
    const pool = new Pool(way, () => this.#pools.get(key) === pool && this.#pools.delete(key));
    this.#pools.set(key, pool);
    return pool;
  }
}
