import type { Json } from '../data/json.ts';
import type { FailureCode } from '../failure/codes.ts';
import type { HeaderFields } from './ports/upstream.ts';

export type RunState = 'queued' | 'running' | 'waiting' | 'completed' | 'failed' | 'cancelled' | 'interrupted';
export type StepState = 'running' | 'completed' | 'failed' | 'skipped' | 'cancelled' | 'interrupted';

export interface TracedError {
  code: FailureCode;
  detail: string;
  step?: string;
  upstreamStatus?: number;
}

export interface CompensationReport {
  /** The step that was to be undone. */
  step: string;
  state: 'completed' | 'failed' | 'withheld';
}

/** A run as it is shown, stored and published. It holds no values, except in `inspection`. */
export interface RunTrace {
  id: string;
  workflow: string;
  version: number;
  state: RunState;
  caller: string | null;
  tenant?: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
  durationMs: number;
  /** The reply's status, once there is one. */
  status?: number;
  error?: TracedError;
  /** Ids of the steps whose writes stand, and of those whose writes may or may not have happened. */
  written?: string[];
  uncertain?: string[];
  /** It needs a person. */
  attention?: boolean;
  compensations?: CompensationReport[];
  /** In the order that they started. */
  steps: StepTrace[];
  /** Steps that a long loop left out. Failed steps are kept longer than others. */
  omittedSteps?: number;
}

export interface StepTrace {
  id: string;
  type: string;
  state: StepState;
  /** The position in `steps` of the step that contains it. */
  parent?: number;
  /** The pass of the nearest loop around it. */
  index?: number;
  /** Since the run started. */
  startMs: number;
  durationMs: number;
  /** The method and the URL as written, never as resolved. */
  method?: string;
  url?: string;
  connection?: string;
  status?: number;
  attempts?: number;
  pages?: number;
  items?: number;
  /** The first attempts that failed and were made again. */
  retries?: Retry[];
  /** Its result came from the journal, so it sent nothing this time. */
  replayed?: true;
  /** Also set on a step that completed through `catch`. */
  error?: TracedError;
  /** Only in a test run. */
  inspection?: Inspection;
}

export interface Retry {
  /** When the attempt failed, since the run started, and the pause before the next. */
  atMs: number;
  waitMs: number;
  /** The upstream's status, or an error code where there was no reply. */
  outcome: number | FailureCode;
}

/** A run was cut off `atMs` after its start, and taken up again `lostMs` later. Its own time leaves that out. */
export interface Recovery {
  atMs: number;
  lostMs: number;
}

export interface Inspection {
  output?: Json;
  /** The failure's private detail, such as a script's message. */
  message?: string;
  /** The first requests of the step, one for each attempt, page, poll and redirect. */
  exchanges: InspectedExchange[];
  logs: string[];
}

export interface InspectedExchange {
  startMs: number;
  durationMs: number;
  request: { method: string; url: string; connection?: string; headers: HeaderFields; body?: string };
  /** `truncated` marks a body that was too long to keep whole. */
  response?: { status: number; headers: HeaderFields; body: string; truncated?: boolean };
  error?: TracedError;
}

/** Whether a run that has ended leaves something that only a person can find out or put right. */
export function needsPerson({
  state,
  uncertain,
  compensations,
}: Pick<RunTrace, 'state' | 'uncertain' | 'compensations'>): boolean {
  return (
    state === 'interrupted' || !!uncertain?.length || !!compensations?.some((report) => report.state !== 'completed')
  );
}

/** An uncertain write, as `settle` takes it. In loops within loops, `pass` is a list that starts with the outermost. */
export interface UnsettledWrite {
  step: string;
  pass?: number | number[];
}

export interface WriteAccount extends Pick<RunTrace, 'written' | 'uncertain'> {
  unsettled?: UnsettledWrite[];
}
