import { EventEmitter, once } from 'node:events';
import type { MemoryBudget } from '../../base/memory-budget.ts';
import { causeOf } from '../../failure/cause-of.ts';
import type { Claim } from '../../store/runs/run-store.ts';
import { type ClaimedRunParts, runClaim } from './claimed-run.ts';
import { HeavyLanes } from './heavy-lanes.ts';
import { Slots } from './slots.ts';

/** Nothing announces that callers' runs have ended, or that the store is back. */
const LOOK_AGAIN_MS = 250;

/** Takes queued runs from the store as slots allow, and runs them. */
export class Dispatcher {
  readonly #parts: ClaimedRunParts;
  readonly #slots: Slots;
  readonly #heavy: HeavyLanes;
  readonly #claims = new Set<Claim>();
  readonly #events = new EventEmitter();
  #state: 'new' | 'started' | 'stopped' = 'new';
  #isClaiming = false;
  #isFailing = false;
  #mayHaveWork = true;
  /** Runs may be waiting in lanes that were full, or held back. */
  #passedOver = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(parts: ClaimedRunParts, runsInFlight: number, memory: MemoryBudget | undefined) {
    this.#parts = parts;
    this.#heavy = new HeavyLanes(memory);
    if (memory) memory.onWait = (id) => this.#noteWait(id);
    this.#slots = new Slots(
      runsInFlight,
      () => parts.launcher.room,
      () => this.#resume(),
    );
    parts.store.onQueued((lane) => this.wake(lane));
  }

  start(): void {
    this.#state = 'started';
    this.#resume();
  }

  /** A run has been queued. */
  wake(lane?: string): void {
    if (lane !== undefined && this.#slots.isFull(lane)) this.#passedOver = true;
    else this.#mayHaveWork = true;
    void this.#dispatch();
  }

  markWaiting(id: string): void {
    this.#slots.markWaiting(id);
  }

  /** Resolves once no run is in hand and, unless it has stopped, none is queued. */
  async idle(): Promise<void> {
    while (this.#isClaiming || this.#claims.size > 0 || this.#wantsMore) await once(this.#events, 'rest');
  }

  stop(): void {
    this.#state = 'stopped';
    clearTimeout(this.#timer);
    this.#events.emit('rest');
  }

  get #wantsMore(): boolean {
    return this.#state === 'started' && (this.#mayHaveWork || this.#passedOver);
  }

  #resume(): void {
    this.#mayHaveWork ||= this.#passedOver;
    void this.#dispatch();
  }

  async #dispatch(): Promise<void> {
    if (this.#isClaiming) return;
    this.#isClaiming = true;
    try {
      while (this.#state === 'started' && this.#mayHaveWork && this.#slots.claimable > 0) await this.#claimSome();
    } catch (error) {
      if (!this.#isFailing) this.#parts.log.warn(causeOf(error), 'Cannot begin background runs');
      this.#isFailing = true;
      this.#mayHaveWork = true;
    }
    this.#isClaiming = false;
    if (this.#wantsMore) this.#lookAgainLater();
    this.#events.emit('rest');
  }

  async #claimSome(): Promise<void> {
    const claimable = Math.min(this.#slots.claimable, this.#heavy.claimSize);
    const fullLanes = [...this.#slots.fullLanes, ...this.#heavy.heldBack];
    this.#mayHaveWork = false;
    this.#passedOver = fullLanes.length > 0;
    const claims = await this.#parts.store.claim(claimable, fullLanes);
    this.#isFailing = false;
    this.#heavy.noteClaimed(claims);
    if (claims.length === claimable) this.#mayHaveWork = true;
    for (const claim of claims) void this.#run(claim);
  }

  async #run(claim: Claim): Promise<void> {
    this.#claims.add(claim);
    this.#slots.take(claim.run);
    await runClaim(claim, this.#parts, () => this.#slots.markStarted(claim.run));
    this.#claims.delete(claim);
    this.#slots.free(claim.run);
  }

  #noteWait(id: string | undefined): void {
    for (const { run } of this.#claims) if (run.id === id) this.#heavy.add(run.lane);
  }

  #lookAgainLater(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#resume();
    }, LOOK_AGAIN_MS);
  }
}
