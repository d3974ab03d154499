import type { Batch } from '../runs/batch.ts';
import type { Guarded } from '../sql/sql.ts';

/** What a `Connection` can be asked. It is plain data, since the connection may be on another thread. */
export type Request =
  | { kind: 'query'; text: string; values?: unknown[] }
  | { kind: 'batch'; lease: string; batch: Batch }
  | { kind: 'guarded'; changes: Guarded[] }
  | { kind: 'close' };

export type Notice = [channel: string, payload: string];

export interface Trouble {
  /**
   * `refused`: the values are at fault. `no room`: the disk is full. `unusable`: the file is damaged or too new, and
   * `message` is for the operator. After any of these nothing was stored; after `failed`, that is not certain.
   */
  kind: 'refused' | 'no room' | 'unusable' | 'failed';
  message: string;
}

export type Answer = { result: unknown; notices: Notice[]; hasWritten: boolean } | { trouble: Trouble };

/** Answers requests in the order asked. */
export interface Channel {
  ask(request: Request): Promise<Answer>;
  /** Lets go of the file. Without a `close` request first, it does so as a crash would, and writes nothing. */
  end(): Promise<void>;
}
