import type { Caller } from '../../access/caller.ts';
import type { CallMemory } from '../../base/call-memory.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { problemReply, type Reply, type RunRequest } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { requestDigest } from '../../runs/readable-request.ts';
import { replayed } from '../../runs/replies.ts';
import { reportedFailure } from '../../service/reported-failure.ts';
import type { BridgeService } from '../../service/service.ts';
import { changedNothing } from './advice.ts';
import type { Tool } from './tool.ts';
import { toolRequest } from './tool-request.ts';
import { UnheardReplies } from './unheard-replies.ts';
import { wholeReply } from './whole-reply.ts';

/** The other end: one HTTP request, or the process at the end of a pipe. */
export interface Client {
  readonly caller: Caller;
  readonly headers: HeaderFields;
  /** Within which its request ids are unique. Without one, it cancels a call only by hanging up. */
  readonly session: string | undefined;
  readonly memory?: CallMemory;
  readonly timeout?: number | undefined;
  onHangUp?(listener: () => void): void;
}

/** A cancellation and the reply can cross on the way, and the client then drops the reply. */
const CROSSING_MS = 2000;

/**
 * Runs tools. An agent that gives up on a call usually makes it again, but a run that has written is never cut off.
 * So the next equal call gets the reply that nobody heard, instead of a second payment.
 */
export class ToolCalls {
  readonly #service: BridgeService;
  readonly #unheard = new UnheardReplies();
  readonly #cancellable = new Map<string, AbortController>();
  readonly #running = new Set<Promise<Reply>>();

  constructor(service: BridgeService) {
    this.#service = service;
  }

  /** To be called before anything is awaited for the request `id`, so that no cancellation is missed. */
  watch(client: Client, id: unknown): { gaveUp: AbortSignal; done(): void } {
    const controller = new AbortController();
    client.onHangUp?.(() => controller.abort());
    if (client.session === undefined) return { gaveUp: controller.signal, done: () => {} };
    const name = nameOf(client, id);
    this.#cancellable.set(name, controller);
    const forget = (): unknown => this.#cancellable.get(name) === controller && this.#cancellable.delete(name);
    return { gaveUp: controller.signal, done: () => void setTimeout(forget, CROSSING_MS).unref() };
  }

  cancel(client: Client, id: unknown): void {
    this.#cancellable.get(nameOf(client, id))?.abort();
  }

  /** Resolves when the runs that were too far along to be cancelled have ended. */
  async cancelAll(): Promise<void> {
    for (const controller of this.#cancellable.values()) controller.abort();
    await Promise.all(this.#running);
  }

  /** Throws a Failure only for arguments that make no request. */
  run(tool: Tool, given: JsonObject, client: Client, gaveUp: AbortSignal): Promise<Reply> {
    const request = toolRequest(tool, given, client.headers);
    const execute = (): Promise<Reply> => this.#execute(tool, request, client, gaveUp);
    if (tool.isReadOnly || request.headers['idempotency-key'] !== undefined) return execute();

    const { workflow, footprint } = tool;
    const inOrder = toolRequest(tool, withSortedKeys(given) as JsonObject, client.headers);
    const digest = requestDigest(inOrder, client.caller, workflow.plan, footprint);
    const asked = JSON.stringify([client.caller.id, workflow.name, digest]);
    const earlier = this.#unheard.take(asked);
    const reply = earlier?.then((first) => (changedNothing(first) ? execute() : replayed(first))) ?? execute();
    whenAborted(gaveUp, () => this.#unheard.keep(asked, reply));
    return reply;
  }

  #execute({ workflow }: Tool, request: RunRequest, client: Client, gaveUp: AbortSignal): Promise<Reply> {
    const { execution, log } = this.#service;
    const { caller, memory, timeout } = client;
    const onHangUp = (listener: () => void): void => whenAborted(gaveUp, listener);
    const reply = execution
      .execute({ caller, name: workflow.name, request, params: request.params, memory, timeout, onHangUp })
      .then(wholeReply)
      .catch((error) => problemReply(reportedFailure(error, log)));
    this.#running.add(reply);
    return reply.finally(() => this.#running.delete(reply));
  }
}

function nameOf({ caller, session }: Client, id: unknown): string {
  return JSON.stringify([caller.id, session, String(id)]);
}

function whenAborted(signal: AbortSignal, listener: () => void): void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener);
}

/** A model that writes its arguments anew may put them in another order. */
function withSortedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, withSortedKeys(item)]));
}
