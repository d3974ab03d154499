export interface NewSignal {
  /** Digests: of the key that an `await` names, and of what tells this signal from others with that key. */
  key: string;
  id: string;
  /** JSON text, which the store does not read. */
  value: string;
  /** It is erased with this tenant. */
  tenant?: string;
  /** Its sender knows which write it answers, so it may go to a step that waits in place of one that gave up. */
  byPerson: boolean;
}

/** One `await` step of one run. */
export interface Waiter {
  /** The same each time that the run comes to this step with this key. */
  id: string;
  run: string;
  /** A late signal is still given to a waiter of the same run and round. */
  round: number;
  /** It follows a write that is undone if the run fails. */
  followsUndoable: boolean;
  key: string;
  /** The key as the workflow wrote it, for people. */
  label: string;
  /** For a run that would not outlive its instance: when it is sure to have stopped waiting. */
  until?: number;
}

export type SendResult =
  | { outcome: 'kept' | 'duplicate' }
  /** `late`: the run had stopped waiting, so it now needs a person. */
  | { outcome: 'delivered' | 'late'; run: string };

/** Signals, and the steps that wait for them. Each signal goes to exactly one waiter, the oldest first. */
export interface SignalStore {
  send(signal: NewSignal): Promise<SendResult>;
  /** Gives the waiter's signal, the same however often it asks. With none, it is in line for the next. */
  take(waiter: Waiter): Promise<string | undefined>;
  /** Leaves the line, unless a signal has come after all. With `mindsLateSignal`, one that comes afterwards is late. */
  giveUp(waiter: Waiter, mindsLateSignal: boolean): Promise<string | undefined>;
  /** For a waiter that its run never reached. It counts as one that has had its signal, and may hear more. */
  forgo(waiter: Waiter): Promise<void>;
  /** The keys that a run waits for, and those whose signals came too late. */
  ofRun(run: string): Promise<{ waiting: string[]; late: string[] }>;
  /** A person has seen the run's late signals. */
  dismiss(run: string): Promise<void>;
  /** `listener` hears that a waiter has a signal. With no id, any may have. */
  onDelivered(listener: (waiter: string | undefined) => void): void;
  /** Forgets what is older than `keepFor` milliseconds, and erases the values that no run can need again. */
  expire(keepFor: number): Promise<void>;
}
