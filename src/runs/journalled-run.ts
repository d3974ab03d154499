import { systemClock } from '../base/clock.ts';
import { extended } from '../base/extended.ts';
import type { Log } from '../base/log.ts';
import { StreamedBytes } from '../data/files/bytes.ts';
import { Journal, type JournalSettings } from '../engine/journal/journal.ts';
import { recoveriesOf } from '../engine/journal/recoveries.ts';
import type { Reply } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import { timeoutOf } from '../engine/run/root-run.ts';
import type { RunHandle, RunResult } from '../engine/run-options.ts';
import { tenantRefused } from '../engine/scope/tenant.ts';
import type { Recovery } from '../engine/trace.ts';
import { causeOf } from '../failure/cause-of.ts';
import type { Claim, RunOutcome, RunStore } from '../store/runs/run-store.ts';
import type { TurnStore } from '../store/turns/turn-store.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';
import type { Launcher, LaunchOptions } from './launcher.ts';
import { continuesReply, waitingReply } from './replies.ts';
import type { RunHistory } from './run-history.ts';
import type { RunInput } from './run-input.ts';
import { encodeResult, endingOf, failureOf } from './run-result.ts';

export interface JournalledRunParts {
  store: RunStore;
  turnStore: Pick<TurnStore, 'passOn'>;
  launcher: Launcher;
  history: RunHistory;
  tenants: Pick<TenantDirectory, 'find'>;
  settings: JournalSettings;
  /** False for a store in memory, where putting a run away would save nothing. */
  outlivesProcess: boolean;
  log: Log;
}

export type StartOptions = Pick<LaunchOptions, 'unattended' | 'timeout' | 'upstreams' | 'awaits' | 'isQueued'> & {
  takesTurns?: boolean;
};

/** One run that this instance has a claim on, from its start here until its end is stored or it is handed on. */
export class JournalledRun {
  readonly handle: RunHandle;
  /** For whoever waits: the reply once the run's end is stored, or else word that it goes on. Never rejects. */
  readonly reply: Promise<Reply>;
  /** Resolves once this instance has nothing more to do with it. */
  readonly done: Promise<void>;
  readonly #claim: Claim;
  readonly #input: RunInput;
  readonly #journal: Journal;
  readonly #parts: JournalledRunParts;
  readonly #callerDeadline: number;
  readonly #takesTurns: boolean;
  readonly #recoveries: Recovery[] | undefined;
  #isAwaited: boolean;
  #earlyReply: Reply | undefined;
  #hasLeftCaller = false;
  #answer!: (reply: Reply) => void;
  #stopWaiting: (() => void) | undefined;

  /** Throws `overloaded`, and then leaves the claim as it is. */
  constructor(claim: Claim, workflow: Workflow, input: RunInput, options: StartOptions, parts: JournalledRunParts) {
    const { request, caller, depth, taskToDomain, undone, isAdmitted } = input;
    const tenant = input.tenant === undefined ? undefined : parts.tenants.find(input.tenant);
    if (input.tenant !== undefined && !tenant) throw tenantRefused();
    parts.launcher.checkRoom(workflow.name, tenant ? extended(options, { tenant }) : options);
    this.#claim = claim;
    this.#input = input;
    this.#parts = parts;
    this.#takesTurns = options.takesTurns ?? false;
    this.#isAwaited = !options.unattended;
    this.#callerDeadline = systemClock.now() + Math.min(options.timeout ?? Infinity, timeoutOf(workflow, false));
    this.reply = new Promise((resolve) => {
      this.#answer = resolve;
    });
    const journal = new Journal(claim, tenant ? { ...parts.settings, mask: tenant.mask } : parts.settings);
    this.#journal = journal;
    this.#recoveries = journal.replay && recoveriesOf(journal.replay.unmet(), parts.settings.clock.now());
    if (claim.isCancelled || tenant?.isServing === false) journal.startsCancelled = true;
    journal.mayPutAway = () => parts.outlivesProcess && !this.#isAwaited;
    const onAwait = (reply: Reply | undefined): boolean => this.#leaveCaller(reply);
    // The stored start is the same on whichever instance goes on with the run.
    const scheduledAt = input.scheduledAt ?? claim.run.startedAt;
    const launch = extended(options, {
      id: claim.run.id,
      caller,
      tenant,
      depth,
      taskToDomain,
      undone,
      isAdmitted,
      scheduledAt,
      journal,
      onAwait,
    });
    this.handle = parts.launcher.start(workflow, request, launch);
    claim.listen({ cancelled: () => this.handle.cancel(), lost: () => journal.lose(), stalled: () => this.#stalled() });
    this.done = this.handle.result.then((result) => this.#end(result));
  }

  /** A caller is waiting for its reply. */
  get isAwaited(): boolean {
    return this.#isAwaited;
  }

  /** The caller has hung up. Unless another may come for the same run, it is cancelled if it has not written. */
  abandon(): void {
    this.#isAwaited = false;
    if (this.#claim.run.key === undefined && !this.#hasLeftCaller) this.handle.abandon();
    this.#journal.idleness.review();
  }

  /** Gives the run up for any instance to go on with, once its writes in flight have ended or can be repeated. */
  handOver(atOnce: boolean): void {
    if (!this.#claim.mayBeStored) this.handle.cancel();
    else if (atOnce) this.#journal.pauseAtOnce();
    else this.#journal.pause();
  }

  /** The run waits for a signal, and is in the background from here on. */
  #leaveCaller(reply: Reply | undefined): boolean {
    this.#isAwaited = false;
    this.#hasLeftCaller = true;
    if (this.#claim.run.key !== undefined) this.#earlyReply ??= reply;
    this.#answer(waitingReply(this.#claim.run.id, reply));
    return true;
  }

  #stalled(): void {
    this.#journal.stalled();
    this.#stopWaiting ??= systemClock.after(
      Math.max(0, this.#callerDeadline - systemClock.now()),
      () => this.#goOnAlone(),
      'limit',
    );
  }

  #goOnAlone(result?: RunResult): void {
    this.#isAwaited = false;
    this.#answer(continuesReply(this.#claim.run.id, result?.trace.written));
  }

  async #end(result: RunResult): Promise<void> {
    const claim = this.#claim;
    const rest = this.#journal.close();
    const release = result.reply.body instanceof StreamedBytes ? result.reply.body.hold() : undefined;
    const fields = { runId: claim.run.id, workflow: claim.run.workflow };
    try {
      if (!claim.mayBeStored && result.stop !== 'paused') {
        this.#answer(result.reply);
      } else if (result.stop === 'paused') {
        // The caller may look the run up at once, and its last results must be there when it does.
        if (claim.isStalled) this.#goOnAlone(result);
        const { due } = this.#journal.stop ?? {};
        const { earlierAttempts } = this.#input;
        const shown = (): string =>
          encodeResult({
            steps: result.trace.steps,
            earlierAttempts,
            recoveries: this.#recoveries,
            earlyReply: this.#earlyReply,
          });
        await (due === undefined ? claim.release(rest()) : claim.putAway(rest(), due, shown()));
      } else if (result.stop === 'lost') {
        this.#parts.log.warn(fields, 'A run was taken from this instance, and goes on elsewhere');
      } else {
        await this.#store(result, rest);
      }
    } catch (error) {
      this.#parts.log.warn({ ...fields, ...causeOf(error) }, "A run's end was not stored; it goes on from its journal");
    }
    this.#stopWaiting?.();
    this.#goOnAloneUnlessAnswered(result);
    // By then the caller's transport holds it.
    if (release) setImmediate(release);
  }

  async #store(result: RunResult, rest: () => RunOutcome['journal']): Promise<void> {
    const claim = this.#claim;
    const { state, attention = false } = result.trace;
    const keepsJournal = state === 'failed' || state === 'interrupted' || (state === 'cancelled' && attention);
    const keepsReply = !this.#isAwaited || claim.run.key !== undefined;
    const wrote = result.wrote || result.trace.written !== undefined;
    const journal = keepsJournal ? rest() : undefined;
    await claim.finish({
      state,
      ending: Object.assign(endingOf(result), { settled: this.#input.settled }),
      attention,
      wrote,
      result: this.#encode(result, keepsReply),
      journal,
    });
    // If this fails, the store's next beat passes them on.
    if (this.#takesTurns) this.#parts.turnStore.passOn(claim.run.id).catch(() => {});
    const wasAwaited = this.#isAwaited;
    this.#isAwaited = false;
    this.#answer(result.reply);
    if (attention) await this.#parts.history.recount();
    if (keepsReply || wasAwaited) return;
    // The caller gave up while the end was being stored, and will now look for the reply.
    const { store } = this.#parts;
    const stored = await store.get(claim.run.id);
    if (stored)
      await store.revise(stored.run.id, stored.run.revision, { attention, result: this.#encode(result, true) });
  }

  #encode(result: RunResult, keepsReply: boolean): string {
    return encodeResult({
      steps: result.trace.steps,
      sent: keepsReply ? result.reply : undefined,
      failure: keepsReply ? failureOf(result) : undefined,
      earlierAttempts: this.#input.earlierAttempts,
      recoveries: this.#recoveries,
      wrote: result.wrote,
      spentKeys: result.trace.state === 'cancelled' ? this.#journal.spentKeys : undefined,
    });
  }

  #goOnAloneUnlessAnswered(result: RunResult): void {
    if (this.#isAwaited || result.stop !== undefined) this.#goOnAlone(result);
  }
}
