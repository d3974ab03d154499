import type { Json } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { unsettledOf } from '../engine/journal/ledger.ts';
import { factsOf, payloadOf } from '../engine/journal/rows.ts';
import type { SecretMask } from '../engine/journal/secret-mask.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { JournalRow } from '../engine/ports/journal.ts';
import type { HeaderFields } from '../engine/ports/upstream.ts';
import type { RunResult } from '../engine/run-options.ts';
import type { TracedError, UnsettledWrite } from '../engine/trace.ts';
import { decodeInput } from '../runs/run-input.ts';
import type { ErrorBody } from '../runs/run-result.ts';
import type { RunStore } from '../store/runs/run-store.ts';
import type { Mask } from './masking/mask.ts';
import { maskFor, maskHeaders } from './masking/masked-run.ts';

export interface ShownMessage {
  headers: HeaderFields;
  body: string;
  /** Only the start of the body is given. */
  truncated?: true;
}

/** What one step was given: an upstream's reply, or another result as JSON. */
export interface ShownAnswer extends ShownMessage, UnsettledWrite {
  status?: number;
  error?: TracedError;
}

/** What is kept of a run's data, with credentials masked. */
export interface RunPayloads {
  request?: ShownMessage & { method: string; url: string };
  /** The latest last. `omitted` counts earlier ones. */
  answers: ShownAnswer[];
  omitted?: number;
}

const ANSWERS_SHOWN = 100;
const BYTES_SHOWN = 64 * 1024;
const ERROR_CHARACTERS_KEPT = 2000;

type Head = { status?: number; headers?: HeaderFields; file?: { isStored: boolean } };

export type KeptRun = NonNullable<Awaited<ReturnType<RunStore['read']>>>;

export function journalPayloads(
  { input, journal }: KeptRun,
  names: SecretMask,
  credentials: readonly string[],
): RunPayloads {
  const rows = journal.filter((row) => factsOf(row).kind === 'result');
  const answers = rows.slice(-ANSWERS_SHOWN).flatMap((row) => answerIn(row, names) ?? []);
  const shown = shownRequest(decodeInput(input).request);
  const mask = maskFor(credentials, [shown, ...answers]);
  return {
    request: { ...masked(shown, mask), url: mask.text(shown.url) },
    answers: answers.map((answer) => masked(answer, mask)),
    omitted: rows.length > ANSWERS_SHOWN ? rows.length - ANSWERS_SHOWN : undefined,
  };
}

/** For `traces.errorBodies`: the start of the upstream's reply that failed a run, if one did. */
export function errorBodyOf(
  { failure }: Pick<RunResult, 'failure'>,
  request: RunRequest,
  credentials: () => readonly string[],
): ErrorBody | undefined {
  const { step = '', upstreamStatus: status, body } = failure?.facts ?? {};
  if (status === undefined || body === undefined || body === null) return undefined;
  const answer = { step, status, headers: {}, ...startOf(Buffer.from(textOf(body))) };
  // It is cut only once it is masked, so that a credential is still found by its name.
  const { headers: _, ...whole } = masked(answer, maskFor(credentials(), [shownRequest(request), answer]));
  if (whole.body.length <= ERROR_CHARACTERS_KEPT) return whole;
  return { ...whole, body: whole.body.slice(0, ERROR_CHARACTERS_KEPT).toWellFormed(), truncated: true };
}

function shownRequest({ method, path, query, headers, body }: RunRequest): NonNullable<RunPayloads['request']> {
  return { method, url: query === '' ? path : `${path}?${query}`, headers, ...startOf(body) };
}

function answerIn(row: JournalRow, names: SecretMask): ShownAnswer | undefined {
  const entry = factsOf(row);
  if (entry.kind !== 'result') return undefined;
  const { name, failure, settled } = entry;
  const place = unsettledOf({ step: /([^/#]+)(?:\/~\d*)?#/.exec(name)?.[1] ?? '', name });
  const { value = null, bytes } = readable(() => payloadOf(row, names)) ?? {};
  if (failure) {
    const { facts, more } = (value ?? {}) as { facts?: { body?: Json }; more?: Head | null };
    const error = { code: failure.code, detail: failure.detail };
    const body = Buffer.from(textOf(facts?.body ?? ''));
    return { ...place, status: more?.status, headers: more?.headers ?? {}, ...startOf(body), error };
  }
  if (value === null) return undefined;
  // An HTTP step records the head of its reply and the bytes. Any other records a list with its result, if it has one.
  const result = settled ? value : Array.isArray(value) ? value[0] : undefined;
  if (result !== undefined) return { ...place, headers: {}, ...startOf(Buffer.from(stringifyJson(result))) };
  const { status, headers, file } = value as Head;
  // Of a large file, the journal keeps only a digest.
  if (headers && file?.isStored === false) return { ...place, status, headers, body: '', truncated: true };
  return headers && bytes ? { ...place, status, headers, ...startOf(bytes) } : undefined;
}

/** An entry can name a secret that has since left the configuration. */
function readable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function textOf(body: Json): string {
  return typeof body === 'string' ? body : stringifyJson(body);
}

function startOf(bytes: Uint8Array): Omit<ShownMessage, 'headers'> {
  const body = Buffer.from(bytes.subarray(0, BYTES_SHOWN)).toString();
  return bytes.length > BYTES_SHOWN ? { body, truncated: true } : { body };
}

function masked<T extends ShownMessage>(message: T, mask: Mask): T {
  const body = message.truncated ? mask.start(message.body) : mask.text(message.body);
  return { ...message, headers: maskHeaders(message.headers, mask), body };
}
