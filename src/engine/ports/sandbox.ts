import type { Cancellation } from '../../base/cancellation.ts';
import type { Json } from '../../data/json.ts';

export interface ScriptRound {
  code: string;
  /** What the script sees: `input`, `response`, `link` and `state`. */
  globals: Record<string, Json>;
  /** Receives each line of `console.log`, also when the round fails. Without it they are dropped. */
  log: ((line: string) => void) | undefined;
}

/** Each is undefined if the script left it unset. */
export interface ScriptResult {
  data: Json | undefined;
  nextLinks: Json | undefined;
  state: Json | undefined;
}

export interface Sandbox {
  /** Rejects with `script_error` (the line in its detail, the script's message in `privateDetail`) or `script_limit`. */
  run(round: ScriptRound, cancellation: Cancellation): Promise<ScriptResult>;
}
