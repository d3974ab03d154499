import { Failure } from '../../failure/failure.ts';
import type { HttpResponse } from './response.ts';

/** An upstream that had made the write would answer a repeat under its key with the first success, not with these. */
const REFUSALS_OF_A_NEW_WRITE = [400, 402, 422];

/** Whether a write that ended this way may still have taken effect. */
export function leavesDoubt(outcome: HttpResponse | Failure): boolean {
  if (outcome instanceof Failure) return !outcome.facts.harmless;
  // Proxies send a bare 503 after the request was delivered. From 520 up, a CDN says that it lost the origin's answer.
  if (outcome.status === 503) return outcome.header('retry-after') === undefined;
  return [500, 502, 504].includes(outcome.status) || outcome.status >= 520;
}

/** Carries doubt about a write from one attempt to the next: a later refusal rarely shows that an earlier one failed. */
export class WriteDoubt {
  exists: boolean;
  /** The last answer said that an earlier request under this key is still being worked on. */
  isInProgress = false;
  readonly #hasKey: boolean;
  #keyMayBeKnown: boolean;

  /** A key that the author wrote may have been sent by any other run. */
  constructor(key: 'none' | 'derived' | 'written', mayHaveArrived: boolean) {
    this.exists = mayHaveArrived;
    this.#hasKey = key !== 'none';
    this.#keyMayBeKnown = mayHaveArrived || key === 'written';
  }

  /** Takes in how one attempt ended. */
  note(outcome: HttpResponse | Failure): void {
    const status = outcome instanceof Failure ? 0 : outcome.status;
    this.isInProgress = status === 409 && this.#hasKey && this.#keyMayBeKnown;
    this.#keyMayBeKnown = true;
    if (this.isInProgress || leavesDoubt(outcome)) this.exists = true;
    else if (this.#hasKey && REFUSALS_OF_A_NEW_WRITE.includes(status)) this.exists = false;
  }
}
