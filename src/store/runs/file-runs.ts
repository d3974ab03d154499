import { systemClock } from '../../base/clock.ts';
import { Turns } from '../../base/turns.ts';
import type { Records } from '../file/records.ts';
import { RunQueue } from './run-queue.ts';
import { type RunHead, type RunPayload, RunRecords } from './run-records.ts';
import {
  type Claim,
  canRerun,
  type NewRun,
  type Outcome,
  type RunFilter,
  type RunStore,
  type StoredRun,
} from './run-store.ts';

/** The runs of a single instance. Their states are also held in memory, their payloads only in their records. */
export class FileRuns implements RunStore {
  readonly #records: RunRecords;
  /** In the order of `startedAt`. */
  readonly #heads = new Map<string, RunHead>();
  readonly #queue = new RunQueue();
  readonly #running = new Map<string, AbortController>();
  readonly #turns = new Turns();
  #queued = 0;
  /** Runs on their way into the queue, which count against its limit. */
  #arriving = 0;
  #onQueued: (lane: string) => void = () => {};

  private constructor(records: RunRecords) {
    this.#records = records;
  }

  static async open(records: Records): Promise<FileRuns> {
    const runs = new FileRuns(new RunRecords(records));
    for (const head of await runs.#records.recover()) runs.#index(head);
    return runs;
  }

  add(run: NewRun, input: string, mostQueued: number): Promise<'added' | 'exists' | 'full'> {
    return this.#inTurn(run.id, async (known) => {
      if (known) return 'exists';
      return (await this.#enqueue(run, 1, input, mostQueued)) ? 'added' : 'full';
    });
  }

  async claim(count: number, exceptLanes: readonly string[]): Promise<Claim[]> {
    const attempts = await Promise.allSettled(this.#queue.take(count, exceptLanes).map((id) => this.#begin(id)));
    const claims = attempts.flatMap((attempt) => (attempt.status === 'fulfilled' && attempt.value) || []);
    const failed = attempts.find((attempt) => attempt.status === 'rejected');
    if (failed && claims.length === 0) throw failed.reason;
    return claims;
  }

  onQueued(listener: (lane: string) => void): void {
    this.#onQueued = listener;
  }

  get(id: string): Promise<{ run: StoredRun; result: string | undefined } | undefined> {
    return this.#inTurn(id, async (run) => run && { run, result: run.ending && (await this.#records.read(id)).result });
  }

  async list({ workflow, state, owner, limit }: RunFilter): Promise<StoredRun[]> {
    const matches = ({ run }: RunHead): boolean =>
      (workflow ?? run.workflow) === run.workflow &&
      (state ?? run.state) === run.state &&
      (owner ?? run.owner) === run.owner;
    const newest = [...this.#heads.values()].filter(matches).reverse().slice(0, limit);
    return newest.map(({ run }) => run);
  }

  cancel(id: string): Promise<boolean> {
    return this.#inTurn(id, async (run) => {
      if (run?.state === 'queued') await this.#endUnbegun(run);
      this.#running.get(id)?.abort();
      return run?.state === 'queued' || run?.state === 'running';
    });
  }

  requeue(id: string, attempt: number, mostQueued: number): Promise<'queued' | 'stale' | 'full'> {
    return this.#inTurn(id, async (run) => {
      if (run?.attempt !== attempt || !canRerun(run.state)) return 'stale';
      const { input } = await this.#records.read(id);
      const { ending: _, ...unended } = run;
      return (await this.#enqueue(unended, attempt + 1, input, mostQueued)) ? 'queued' : 'full';
    });
  }

  async expire(keepFor: number): Promise<void> {
    const isOld = (head: RunHead | undefined): boolean => (head?.endedAt ?? Infinity) <= Date.now() - keepFor;
    for (const { run } of [...this.#heads.values()].filter(isOld)) {
      await this.#inTurn(run.id, async () => {
        if (!isOld(this.#heads.get(run.id))) return;
        await this.#records.remove(run.id);
        this.#heads.delete(run.id);
      });
    }
  }

  close(): Promise<void> {
    return this.#turns.idle();
  }

  async #enqueue(run: NewRun, attempt: number, input: string | undefined, mostQueued: number): Promise<boolean> {
    if (this.#queued + this.#arriving >= mostQueued) return false;
    this.#arriving++;
    try {
      await this.#save({ run: { ...run, state: 'queued', attempt, startedAt: systemClock.now() } }, { input });
    } finally {
      this.#arriving--;
    }
    return true;
  }

  #begin(id: string): Promise<Claim | undefined> {
    return this.#inTurn(id, async (queued) => {
      if (queued?.state !== 'queued') return undefined;
      try {
        const { input = '' } = await this.#records.read(id);
        const run: StoredRun = { ...queued, state: 'running', startedAt: systemClock.now() };
        await this.#save({ run }, { input });
        return this.#claimOf(run, input);
      } catch (error) {
        this.#queue.add(queued);
        throw error;
      }
    });
  }

  #claimOf(run: StoredRun, input: string): Claim {
    const controller = new AbortController();
    this.#running.set(run.id, controller);
    const letGo = (save: () => Promise<void>): Promise<boolean> =>
      this.#inTurn(run.id, async () => {
        if (this.#running.get(run.id) !== controller) return true;
        await save();
        return this.#running.delete(run.id);
      });
    const end = ({ state, ending, ...payload }: Outcome): Promise<void> =>
      this.#save({ run: { ...run, state, ending }, endedAt: Date.now() }, payload);
    const putBack = (): Promise<void> =>
      controller.signal.aborted ? this.#endUnbegun(run) : this.#save({ run: { ...run, state: 'queued' } }, { input });
    return {
      run,
      input,
      cancelled: controller.signal,
      finish: (outcome) => letGo(() => end(outcome)),
      release: async () => void (await letGo(putBack)),
    };
  }

  #endUnbegun(run: StoredRun): Promise<void> {
    return this.#save({ run: { ...run, state: 'cancelled' }, endedAt: Date.now() }, {});
  }

  async #save(head: RunHead, payload: RunPayload): Promise<void> {
    await this.#records.write(head, payload);
    this.#index(head);
  }

  #index(head: RunHead): void {
    const { run } = head;
    const before = this.#heads.get(run.id)?.run;
    if (before?.state === 'queued') {
      this.#queued--;
      this.#queue.delete(before);
    }
    if (before?.startedAt !== run.startedAt) this.#heads.delete(run.id);
    this.#heads.set(run.id, head);
    if (run.state === 'queued') {
      this.#queued++;
      this.#queue.add(run);
      this.#onQueued(run.lane);
    }
  }

  /** Does `work` on the run as it stands once all earlier work on it has ended. */
  #inTurn<T>(id: string, work: (run: StoredRun | undefined) => Promise<T>): Promise<T> {
    return this.#turns.take(id, () => work(this.#heads.get(id)?.run));
  }
}
