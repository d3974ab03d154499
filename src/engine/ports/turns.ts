import type { Cancellation } from '../../base/cancellation.ts';

export interface TurnWait {
  runId: string;
  /** Stands for a workflow, its `oneAtATime` value and the run's tenant. */
  key: string;
  cancellation: Cancellation;
  /** Called each time that another run is found to have the turn. The run may be put away until the result is called. */
  onPending(): () => void;
}

export interface TurnTaking {
  /** Resolves once the run, which must be stored, has the turn. It keeps it to its end. */
  take(wait: TurnWait): Promise<void>;
}
