import type { BackoffPolicy } from '../base/backoff.ts';

/** Milliseconds allowed for connecting, for a request that has no other time limit, and for closing. */
export const patience = { connect: 10_000, request: 30_000, close: 3000 } as const;

/** How long to wait before trying a broker, or a message, again. */
export const brokerBackoff: BackoffPolicy = { first: 100, longest: 5000, jitter: -0.25 };
