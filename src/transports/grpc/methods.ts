import { type Action, anonymous, type Caller, permit } from '../../access/caller.ts';
import { hideOwnCookies } from '../../access/cookies.ts';
import type { CallMemory } from '../../base/call-memory.ts';
import { asBuffer, NO_BYTES, StreamedBytes } from '../../data/files/bytes.ts';
import type { Reply, RunRequest } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import type { Precondition } from '../../registry/workflow-service.ts';
import type { BridgeService } from '../../service/service.ts';
import { transformDocument } from '../../service/transform.ts';
import { restApi } from '../rest/api.ts';
import { splitUrl } from '../rest/http-call.ts';
import { bodyTooLarge, describeUnpacked } from '../rest/request-body.ts';
import { protobufCodec } from './codecs.ts';
import { bridgeService, type ExecuteRequest, methodOf, type Requests } from './contract.ts';
import { toHeaders, toPairs, toQuery } from './pairs.ts';

export interface CallContext {
  /** The metadata that the bridge reads: credentials and trace context. */
  headers: HeaderFields;
  address: string;
  /** `timeout` is the milliseconds left until the caller's deadline. */
  call: { readonly timeout: number | undefined; readonly memory: CallMemory };
  /** What the adapter sends ahead of a large body. */
  head: Buffer | undefined;
  onHangUp(listener: () => void): void;
}

/** A large message is not read until its handler asks for it. */
export type Incoming<Request> = Request | (() => Promise<Request>);

export type Handler<Request> = (request: Incoming<Request>, context: CallContext) => object | Promise<object>;

export function received<Request>(incoming: Incoming<Request>): Request | Promise<Request> {
  return isUnread(incoming) ? incoming() : incoming;
}

function isUnread<Request>(incoming: Incoming<Request>): incoming is () => Promise<Request> {
  return typeof incoming === 'function';
}

const forwardRequest = methodOf(bridgeService, 'Forward').requestType;

/** The methods of the .proto file. Each gives its response, or throws a Failure. */
export function bridgeMethods(service: BridgeService): { [Name in keyof Requests]: Handler<Requests[Name]> } {
  const { access, workflows, execution, config } = service;
  const { requestBody } = config.limits;
  const rest = restApi(service);

  /** `action` is what a large message needs before it is read. */
  const withCaller =
    <Request>(
      action: Action | undefined,
      work: (caller: Caller, request: Request, context: CallContext) => object,
    ): Handler<Request> =>
    (request, context) =>
      access.withCaller(context.headers, context.address, (caller) => {
        context.call.memory.identify(caller === anonymous);
        if (!isUnread(request)) return work(caller, request, context);
        if (action) permit(caller, action);
        return request().then((message) => work(caller, message, context));
      });

  // A `bytes` field that was left out is an empty array, not a Buffer.
  const bodyOf = (bytes: Uint8Array): Uint8Array => {
    if (bytes.length > requestBody) throw bodyTooLarge(requestBody);
    return bytes.length === 0 ? NO_BYTES : bytes;
  };

  return {
    // Only the message says which workflow is meant, and that may be open to strangers.
    Execute: withCaller(undefined, async (caller, message, { headers, call: { timeout, memory }, onHangUp }) => {
      const request = runRequest(message, headers, bodyOf(message.body));
      const name = message.name || undefined;
      const definition = message.definition || undefined;
      return toResponse(await execution.execute({ caller, name, definition, request, timeout, onHangUp, memory }));
    }),
    Transform: withCaller(
      'convert',
      (caller, { payload, sourceFormat: source, targetFormat: target, lists }, { call }) =>
        transformDocument(caller, { payload: bodyOf(payload), source, target, lists }, config.limits, call.memory),
    ),
    RegisterWorkflow: withCaller('edit', (caller, { name, definition, expectedVersion }) =>
      workflows.save(caller, name, definition, precondition(expectedVersion)),
    ),
    GetWorkflow: withCaller('view', async (caller, { name, version }) => {
      const workflow = await workflows.get(caller, name, version || undefined);
      return { ...workflow, definition: workflow.source };
    }),
    ListWorkflows: withCaller('view', (caller) => ({ workflows: workflows.list(caller) })),
    DeleteWorkflow: withCaller('edit', async (caller, { name, expectedVersion }) => {
      await workflows.delete(caller, name, precondition(expectedVersion));
      return {};
    }),
    // The address is the adapter's own: one that it reported could be made up, to get round the count of failed sign-ins.
    Forward: async (incoming, { address, call: { timeout, memory }, head, onHangUp }) => {
      const first = head ? protobufCodec.decode<Requests['Forward']>(forwardRequest, head) : await received(incoming);
      const { method, url, secure } = first;
      const headers = toHeaders(first.headers);
      const readBody = async (): Promise<Uint8Array> => {
        const body = bodyOf((await received(incoming)).body);
        describeUnpacked(headers, body);
        return body;
      };
      const call = { method, url, headers, body: bodyOf(first.body), secure, address, timeout, onHangUp, memory };
      return toResponse(await rest.handle({ ...call, readBody: head && readBody }), first.takesPieces);
    },
    GetLimits: () => ({ requestBody: Math.min(requestBody, 2 ** 31 - 1) }),
  };
}

function runRequest(message: ExecuteRequest, metadata: HeaderFields, body: Uint8Array): Omit<RunRequest, 'params'> {
  const { name, definition, method, contentType } = message;
  if ((name ? 1 : 0) + (definition ? 1 : 0) + (message.path ? 1 : 0) !== 1) {
    throw new Failure('bad_request', 'Execute takes exactly one of `name`, `definition` and `path`.');
  }
  if (message.path && !(method && message.path.startsWith('/'))) {
    throw new Failure('bad_request', '`path` must start with / and come with a `method`.');
  }
  const { path, query: inPath } = splitUrl(message.path || `/execute/${encodeURIComponent(name)}`);
  const listed = toQuery(message.query);
  const query = inPath && listed ? `${inPath}&${listed}` : inPath || listed;
  const headers = message.headers.length === 0 ? metadata : { ...metadata, ...givenHeaders(message) };
  if (contentType) headers['content-type'] = contentType;
  else if (body.length > 0) headers['content-type'] ??= 'application/json';
  return { method: method.toUpperCase() || 'POST', path, query, headers, body };
}

/** A client may pass on the headers of a request that it was sent. */
function givenHeaders(message: ExecuteRequest): HeaderFields {
  const { 'bridge-key': _, ...headers } = toHeaders(message.headers);
  hideOwnCookies(headers);
  return headers;
}

function toResponse({ status, headers, body }: Reply, takesPieces = false): object {
  const isStreamed = body instanceof StreamedBytes;
  return {
    status,
    headers: toPairs(headers),
    body: isStreamed ? body : asBuffer(body),
    bodySize: isStreamed && takesPieces ? body.size : undefined,
    runId: headers['bridge-run-id'],
  };
}

function precondition(expectedVersion: number): Precondition | undefined {
  return expectedVersion === 0 ? undefined : [expectedVersion];
}
