import { host } from './access/caller.ts';
import type { Log } from './base/log.ts';
import { loadConfig, parseConfig } from './config/load.ts';
import type { ConfigInput } from './config/schema.ts';
import type { Environment } from './config/substitute.ts';
import { readWhole } from './data/files/bytes.ts';
import { attachmentNamed } from './data/files/disposition.ts';
import { UNTYPED } from './data/files/file-value.ts';
import type { Json } from './data/json.ts';
import { parseJson, stringifyJson } from './data/json-text.ts';
import { decodeText } from './data/text.ts';
import { formatFindings } from './document/excerpt.ts';
import type { Finding } from './document/finding.ts';
import { jsonRequest, type Reply, type RunRequest } from './engine/message/messages.ts';
import { lowerCaseKeys } from './engine/message/text-fields.ts';
import { Failure } from './failure/failure.ts';
import type { Saved } from './registry/workflow-service.ts';
import { createService } from './service/create-service.ts';
import type { Extension } from './service/plugins/load-plugins.ts';
import type { BridgeService } from './service/service.ts';
import { type Transformed, type TransformRequest, transformDocument } from './service/transform.ts';
import { type Listeners, type ListenOptions, listen } from './transports/listen.ts';

export interface BridgeOptions {
  /** The configuration, or the path of its file. */
  config?: ConfigInput | string;
  /** The data folder. With neither it nor a `store`, nothing outlives the process. */
  data?: string;
  /** Steps and functions, beside those of the configuration's `plugins`. */
  plugins?: readonly Extension[];
  /** The key named `admin`, for callers that come through `listen`. */
  adminKey?: string;
  /** By default nothing is logged. A pino logger fits. */
  log?: Log;
  /** By default the process's. */
  env?: Environment;
}

/** A definition as JSON or YAML text, or as an object. */
export type Definition = string | object;

export interface ExecuteOptions {
  headers?: Record<string, string>;
  /** Milliseconds; it can only shorten the workflow's own timeout. */
  timeout?: number;
  /** Aborting is hanging up: the run is cancelled unless it has written. */
  signal?: AbortSignal;
}

/** A run's reply, whether it succeeded or not. */
export interface BridgeReply {
  status: number;
  /** The status is below 400. */
  ok: boolean;
  runId: string;
  headers: Reply['headers'];
  bytes: Uint8Array;
  text(): string;
  /** A number that a double would round is an ExactNumber. Null for an empty body. */
  json<T = Json>(): T;
}

export interface Bridge {
  /** Rejects with an `invalid_definition` Failure, whose `facts.members.findings` lists the mistakes. */
  register(name: string, definition: Definition): Promise<Saved>;
  check(definition: Definition): Finding[];
  /**
   * `input` is the request's body: bytes, a Blob, FormData, or else JSON.
   * Rejects with a Failure only where no run began, such as for an unknown name.
   */
  execute(name: string, input?: object, options?: ExecuteOptions): Promise<BridgeReply>;
  /** Converts a document between JSON and XML. */
  transform(request: TransformRequest): Promise<Transformed>;
  /** Also serves REST, the UI or gRPC, until `close`. */
  listen(options: ListenOptions): Promise<Omit<Listeners, 'close'>>;
  /** All that REST offers. Its methods take a caller: pass `host`. */
  readonly service: BridgeService;
  /** Finishes the runs in flight or hands them over, and lets go of everything. */
  close(): Promise<void>;
}

/** A bridge inside this process. Rejects with a StartError that says what is wrong with its setup. */
export async function createBridge(options: BridgeOptions = {}): Promise<Bridge> {
  const { data, plugins, adminKey, log, env = process.env } = options;
  const config =
    typeof options.config === 'string' ? loadConfig(options.config, env) : parseConfig(options.config ?? {});
  const service = await createService({ config, dataFolder: data, extensions: plugins, adminKey, log, env });
  const listening: Listeners[] = [];
  service.startTriggers();
  service.startSchedules();
  return {
    service,
    register: (name, definition) =>
      service.workflows.save(host, name, asText(definition)).catch((error) => {
        throw withFindings(error, name);
      }),
    check: (definition) => service.drafts.check(host, asText(definition)).findings,
    execute: (name, input = {}, settings = {}) => execute(service, name, input, settings),
    transform: (request) => transformDocument(host, request, config.limits),
    async listen(ports) {
      const listeners = await listen(service, ports);
      listening.push(listeners);
      return { url: listeners.url, grpcUrl: listeners.grpcUrl };
    },
    async close() {
      // With no store, a background run that is still queued would be lost.
      if (data === undefined && config.store === undefined && service.isReady) await service.backgroundIdle();
      await service.drain();
      await Promise.all(listening.splice(0).map((listeners) => listeners.close()));
      await service.close();
    },
  };
}

function asText(definition: Definition): string {
  return typeof definition === 'string' ? definition : stringifyJson(definition);
}

/** A program that does not catch the error shows only its message. */
function withFindings(error: unknown, name: string): unknown {
  if (!(error instanceof Failure) || error.code !== 'invalid_definition') return error;
  const findings = formatFindings(name, error.facts.members?.findings as Finding[]);
  return new Failure(error.code, `${error.message}\n${findings}`, error.facts);
}

async function requestWith(content: Uint8Array | Blob | FormData): Promise<RunRequest> {
  const message = new Response(content as Blob);
  const headers: RunRequest['headers'] = { 'content-type': message.headers.get('content-type') || UNTYPED };
  if (content instanceof File) headers['content-disposition'] = attachmentNamed(content.name);
  return { ...jsonRequest(null), headers, body: Buffer.from(await message.arrayBuffer()) };
}

async function execute(
  service: BridgeService,
  name: string,
  input: object,
  { headers = {}, timeout, signal }: ExecuteOptions,
): Promise<BridgeReply> {
  const isBody = input instanceof Uint8Array || input instanceof Blob || input instanceof FormData;
  const request = isBody ? await requestWith(input) : jsonRequest(input as Json);
  signal?.throwIfAborted();
  Object.assign(request.headers, lowerCaseKeys(headers));
  let hangUp = (): void => {};
  const onHangUp = (listener: () => void): void => {
    hangUp = listener;
    signal?.addEventListener('abort', listener);
  };
  const reply = await service.execution
    .execute({ caller: host, name, request, timeout, onHangUp })
    .finally(() => signal?.removeEventListener('abort', hangUp));
  const bytes = await readWhole(reply.body);
  const text = (): string => decodeText(bytes, reply.headers['content-type'] as string | undefined);
  return {
    status: reply.status,
    ok: reply.status < 400,
    runId: String(reply.headers['bridge-run-id']),
    headers: reply.headers,
    bytes,
    text,
    json: <T>() => (bytes.length === 0 ? null : parseJson(text(), { nesting: Number.POSITIVE_INFINITY })) as T,
  };
}
