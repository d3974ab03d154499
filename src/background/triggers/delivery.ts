import type { Cancellation } from '../../base/cancellation.ts';
import type { IncomingMessage } from '../../brokers/broker.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { RunFootprint } from '../../runs/footprint.ts';
import type { RunInput } from '../../runs/run-input.ts';
import type { MessageFailure } from './message-outcome.ts';

/**
 * One delivery of a message for a workflow that can write or wait. What has been found out about it is kept here, so that it
 * can go on from there if the store goes away for a while.
 */
export interface Delivery {
  readonly message: IncomingMessage;
  readonly digest: string;
  readonly workflow: Workflow;
  readonly footprint: RunFootprint;
  /** With all the message's headers. */
  readonly input: RunInput;
  /** The workflow's own idempotency key. */
  readonly key: string | undefined;
  /** Strikes when the bridge stops, or the broker takes the message back. */
  readonly waiting: Cancellation;
  /** Waits before another attempt, or says that there is to be none. */
  mayTryAgain(failure: MessageFailure, attempts: number): Promise<boolean>;
  runId?: string;
  /** For a message with no id: a `performance.now()` from before it came to hold its run. */
  heldSince?: number;
  /** For a dead letter that was moved back: the attempt of its run that had failed. It is owed those that follow. */
  afterAttempt?: number;
  /** Resolves once the attempt that this delivery started is out of this instance's hands. */
  started?: Promise<void>;
}
