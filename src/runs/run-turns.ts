import type { Workflow } from '../engine/plan.ts';
import type { TurnTaking, TurnWait } from '../engine/ports/turns.ts';
import { turnKey } from '../engine/run/one-at-a-time.ts';
import { type Configured, scopeBeforeSteps } from '../engine/scope/admission.ts';
import { untilStored } from '../store/outage-retry.ts';
import type { TurnStore } from '../store/turns/turn-store.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';
import type { RunInput } from './run-input.ts';

/** Has the runs of `oneAtATime` workflows wait for their turn, on whichever instances they are. */
export class RunTurns implements TurnTaking {
  readonly #store: TurnStore;
  readonly #environment: Configured;
  readonly #tenants: Pick<TenantDirectory, 'find'>;
  /** By run: how to have each of its waits look again. */
  readonly #nudges = new Map<string, Set<() => void>>();

  constructor(store: TurnStore, environment: Configured, tenants: Pick<TenantDirectory, 'find'>) {
    this.#tenants = tenants;
    this.#store = store;
    this.#environment = environment;
    store.onGranted((run) => {
      for (const nudges of run === undefined ? this.#nudges.values() : [this.#nudges.get(run)])
        for (const nudge of nudges ?? []) nudge();
    });
  }

  /** Gives a run its place as it is queued, since instances take runs from the queue side by side. */
  async reserve(runId: string, workflow: Workflow, { request, caller, tenant: id }: RunInput): Promise<void> {
    const { program } = workflow.plan;
    if (!program.oneAtATime) return;
    try {
      const tenant = id === undefined ? undefined : this.#tenants.find(id);
      const key = turnKey(workflow, await scopeBeforeSteps(program, request, caller, this.#environment, tenant), id);
      if (key !== undefined) await this.#store.reserve(key, runId);
    } catch {
      // The run is accepted. When it begins, it reports a bad request by itself, or joins the line.
    }
  }

  async take({ runId, key, cancellation, onPending }: TurnWait): Promise<void> {
    let wake = (): void => {};
    const nudge = (): void => wake();
    const nudges = this.#nudges.get(runId) ?? new Set();
    this.#nudges.set(runId, nudges.add(nudge));
    const unsubscribe = cancellation.subscribe(nudge);
    try {
      while (!cancellation.reason) {
        const nudged = new Promise<void>((resolve) => {
          wake = resolve;
        });
        if (await untilStored(() => this.#store.join(key, runId), cancellation)) return;
        const stopWaiting = onPending();
        await nudged;
        // A run that was put away just as it took its turn would never be woken, and would hold up the whole line.
        stopWaiting();
      }
    } finally {
      unsubscribe();
      nudges.delete(nudge);
      if (nudges.size === 0) this.#nudges.delete(runId);
    }
    // A run that is put away or handed over keeps its place. Any other loses it at its end, if not here.
    if (cancellation.reason.code !== 'run_continues') await this.#store.leave(key, runId).catch(() => {});
    throw cancellation.reason;
  }
}
