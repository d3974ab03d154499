import { randomUUID } from 'node:crypto';
import type { AccessService } from '../access/access.ts';
import { anonymous, type Caller, may, permit } from '../access/caller.ts';
import { withTenantLimit } from '../access/tenant-rights.ts';
import type { BackgroundRuns } from '../background/queue/background-runs.ts';
import { systemClock } from '../base/clock.ts';
import { Lifetime } from '../base/lifetime.ts';
import { headerText } from '../engine/message/header-text.ts';
import { jsonRequest, type Reply, type RunRequest } from '../engine/message/messages.ts';
import type { DefinitionCompiler, Workflow } from '../engine/plan.ts';
import { timeoutOf } from '../engine/run/root-run.ts';
import { admit, checkAllowedEarly, LONGEST_KEY } from '../engine/scope/admission.ts';
import { RequestView } from '../engine/scope/request-view.ts';
import { Failure } from '../failure/failure.ts';
import type { Catalog } from '../registry/catalog.ts';
import { invalidDefinition } from '../registry/invalid-definition.ts';
import { footprintOf, type RunFootprint } from '../runs/footprint.ts';
import type { JournalledRun } from '../runs/journalled-run.ts';
import { type JournalledRuns, newRun } from '../runs/journalled-runs.ts';
import type { KeyedRequest, KeyedRuns } from '../runs/keyed-runs.ts';
import type { Launcher } from '../runs/launcher.ts';
import { readableRequest } from '../runs/readable-request.ts';
import { acceptedReply, continuesReply, replayed, waitingReply } from '../runs/replies.ts';
import { encodeInput, type RunInput } from '../runs/run-input.ts';
import { type TenantSources, tenantOfRun } from '../runs/run-tenant.ts';
import type { RunStore } from '../store/runs/run-store.ts';
import { listRunnable } from './runnable.ts';
import type { ExecuteCall, ExecutionService, Runnable } from './service.ts';

export interface WorkflowCallParts extends TenantSources {
  access: Pick<AccessService, 'removeKeys'>;
  catalog: Catalog;
  compiler: DefinitionCompiler;
  launcher: Launcher;
  journalled: JournalledRuns;
  keyed: KeyedRuns;
  background: Pick<BackgroundRuns, 'accept'>;
  store: RunStore;
  /** False for a store in memory, which no crash leaves a journal in. */
  outlivesProcess: boolean;
}

const NO_PARAMS: Record<string, string> = {};
const RESPOND_ASYNC = /(?:^|,)\s*respond-async\s*(?:$|[,;])/i;

/** Finds the workflow that a caller asks for, checks that it may, and runs it in the lightest way that is safe. */
export class WorkflowCalls implements ExecutionService {
  readonly #parts: WorkflowCallParts;
  /** Callers who wait for another request's run. */
  readonly #repeats = new Lifetime();
  #isDraining = false;

  constructor(parts: WorkflowCallParts) {
    this.#parts = parts;
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  drain(): void {
    this.#isDraining = true;
  }

  /** Tells the callers who still wait for another request's run that it goes on. */
  releaseRepeats(): void {
    this.#repeats.stop(stopping());
  }

  hasRoute(path: string): boolean {
    return this.#parts.catalog.hasRoute(path);
  }

  listRunnable(caller: Caller): Promise<Runnable[]> {
    return listRunnable(caller, this.#parts.catalog, this.#parts.environment);
  }

  async findRunnable(caller: Caller, name: string): Promise<Runnable> {
    const { workflow } = this.#find({ caller, name, request: jsonRequest({}) });
    return { workflow, footprint: await footprintOf(workflow, this.#parts.catalog) };
  }

  async screen(call: ExecuteCall): Promise<void> {
    if (this.#isDraining) throw stopping();
    const { catalog, launcher, environment } = this.#parts;
    const { workflow } = this.#find(call);
    const footprint = await footprintOf(workflow, catalog);
    if (footprint.writes > 0) checkMethod(call, workflow);
    checkAllowedEarly(workflow.plan.program, call.caller, environment);
    if (!wantsAsync(call)) launcher.checkRoom(workflow.name, footprint);
  }

  async execute(call: ExecuteCall): Promise<Reply> {
    if (this.#isDraining) throw stopping();
    const { catalog, launcher, environment, outlivesProcess } = this.#parts;
    const { timeout, definition } = call;
    const caller = withTenantLimit(call.caller);
    const { workflow, params } = this.#find(call);
    const { plan } = workflow;
    const { method, path, query, headers, body } = call.request;
    const request = { method, path, params, query, headers, body };
    const tracing = footprintOf(workflow, catalog);
    const footprint = tracing instanceof Promise ? await tracing : tracing;
    if (footprint.writes > 0) checkMethod(call, workflow);
    if (footprint.forwarded.length > 0) this.#parts.access.removeKeys(headers, footprint.forwarded, call.caller);
    const { allow, idempotencyKey } = plan.program;
    const isAsync = wantsAsync(call);
    // These parse or store the body before there is a run to count it.
    if (body.length > 0 && (allow || idempotencyKey || isAsync || plan.program.tenant))
      call.memory?.take(new RequestView(request).costOfBody(plan.program));
    const tenant = plan.program.tenant && (await tenantOfRun(workflow, request, caller, this.#parts));
    const ownKey =
      allow || idempotencyKey ? await admit(plan.program, request, caller, environment, tenant) : undefined;
    const key = ownKey ?? (footprint.writes > 0 || footprint.awaits ? keyInHeader(request) : undefined);
    const isDurable =
      footprint.awaits || footprint.takesTurns || (footprint.writes > 1 && plan.durable && outlivesProcess);

    if (key === undefined && !isAsync && !isDurable) {
      call.memory?.clear();
      const run = launcher.start(workflow, request, {
        caller,
        tenant,
        timeout,
        isAdmitted: true,
        upstreams: footprint.upstreams,
      });
      call.onHangUp?.(() => run.abandon());
      return (await run.result).reply;
    }
    const input = { request, caller, tenant: tenant?.id, definition, isAdmitted: true };
    if (key !== undefined)
      return this.#runOnce({ workflow, input, key, isOwnKey: ownKey !== undefined }, isAsync, call, footprint);
    input.request = readableRequest(request, plan, footprint);
    return isAsync
      ? this.#parts.background.accept(workflow, input)
      : this.#runJournalled(workflow, input, call, footprint);
  }

  #runJournalled(
    workflow: Workflow,
    input: RunInput,
    call: ExecuteCall,
    { upstreams, awaits, takesTurns }: RunFootprint,
  ): Promise<Reply> {
    const { store, journalled } = this.#parts;
    const claim = store.begin(newRun(randomUUID(), workflow, input, false), encodeInput(input));
    call.memory?.clear();
    return replyOf(
      journalled.start(claim, workflow, input, { timeout: call.timeout, upstreams, awaits, takesTurns }),
      call,
    );
  }

  async #runOnce(
    keyed: KeyedRequest,
    isAsync: boolean,
    call: ExecuteCall,
    { upstreams, awaits, takesTurns }: RunFootprint,
  ): Promise<Reply> {
    const { journalled, launcher } = this.#parts;
    const { workflow } = keyed;
    const tenant = keyed.input.tenant === undefined ? undefined : this.#parts.tenants.find(keyed.input.tenant);
    if (!isAsync) launcher.checkRoom(workflow.name, { upstreams, tenant });
    const patience = Math.min(call.timeout ?? Infinity, timeoutOf(workflow, false));
    const waiting = new Lifetime(this.#repeats);
    const stopTimer = systemClock.after(patience, () => waiting.stop(stopping()), 'limit');
    try {
      const outcome = await this.#parts.keyed.submit({ ...keyed, whileWaiting: isAsync ? undefined : waiting });
      const { runId } = outcome;
      if (outcome.kind === 'accepted') return isAsync ? acceptedReply(runId) : waitingReply(runId, outcome.earlyReply);
      if (outcome.kind === 'ended') {
        const empty = { status: 204, headers: { 'bridge-run-id': runId }, body: '' };
        return replayed((outcome.isSame && outcome.ended.result.sent) || empty);
      }
      call.memory?.clear();
      const run =
        outcome.kind === 'claimed' &&
        journalled.startOrQueue(outcome.claim, workflow, outcome.input, {
          timeout: call.timeout,
          upstreams,
          awaits,
          takesTurns,
        });
      if (run) return replyOf(run, call);
      return outcome.kind === 'claimed' && awaits ? waitingReply(runId) : continuesReply(runId);
    } finally {
      stopTimer();
      waiting.close();
    }
  }

  #find({ caller, name, definition, request, params = NO_PARAMS }: ExecuteCall): {
    workflow: Workflow;
    params: Record<string, string>;
  } {
    const { catalog } = this.#parts;
    if (definition !== undefined) return { workflow: this.#compileInline(definition, caller), params: NO_PARAMS };
    const named = name === undefined ? undefined : catalog.current(name);
    const found =
      name === undefined ? catalog.match(request.method, request.path) : named && { workflow: named, params };
    if (found?.workflow.plan.access === 'anonymous') return found;
    // Strangers do not learn which names exist.
    if (name !== undefined || found) permit(caller, 'execute');
    if (!found || found.workflow.plan.access === 'internal') {
      const hint =
        found && may(caller, 'edit') ? ' Its access is "internal", so only other workflows and triggers run it.' : '';
      throw new Failure(
        'not_found',
        name === undefined ? 'No workflow has this route.' : `There is no workflow "${name}" to execute.${hint}`,
      );
    }
    if (caller.mayExecute?.(found.workflow.name) === false) {
      throw new Failure(
        'forbidden',
        `The workflow "${found.workflow.name}" is not among this ${caller.isEndUser ? "issuer's" : "key's"} "workflows".`,
      );
    }
    return found;
  }

  #compileInline(definition: string, caller: Caller): Workflow {
    permit(caller, 'edit');
    const { plan, findings } = this.#parts.compiler.compile(definition);
    if (plan) return { name: 'inline', version: 0, plan };
    throw invalidDefinition(findings);
  }
}

function replyOf(run: JournalledRun, { onHangUp }: ExecuteCall): Promise<Reply> {
  onHangUp?.(() => run.abandon());
  return run.reply;
}

function wantsAsync({ caller, request: { headers } }: ExecuteCall): boolean {
  return headers.prefer !== undefined && caller !== anonymous && RESPOND_ASYNC.test(String(headers.prefer));
}

/** Link checkers, proxies and browsers send requests of their own, which must not set a write off. */
function checkMethod({ name, request: { method } }: ExecuteCall, { plan: { route } }: Workflow): void {
  if (name === undefined) {
    if (method === 'HEAD' && route?.method !== 'HEAD') throw wrongMethod([route?.method ?? 'POST']);
    return;
  }
  const allow = route ? [...new Set(['POST', route.method])] : ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];
  const isRefused = route ? !allow.includes(method) : method === 'HEAD' || method === 'OPTIONS';
  if (isRefused) throw wrongMethod(allow);
}

function wrongMethod(allow: string[]): Failure {
  return new Failure('method_not_allowed', `The workflow can write, so it takes only ${allow.join(', ')}.`, {
    members: { allow },
  });
}

function keyInHeader({ headers }: RunRequest): string | undefined {
  // The standard writes the key as a quoted string, and most clients leave the quotes out.
  const key = headerText(headers, 'idempotency-key')
    ?.trim()
    .replace(/^"(.*)"$/s, '$1');
  if (key === undefined || (key.length > 0 && key.length <= LONGEST_KEY)) return key;
  throw new Failure('bad_request', `An Idempotency-Key must have 1 to ${LONGEST_KEY} characters.`);
}

function stopping(): Failure {
  return new Failure('unavailable', 'The bridge is stopping.');
}
