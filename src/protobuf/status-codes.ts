/**
 * gRPC's error codes in the order of their numbers, from 1, each with the HTTP status that it counts as. That status
 * decides about retries, the breaker and whether a write is uncertain. CANCELLED is usually given 499, which would
 * say that nothing was written.
 */
export const STATUS_BY_CODE = {
  CANCELLED: 502,
  UNKNOWN: 500,
  INVALID_ARGUMENT: 400,
  DEADLINE_EXCEEDED: 504,
  NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
  PERMISSION_DENIED: 403,
  RESOURCE_EXHAUSTED: 429,
  FAILED_PRECONDITION: 400,
  ABORTED: 409,
  OUT_OF_RANGE: 400,
  UNIMPLEMENTED: 501,
  INTERNAL: 500,
  UNAVAILABLE: 503,
  DATA_LOSS: 500,
  UNAUTHENTICATED: 401,
} as const;

export type ErrorCode = keyof typeof STATUS_BY_CODE;

export const errorCodes = Object.keys(STATUS_BY_CODE) as ErrorCode[];
