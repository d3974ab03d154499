import { DataError } from '../data/data-error.ts';
import { bufferOf, StreamedBytes } from '../data/files/bytes.ts';
import type { Json } from '../data/json.ts';
import { parseJson, parseOwnJson, stringifyJson } from '../data/json-text.ts';
import { formatOf } from '../data/media-type.ts';
import { formatSize } from '../data/quantities.ts';
import { decodeText } from '../data/text.ts';
import { problemReply, type Reply } from '../engine/message/messages.ts';
import type { RunResult } from '../engine/run-options.ts';
import type { Recovery, RunState, StepTrace } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { RunEnding } from '../store/runs/run-store.ts';

/** A reply as the API shows it. */
export interface ShownReply {
  status: number;
  body: Json;
  /** Set where the body was not text. */
  encoding?: 'base64';
}

export interface EarlierAttempt extends RunEnding {
  attempt: number;
  state: RunState;
  startedAt: number;
  steps: StepTrace[];
  recoveries?: Recovery[];
}

/** The masked start of the upstream's reply that failed a run. */
export interface ErrorBody {
  step: string;
  status: number;
  body: string;
  truncated?: true;
}

/** What is stored of a run's end, beside the `RunEnding` that lists show. */
export interface StoredResult {
  steps: StepTrace[];
  /** The reply byte for byte, if anyone may still ask for it. */
  sent?: Reply;
  /** While it waits: the `await` step's own reply, for a caller who repeats its request. */
  earlyReply?: Reply;
  /** In format 1, in place of `sent`. */
  reply?: ShownReply;
  earlierAttempts?: EarlierAttempt[];
  recoveries?: Recovery[];
  errorBody?: ErrorBody;
  /** A write succeeded or is uncertain, even if it was then undone. */
  wrote?: boolean;
  /** What a trigger needs to know of a failure. */
  failure?: { detail: string; upstreamStatus?: number; retryAfter?: number };
  /** What a next attempt must know once the journal is erased. */
  spentKeys?: string[];
}

/** As base64, this is well within what a store takes at once. */
const LARGEST_STORED_FILE = 64 * 2 ** 20;

export function encodeResult(result: StoredResult): string {
  const { sent, earlyReply } = result;
  return stringifyJson(
    sent || earlyReply
      ? { ...result, sent: sent && encodeReply(sent), earlyReply: earlyReply && encodeReply(earlyReply) }
      : result,
  );
}

function encodeReply(reply: Reply): Reply {
  const kept = storable(reply);
  return { ...kept, body: bufferOf(kept.body).toString('base64') };
}

function storable(reply: Reply): Reply {
  if (!(reply.body instanceof StreamedBytes) || reply.body.size <= LARGEST_STORED_FILE) return reply;
  const runId = reply.headers['bridge-run-id'];
  const detail = `The run has ended, with status ${reply.status}. Its reply was a file of more than ${formatSize(LARGEST_STORED_FILE)}, which is not stored.`;
  const problem = problemReply(new Failure('reply_not_kept', detail), { runId });
  problem.headers['bridge-run-id'] = runId;
  return problem;
}

export function decodeResult(text: string | undefined): StoredResult {
  if (text === undefined) return { steps: [] };
  const result = parseOwnJson(text) as unknown as StoredResult;
  for (const reply of [result.sent, result.earlyReply])
    if (reply) reply.body = Buffer.from(reply.body as string, 'base64');
  return result;
}

export function endingOf({ trace, unsettled }: Pick<RunResult, 'trace' | 'unsettled'>): RunEnding {
  const { durationMs, status, error, written, uncertain, compensations, omittedSteps } = trace;
  return { durationMs, status, error, written, uncertain, unsettled, compensations, omittedSteps };
}

/** A `status` step's reason may hold values, so this is kept only where the reply is. */
export function failureOf({ failure }: Pick<RunResult, 'failure'>): StoredResult['failure'] {
  if (!failure) return undefined;
  const { members, upstreamStatus, retryAfter } = failure.facts;
  return { detail: String(members?.detail ?? failure.message), upstreamStatus, retryAfter };
}

export function shownReply({ sent, reply }: StoredResult): ShownReply | undefined {
  if (!sent) return reply;
  const { status, headers } = sent;
  const body = bufferOf(sent.body);
  if (body.length === 0) return { status, body: null };
  const contentType = headers['content-type']?.toString();
  const text = ifReadable(() => decodeText(body, contentType));
  if (text === undefined) return { status, body: body.toString('base64'), encoding: 'base64' };
  const isJson = formatOf(contentType) === 'json';
  const json = isJson ? ifReadable(() => parseJson(text, { nesting: 1000, keepSpelling: true })) : undefined;
  return { status, body: json === undefined ? text : json };
}

/** A reply may be an upstream's bytes, which no step has read. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DataError) return undefined;
    throw error;
  }
}
