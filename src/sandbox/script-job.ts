import type { ValuePath } from '../data/path-text.ts';

export interface ScriptLimits {
  timeMs: number;
  memoryBytes: number;
}

/** One round of a script, as sent to a thread. */
export interface ScriptJob {
  code: string;
  /** JSON: the script's globals by name. */
  globals: string;
  /** Where `globals` has numbers that a double cannot hold, with their digits. */
  exactNumbers: [ValuePath, string][];
  wantsLog: boolean;
}

export type ScriptEnd =
  /** `results` is JSON: `data`, `nextLinks` and `state`, where set. */
  | { kind: 'finished'; results: string }
  /** `message` is the script's own, and may hold values. */
  | { kind: 'threw'; type: string; line: number | undefined; message: string }
  /** `found` is the kind of value, such as `NaN`; `key` is the script's own. */
  | { kind: 'unusable'; variable: string; found: string; key: string }
  | { kind: 'time' | 'memory' | 'stack' | 'promise' | 'stopped' };

export type ScriptOutcome = ScriptEnd & { log: string[] };
