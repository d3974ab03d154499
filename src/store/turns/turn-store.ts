/**
 * Lines of runs, each under a key. The first in a line has the turn until it ends, or if it is interrupted, until a
 * person has dealt with it.
 */
export interface TurnStore {
  /** Puts a stored run in line, unless it is there already, and says whether it has the turn. */
  join(key: string, run: string): Promise<boolean>;
  /** Puts a run in line on its behalf. If its turn comes of that, it is told, since it may already be waiting. */
  reserve(key: string, run: string): Promise<void>;
  /** Takes a run out of a line whose turn it has not begun to use. */
  leave(key: string, run: string): Promise<void>;
  /** For a run that had ended and goes on: puts it back in line for the turns that it had. True once it has them all. */
  regain(run: string): Promise<boolean>;
  /** Passes on the turns of a run that has ended. If nobody asks for that, the next beat does it. */
  passOn(run: string): Promise<void>;
  /** The run that has a turn which this one waits for. */
  ahead(run: string): Promise<string | undefined>;
  countWaiting(): Promise<number>;
  /** Hears that a run has been given a turn. With no run, some news may have been missed. */
  onGranted(listener: (run: string | undefined) => void): void;
  /** Forgets the turns of runs that can no longer go on. */
  expire(): Promise<void>;
}
