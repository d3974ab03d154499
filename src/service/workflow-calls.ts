import { anonymous, type Caller, may, permit } from '../access/caller.ts';
import type { BackgroundRuns } from '../background/queue/background-runs.ts';
import { jsonReply, type Reply, type RunRequest } from '../engine/message/messages.ts';
import type { DefinitionCompiler, Workflow } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import type { Catalog } from '../registry/catalog.ts';
import { invalidDefinition } from '../registry/invalid-definition.ts';
import type { Launcher } from '../runs/launcher.ts';
import type { ExecuteCall, ExecutionService } from './service.ts';

export interface WorkflowCallParts {
  catalog: Catalog;
  compiler: DefinitionCompiler;
  launcher: Launcher;
  background: Pick<BackgroundRuns, 'accept'>;
}

const NO_PARAMS: Record<string, string> = {};
const RESPOND_ASYNC = /(?:^|,)\s*respond-async\s*(?:$|[,;])/i;

/** Finds the workflow that a caller asks for, checks that it may, and runs it. */
export class WorkflowCalls implements ExecutionService {
  isDraining = false;
  readonly #parts: WorkflowCallParts;

  constructor(parts: WorkflowCallParts) {
    this.#parts = parts;
  }

  async execute(call: ExecuteCall): Promise<Reply> {
    if (this.isDraining) throw new Failure('unavailable', 'The bridge is stopping.');
    const { caller, timeout } = call;
    const { workflow, params } = this.#find(call);
    const { method, path, query, headers, body } = call.request;
    const request = { method, path, params, query, headers, body };
    // An inline definition is not stored, so it could not be run after a restart.
    if (
      headers.prefer !== undefined &&
      caller !== anonymous &&
      call.definition === undefined &&
      RESPOND_ASYNC.test(String(headers.prefer))
    ) {
      return this.#accept(workflow, request, caller);
    }
    const run = this.#parts.launcher.start(workflow, request, { caller, timeout });
    call.onHangUp?.(() => run.abandon());
    return (await run.result).reply;
  }

  #find({ caller, name, definition, request }: ExecuteCall): { workflow: Workflow; params: Record<string, string> } {
    const { catalog } = this.#parts;
    if (definition !== undefined) return { workflow: this.#compileInline(definition, caller), params: NO_PARAMS };
    const named = name === undefined ? undefined : catalog.current(name);
    const found =
      name === undefined
        ? catalog.match(request.method, request.path)
        : named && { workflow: named, params: NO_PARAMS };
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
      throw new Failure('forbidden', `The workflow "${found.workflow.name}" is not among this key's "workflows".`);
    }
    return found;
  }

  #compileInline(definition: string, caller: Caller): Workflow {
    permit(caller, 'edit');
    const { plan, findings } = this.#parts.compiler.compile(definition);
    if (plan) return { name: 'inline', version: 0, plan };
    throw invalidDefinition(findings);
  }

  async #accept(workflow: Workflow, request: RunRequest, caller: Caller): Promise<Reply> {
    const runId = await this.#parts.background.accept(workflow, request, caller);
    const reply = jsonReply({ runId }, 202);
    Object.assign(reply.headers, {
      location: `/api/runs/${runId}`,
      'bridge-run-id': runId,
      'preference-applied': 'respond-async',
    });
    return reply;
  }
}
