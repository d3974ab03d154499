import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../base/log.ts';
import type { DefinitionCompiler, Workflow } from '../../engine/plan.ts';
import { causeOf } from '../../failure/cause-of.ts';
import { Failure } from '../../failure/failure.ts';
import { invalidDefinition } from '../../registry/invalid-definition.ts';
import type { LiveCatalog } from '../../registry/live-catalog.ts';
import { endUnrun } from '../../runs/end-unrun.ts';
import { footprintOf } from '../../runs/footprint.ts';
import { type JournalledRuns, NO_CHANGE } from '../../runs/journalled-runs.ts';
import type { Launcher } from '../../runs/launcher.ts';
import type { RunHistory } from '../../runs/run-history.ts';
import { decodeInput, type RunInput } from '../../runs/run-input.ts';
import { encodeResult } from '../../runs/run-result.ts';
import type { OutageRetry } from '../../store/outage-retry.ts';
import type { Claim, RunStore } from '../../store/runs/run-store.ts';
import type { TurnStore } from '../../store/turns/turn-store.ts';
import type { TenantDirectory } from '../../tenants/tenant-directory.ts';

export interface ClaimedRunParts {
  store: RunStore;
  turnStore: Pick<TurnStore, 'regain'>;
  catalog: Pick<LiveCatalog, 'find' | 'findAccepted' | 'findBegun'>;
  compiler: Pick<DefinitionCompiler, 'compile'>;
  launcher: Pick<Launcher, 'room'>;
  journalled: JournalledRuns;
  history: RunHistory;
  tenants: Pick<TenantDirectory, 'find' | 'lookUp'>;
  outages: OutageRetry;
  log: Log;
}

/** A definition that another instance has just saved may take a moment to arrive here. */
const LOOKUP_PAUSES_MS = [50, 200, 750, 2000];

/** Takes a run from the queue to its end, or as far as this instance can. Never rejects. */
export async function runClaim(claim: Claim, parts: ClaimedRunParts, onStarted: () => void): Promise<void> {
  const { journalled, catalog, history, log } = parts;
  let input: RunInput | undefined;
  try {
    input = decodeInput(claim.input);
    const workflow = await findWorkflow(claim, input, parts);
    const { upstreams, awaits, takesTurns } = await footprintOf(workflow, catalog);
    if (await waitsForOldTurns(claim, input, parts)) return;
    if (input.tenant !== undefined) await requireTenant(claim, input.tenant, parts);
    const run = journalled.startOrQueue(claim, workflow, input, {
      unattended: true,
      isQueued: true,
      upstreams,
      awaits,
      takesTurns,
    });
    onStarted();
    await run?.done;
  } catch (error) {
    await endUnrun(claim, Failure.from(error), history, input?.earlierAttempts).catch((cause) => {
      log.warn({ runId: claim.run.id, ...causeOf(cause) }, "A run's end was not stored; it stays in the queue");
    });
  }
}

/**
 * The journal of a run that had ended may say that it has turns which have since been passed on. Such a run is put away
 * until it has them again, unless someone is waiting for it to be cancelled.
 */
async function waitsForOldTurns(claim: Claim, { earlierAttempts }: RunInput, parts: ClaimedRunParts): Promise<boolean> {
  const { id: runId, revision } = claim.run;
  if (revision === 0 || claim.isCancelled) return false;
  // A claim that is lost, or whose instance stops meanwhile, goes back to the queue.
  const hasThem = await parts.outages
    .keepTrying("take a run's turns", { runId }, () => parts.turnStore.regain(runId))
    .catch(() => undefined);
  if (hasThem === false)
    await claim.putAway(NO_CHANGE, Infinity, encodeResult({ steps: [], earlierAttempts })).catch(() => {});
  return hasThem !== true;
}

export function workflowMissing(name: string, version: number | undefined): Failure {
  const which = version === undefined ? 'The workflow' : `Version ${version} of the workflow`;
  return new Failure('workflow_missing', `${which} "${name}" is not registered.`, { harmless: true });
}

async function requireTenant(claim: Claim, id: string, { tenants, outages }: ClaimedRunParts): Promise<void> {
  if (tenants.find(id)) return;
  await outages.keepTrying("read a run's tenant", { runId: claim.run.id }, () => tenants.lookUp(id));
  if (!tenants.find(id)) throw new Failure('forbidden', `There is no tenant "${id}".`, { harmless: true });
}

async function findWorkflow(claim: Claim, { definition }: RunInput, parts: ClaimedRunParts): Promise<Workflow> {
  const { catalog, compiler, store, outages } = parts;
  const { id, workflow: name, version } = claim.run;
  if (definition !== undefined) {
    const { plan, findings } = compiler.compile(definition);
    if (plan) return { name, version, plan };
    throw invalidDefinition(findings);
  }
  // Deleting a workflow stops its runs from beginning, but leaves none half done.
  const lookUp = claim.hasJournal ? () => catalog.findBegun(name, version) : () => catalog.findAccepted(name, version);
  const find = async (): Promise<Workflow> => (await lookUp()) ?? Promise.reject(workflowMissing(name, version));
  for (const pause of LOOKUP_PAUSES_MS) {
    const workflow = await find().catch(() => undefined);
    if (workflow) return workflow;
    // Waits out an outage of the store, which says nothing about the workflow.
    await outages.keepTrying("read a run's workflow", { runId: id }, () => store.get(id));
    await sleep(pause);
  }
  return find();
}
