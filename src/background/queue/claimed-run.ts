import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../base/log.ts';
import { problemReply } from '../../engine/message/messages.ts';
import type { Workflow } from '../../engine/plan.ts';
import type { RunHandle, RunResult } from '../../engine/run-options.ts';
import { causeOf } from '../../failure/cause-of.ts';
import { Failure } from '../../failure/failure.ts';
import type { LiveCatalog } from '../../registry/live-catalog.ts';
import type { Launcher } from '../../runs/launcher.ts';
import { decodeInput, encodeInput, encodeResult, type RunInput } from '../../runs/run-input.ts';
import type { OutageRetry } from '../../store/outage-retry.ts';
import { type Claim, canRerun, type Outcome, type RunStore, type StoredRun } from '../../store/runs/run-store.ts';

export interface RunParts {
  store: RunStore;
  catalog: Pick<LiveCatalog, 'find' | 'findAccepted'>;
  launcher: Pick<Launcher, 'start' | 'room'>;
  log: Log;
  persistence: OutageRetry;
}

/** A definition that another instance has just saved may take a moment to arrive here. */
const LOOKUP_PAUSES_MS = [50, 200, 750, 2000];

/** Runs a claim and stores how it ended, or puts it back if it cannot begin now. Never rejects. */
export async function runClaim(claim: Claim, parts: RunParts, onStarted: () => void): Promise<void> {
  const { log, persistence } = parts;
  const fields = { runId: claim.run.id, workflow: claim.run.workflow };
  try {
    const outcome = await outcomeOf(claim, parts, onStarted);
    if (!outcome) return await persistence.keepTrying('put back a background run', fields, claim.release);
    if (await persistence.keepTrying("store a background run's result", fields, () => claim.finish(outcome))) return;
    log.warn({ ...fields, state: outcome.state }, 'A background run ended here after it was taken for interrupted');
  } catch (error) {
    log.error(
      { ...fields, ...causeOf(error) },
      "A background run's result was not stored; it will show as interrupted",
    );
  }
}

export function workflowMissing(name: string, version: number | undefined): Failure {
  const which = version === undefined ? 'The workflow' : `Version ${version} of the workflow`;
  return new Failure('workflow_missing', `${which} "${name}" is not registered.`, { harmless: true });
}

async function outcomeOf(claim: Claim, parts: RunParts, onStarted: () => void): Promise<Outcome | undefined> {
  try {
    const job = decodeInput(claim.input);
    const handle = start(claim, job, await findWorkflow(claim.run, parts), parts);
    if (!handle) return undefined;
    onStarted();
    claim.cancelled.addEventListener('abort', () => handle.cancel());
    return ranToItsEnd(await handle.result, job);
  } catch (error) {
    const failure = Failure.from(error);
    const { id: runId, workflow } = claim.run;
    parts.log.error({ runId, workflow, ...causeOf(error) }, 'A background run failed outside its steps');
    return {
      state: 'failed',
      ending: { durationMs: 0, status: failure.status, error: { code: failure.code, detail: failure.message } },
      result: encodeResult([], problemReply(failure, { runId })),
      input: claim.input,
    };
  }
}

async function findWorkflow(run: StoredRun, { catalog, store, persistence }: RunParts): Promise<Workflow> {
  const { id, workflow: name, version } = run;
  const find = async (): Promise<Workflow> =>
    (await catalog.findAccepted(name, version)) ?? Promise.reject(workflowMissing(name, version));
  for (const pause of LOOKUP_PAUSES_MS) {
    const workflow = await find().catch(() => undefined);
    if (workflow) return workflow;
    // Waits out an outage of the store, which says nothing about the workflow.
    await persistence.keepTrying("read a background run's workflow", { runId: id }, () => store.get(id));
    await sleep(pause);
  }
  return find();
}

/** Undefined if the run was cancelled first, or if the instance has filled up or begun to stop since the claim. */
function start(
  claim: Claim,
  { request, ...job }: RunInput,
  workflow: Workflow,
  { launcher }: RunParts,
): RunHandle | undefined {
  if (claim.cancelled.aborted) return undefined;
  const options = { ...job, id: claim.run.id, unattended: true, background: true };
  try {
    return launcher.start(workflow, request, options);
  } catch (error) {
    if (error instanceof Failure && error.status === 503) return undefined;
    throw error;
  }
}

function ranToItsEnd({ trace, reply, undone }: RunResult, job: RunInput): Outcome {
  const { state, steps, durationMs, error, uncertain, compensations, omittedSteps } = trace;
  return {
    state,
    ending: { durationMs, status: reply.status, error, uncertain, compensations, omittedSteps },
    result: encodeResult(steps, reply),
    input: canRerun(state) ? encodeInput({ ...job, undone }) : undefined,
  };
}
