import type { ServerInterceptingCallInterface } from '@grpc/grpc-js';

const LONG_AGO_MS = 60_000;

/**
 * A new call's deadline as a time, or infinity. grpc-js keeps a timeout in 32 bits, so one of 25 days or more can
 * come out as long past. It is then dropped, along with the timer that would end the call at once.
 */
export function takeDeadline(call: ServerInterceptingCallInterface): number {
  const deadline = Number(call.getDeadline());
  if (deadline >= Date.now() - LONG_AGO_MS) return deadline;
  // This field is private to grpc-js, so package.json pins its version.
  clearTimeout((call as unknown as { deadlineTimer: NodeJS.Timeout }).deadlineTimer);
  return Number.POSITIVE_INFINITY;
}
