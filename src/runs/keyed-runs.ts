import { hash, randomUUID } from 'node:crypto';
import type { Cancellation } from '../base/cancellation.ts';
import type { JournalSettings } from '../engine/journal/journal.ts';
import type { Reply } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import type { LiveCatalog } from '../registry/live-catalog.ts';
import type { Claim, NewRun, RunStore, StoredRun } from '../store/runs/run-store.ts';
import { hasEnded } from '../store/runs/run-store.ts';
import { EndedRun } from './ended-run.ts';
import { footprintOf } from './footprint.ts';
import { type JournalledRuns, newRun } from './journalled-runs.ts';
import { differOnlyInHeaders, readableRequest, requestDigest } from './readable-request.ts';
import { encodeInput, type RunInput } from './run-input.ts';
import { decodeResult } from './run-result.ts';
import type { RunTurns } from './run-turns.ts';

export interface KeyedRunParts {
  store: RunStore;
  journalled: JournalledRuns;
  turns: Pick<RunTurns, 'reserve'>;
  catalog: Pick<LiveCatalog, 'find' | 'findBegun'>;
  settings: JournalSettings;
  /** `limits.runsQueued`. */
  mostQueued: number;
}

export interface KeyedRequest {
  workflow: Workflow;
  /** With all its headers. */
  input: RunInput;
  key: string;
  /** The key is the workflow's `idempotencyKey`, not the caller's header. */
  isOwnKey: boolean;
  /** Ends the wait for a run in progress. Without it, nobody waits, and a new run goes to the queue. */
  whileWaiting?: Cancellation;
  /** A broker's message that comes once more asks for no new attempt, unlike one that its sender has sent again. */
  message?: { redelivered: boolean; position?: string };
}

/** What a request under an idempotency key comes to. */
export type KeyedOutcome =
  /** A new run, or the next attempt of one that left nothing standing. It is the asker's to start. */
  | { kind: 'claimed'; runId: string; claim: Claim; input: RunInput }
  /** It is queued, running or waiting. */
  | { kind: 'accepted'; runId: string; earlyReply?: Reply }
  /** It may be stored, or it did not end in time. */
  | { kind: 'continues'; runId: string }
  | { kind: 'ended'; runId: string; ended: EndedRun; isSame: boolean };

/** Makes all requests with one idempotency key one run, on whichever instances they arrive. */
export class KeyedRuns {
  readonly #parts: KeyedRunParts;

  constructor(parts: KeyedRunParts) {
    this.#parts = parts;
  }

  /** Rejects with `idempotency_key_mismatch`, `overloaded` or `unavailable`. */
  async submit(keyed: KeyedRequest): Promise<KeyedOutcome> {
    const { store, journalled, settings } = this.#parts;
    const { workflow, whileWaiting } = keyed;
    const ofTenant = keyed.input.tenant === undefined ? [] : [keyed.input.tenant];
    const key = hash(
      'sha256',
      JSON.stringify([keyed.input.caller.id, workflow.name, keyed.isOwnKey, keyed.key, ...ofTenant]),
      'base64url',
    );
    const digest = await this.#digest(keyed, workflow);
    const position = keyed.message?.position;
    const request = joinRequest(digest, [], position);
    const footprint = await footprintOf(workflow, this.#parts.catalog);
    const input = { ...keyed.input, request: readableRequest(keyed.input.request, workflow.plan, footprint) };
    const first = (): Promise<KeyedOutcome | undefined> =>
      this.#begin({ ...newRun(randomUUID(), workflow, input, !whileWaiting), key, request }, workflow, input);
    // Nearly every key is new, so that is tried first. Each further round follows a change that someone else made.
    let outcome = await first();
    while (!outcome) {
      const found = await store.getByKey(key);
      if (!found) {
        outcome = await first();
        continue;
      }
      const runId = found.run.id;
      const likeness = await this.#likeness(keyed, digest, found.run);
      const wasInProgress = !hasEnded(found.run.state);
      if (wasInProgress && likeness === 'other') throw mismatch();
      if (wasInProgress && !whileWaiting) return { kind: 'accepted', runId };
      const last = wasInProgress && whileWaiting ? await journalled.untilEnded(runId, whileWaiting, true) : found;
      if (!last) return { kind: 'continues', runId };
      if (!hasEnded(last.run.state))
        return { kind: 'accepted', runId, earlyReply: decodeResult(last.result).earlyReply };
      // Another repeat has begun the next attempt meanwhile, perhaps with another request.
      if (last.run.request !== found.run.request) continue;
      const ended = await EndedRun.read(last, store, settings);
      if (ended.leavesWrites && likeness === 'other') throw mismatch();
      const isSame = likeness === 'same';
      const { positions } = splitRequest(last.run);
      const hasHadAttempt =
        position === undefined ? keyed.message?.redelivered && likeness !== 'other' : positions.includes(position);
      if (ended.leavesWrites || hasHadAttempt || (wasInProgress && isSame))
        return { kind: 'ended', runId, ended, isSame };
      outcome = await this.#tryAgain(ended, keyed, input, joinRequest(digest, positions, position));
    }
    return outcome;
  }

  /** Undefined if the key is taken. */
  async #begin(run: NewRun, workflow: Workflow, input: RunInput): Promise<KeyedOutcome | undefined> {
    const { store, journalled, mostQueued } = this.#parts;
    const runId = run.id;
    if (run.background) {
      const added = await unlessInDoubt(store.add(run, encodeInput(input), mostQueued));
      if (added === 'full') throw queueFull(mostQueued);
      if (added === 'added') await this.#parts.turns.reserve(runId, workflow, input);
      return added === 'exists' ? undefined : { kind: added ? 'accepted' : 'continues', runId };
    }
    const claim = store.begin(run, encodeInput(input));
    const stored = await journalled.storeFirst(claim);
    if (stored === 'taken') return undefined;
    return stored === 'stored' ? { kind: 'claimed', runId, claim, input } : { kind: 'continues', runId };
  }

  /** Undefined if someone else got there first. */
  async #tryAgain(
    ended: EndedRun,
    keyed: KeyedRequest,
    given: RunInput,
    request: string,
  ): Promise<KeyedOutcome | undefined> {
    const { store, mostQueued } = this.#parts;
    const { id: runId, revision } = ended.run;
    const { change, input } = ended.afresh(keyed.workflow, given, request);
    if (!keyed.whileWaiting) {
      const queued = await unlessInDoubt(store.requeue(runId, revision, change, mostQueued));
      if (queued === 'full') throw queueFull(mostQueued);
      return queued === 'stale' ? undefined : { kind: queued ? 'accepted' : 'continues', runId };
    }
    const claim = await unlessInDoubt(store.retake(runId, revision, change));
    return claim === null ? { kind: 'continues', runId } : claim && { kind: 'claimed', runId, claim, input };
  }

  /** Which headers count depends on the workflow, so a repeat is judged by the version that the first request ran. */
  async #likeness(keyed: KeyedRequest, request: string, run: StoredRun): Promise<'same' | 'signedAnew' | 'other'> {
    const { workflow } = keyed;
    const earlier =
      run.version === workflow.version
        ? undefined
        : await this.#parts.catalog.findBegun(run.workflow, run.version).catch(() => undefined);
    const digest = earlier ? await this.#digest(keyed, earlier) : request;
    const stored = splitRequest(run).digest;
    if (digest === stored) return 'same';
    return keyed.isOwnKey && differOnlyInHeaders(digest, stored) ? 'signedAnew' : 'other';
  }

  async #digest({ input }: KeyedRequest, workflow: Workflow): Promise<string> {
    const footprint = await footprintOf(workflow, this.#parts.catalog);
    const digest = requestDigest(input.request, input.caller, workflow.plan, footprint);
    return input.definition === undefined ? digest : hash('sha256', input.definition, 'base64url') + digest;
  }
}

/** A run's `request` is its digest, and then the places in a broker's log of the messages that have had an attempt. */
function joinRequest(digest: string, positions: string[], position: string | undefined): string {
  return position === undefined ? digest : [digest, ...positions, position].join(' ');
}

function splitRequest({ request = '' }: StoredRun): { digest: string; positions: string[] } {
  const [digest = '', ...positions] = request.split(' ');
  return { digest, positions };
}

/** Null if the store did not answer, and may have made the change. */
export function unlessInDoubt<T>(change: Promise<T>): Promise<T | null> {
  return change.catch((error) => {
    const failure = Failure.from(error);
    if (failure.code !== 'unavailable' || failure.facts.harmless) throw error;
    return null;
  });
}

export function queueFull(limit: number): Failure {
  return new Failure('overloaded', `The queue of background runs is at limits.runsQueued (${limit}).`, {
    harmless: true,
  });
}

function mismatch(): Failure {
  return new Failure('idempotency_key_mismatch', 'The idempotency key was used before, for another request.', {
    harmless: true,
  });
}
