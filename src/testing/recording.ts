import { isUtf8 } from 'node:buffer';
import { definedFields } from '../base/defined-fields.ts';
import { StreamedBytes } from '../data/files/bytes.ts';
import { describingFiles } from '../data/files/files-in.ts';
import type { Json, JsonObject } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { formatOf } from '../data/media-type.ts';
import type { Ports } from '../engine/ports/ports.ts';
import type { UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import { describeRequest } from './canned-upstream.ts';
import { describePublish, describeStart, describeTask } from './canned-work.ts';
import { bodyValue, headerValues, type Message } from './messages.ts';

/** A call, and its outcome once it has one, both as a test file writes them. */
export interface RecordedCall {
  list: 'upstreams' | 'tasks' | 'starts' | 'publishes' | 'signals' | 'plugins';
  call: JsonObject;
  outcome: JsonObject;
}

type Reach = Pick<Ports, 'upstream' | 'background' | 'publisher' | 'signals' | 'plugins'>;

/** More would make no useful test, and a run with `perBatch` must not come to hold all its pages. */
export const MAX_RECORDED_BYTES = 2 ** 20;
const CALL_OVERHEAD = 1024;

/** They describe one transfer, and a workflow has no use for them. */
const TRANSFER_HEADERS = new Set(['connection', 'content-length', 'date', 'keep-alive', 'transfer-encoding']);

/** Notes what a run asks of the world and what it is told, so that a test file can replay it. */
export class Recording {
  /** In the order in which they began. */
  readonly calls: RecordedCall[] = [];
  /** As a test file expects them. */
  readonly sentSignals: JsonObject[] = [];
  readonly baseUrls: Record<string, string> = {};
  /** The recorded requests and replies as they were, in which credentials can be looked for. */
  readonly messages: (Message & { url?: string })[] = [];
  readonly ports: Reach;
  #bytes = 0;

  constructor({ upstream, background, publisher, signals, plugins }: Reach) {
    this.ports = {
      upstream: {
        baseUrl: (connection, cancellation) => {
          const keep = (baseUrl: string): string => {
            this.baseUrls[connection] = baseUrl;
            return baseUrl;
          };
          const baseUrl = upstream.baseUrl(connection, cancellation);
          return typeof baseUrl === 'string' ? keep(baseUrl) : baseUrl.then(keep);
        },
        send: (request, cancellation) => {
          if (request.body instanceof StreamedBytes) this.#bytes += request.body.size;
          return this.#note('upstreams', upstream.send(request, cancellation), {
            call: () => {
              this.messages.push({ ...request, url: request.path });
              return { request: describeRequest(request) };
            },
            success: (response) => {
              this.messages.push(response);
              if (response.file) this.#bytes += MAX_RECORDED_BYTES;
              return { response: describeResponse(response) };
            },
            error: (failure) => (wasStopped(failure) ? 'hang' : failure.facts.harmless ? 'refused' : 'reset'),
          });
        },
      },
      background: {
        task: (task, wait) =>
          this.#note('tasks', background.task(task, wait), {
            call: () => describeTask(task),
            success: (output) => ({ output }),
            error: (failure) =>
              wasStopped(failure) ? 'unclaimed' : failure.facts.harmless ? 'failed' : 'leaseExpired',
          }),
        start: (child) =>
          this.#note('starts', background.start(child), {
            call: () => describeStart(child),
            success: (runId) => ({ runId }),
            error: () => 'refused',
          }),
      },
      publisher: {
        publish: (broker, message, cancellation) =>
          this.#note('publishes', publisher.publish(broker, message, cancellation), {
            call: () => describePublish(broker, message),
            success: ({ messageId }) => ({ messageId }),
            error: (failure) => (failure.facts.harmless ? 'refused' : 'unconfirmed'),
          }),
      },
      signals: {
        send: (signal, whileAway) => {
          const sent = definedFields({ key: signal.key, value: signal.value });
          this.#bytes += stringifyJson(sent).length;
          if (this.isComplete) this.sentSignals.push(sent);
          return signals.send(signal, whileAway);
        },
        forgo: (wait, whileAway) => signals.forgo(wait, whileAway),
        // An await that got no signal is replayed by giving none.
        receive: (wait) =>
          signals.receive(wait).then((value) =>
            this.#note('signals', Promise.resolve(value), {
              call: () => ({ key: wait.key }),
              success: () => ({ value }),
              error: () => 'failed',
            }),
          ),
      },
      plugins: {
        refuseWrite: plugins?.refuseWrite?.bind(plugins),
        run: (call, perform) => {
          const output = plugins ? plugins.run(call, perform) : perform();
          // One that only holds other steps runs again in a replay, as they do.
          if (call.hasChildren && !call.writes) return output;
          return this.#note('plugins', output, {
            call: () => ({ step: call.step }),
            success: (output) => ({ output: describingFiles(output) }),
            error: (failure) => (call.writes && !failure.facts?.harmless ? 'uncertain' : 'failed'),
          });
        },
      },
    };
  }

  get isComplete(): boolean {
    return this.#bytes <= MAX_RECORDED_BYTES;
  }

  async #note<T>(
    list: RecordedCall['list'],
    work: Promise<T>,
    describe: { call(): JsonObject; success(result: T): JsonObject; error(failure: Failure): string },
  ): Promise<T> {
    if (!this.isComplete) return work;
    const recorded: RecordedCall = { list, call: describe.call(), outcome: {} };
    this.calls.push(recorded);
    try {
      const result = await work;
      recorded.outcome = describe.success(result);
      return result;
    } catch (failure) {
      recorded.outcome = { error: describe.error(failure as Failure) };
      if (list === 'plugins') recorded.outcome.code = Failure.from(failure).code;
      throw failure;
    } finally {
      this.#bytes += stringifyJson(recorded).length + CALL_OVERHEAD;
      if (!this.isComplete) this.calls.splice(this.calls.indexOf(recorded), 1);
    }
  }
}

function wasStopped({ code }: Failure): boolean {
  return code === 'timeout' || code === 'cancelled';
}

function describeResponse(response: UpstreamResponse): JsonObject {
  const kept = Object.entries(headerValues(response.headers)).filter(([name]) => !TRANSFER_HEADERS.has(name));
  return { status: response.status, headers: Object.fromEntries(kept), ...describeBody(response) };
}

function describeBody(response: UpstreamResponse): JsonObject {
  const { headers, body } = response;
  if (!isUtf8(body) || body.includes(0)) return { base64: body.toString('base64') };
  const value: Json = formatOf(String(headers['content-type'])) === 'json' ? bodyValue(response) : null;
  // Text in a test file is sent as it is, so a JSON string must keep its quotes.
  return definedFields({ body: typeof value === 'object' && value !== null ? value : body.toString() || undefined });
}
