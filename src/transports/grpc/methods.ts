import type { Caller } from '../../access/caller.ts';
import { hideOwnCookies } from '../../access/cookies.ts';
import type { Reply, RunRequest } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import type { Precondition } from '../../registry/workflow-service.ts';
import type { BridgeService } from '../../service/service.ts';
import { transformDocument } from '../../service/transform.ts';
import { restApi } from '../rest/api.ts';
import { splitUrl } from '../rest/http-call.ts';
import { bodyTooLarge } from '../rest/request-body.ts';
import type { ExecuteRequest, Requests } from './contract.ts';
import { toHeaders, toPairs, toQuery } from './pairs.ts';

export interface CallContext {
  /** The metadata that the bridge reads: credentials and trace context. */
  headers: HeaderFields;
  address: string;
  /** Milliseconds left until the caller's deadline. */
  timeout: number | undefined;
  onHangUp(listener: () => void): void;
}

export type Handler<Request> = (request: Request, context: CallContext) => object | Promise<object>;

const NO_BYTES = Buffer.alloc(0);

/** The methods of the .proto file. Each gives its response, or throws a Failure. */
export function bridgeMethods(service: BridgeService): { [Name in keyof Requests]: Handler<Requests[Name]> } {
  const { access, workflows, execution, config } = service;
  const { requestBody } = config.limits;
  const rest = restApi(service);

  const withCaller =
    <Request>(work: (caller: Caller, request: Request, context: CallContext) => object): Handler<Request> =>
    (request, context) =>
      access.withCaller(context.headers, context.address, (caller) => work(caller, request, context));

  // A `bytes` field that was left out is an empty array, not a Buffer.
  const bodyOf = (bytes: Uint8Array): Uint8Array => {
    if (bytes.length > requestBody) throw bodyTooLarge(requestBody);
    return bytes.length === 0 ? NO_BYTES : bytes;
  };

  return {
    Execute: withCaller(async (caller, message, { headers, timeout, onHangUp }) => {
      const request = runRequest(message, headers, bodyOf(message.body));
      const name = message.name || undefined;
      const definition = message.definition || undefined;
      return toResponse(await execution.execute({ caller, name, definition, request, timeout, onHangUp }));
    }),
    Transform: withCaller((caller, { payload, sourceFormat: source, targetFormat: target, lists }) =>
      transformDocument(caller, { payload: bodyOf(payload), source, target, lists }, config.limits),
    ),
    RegisterWorkflow: withCaller((caller, { name, definition, expectedVersion }) =>
      workflows.save(caller, name, definition, precondition(expectedVersion)),
    ),
    GetWorkflow: withCaller(async (caller, { name, version }) => {
      const workflow = await workflows.get(caller, name, version || undefined);
      return { ...workflow, definition: workflow.source };
    }),
    ListWorkflows: withCaller((caller) => ({ workflows: workflows.list(caller) })),
    DeleteWorkflow: withCaller(async (caller, { name, expectedVersion }) => {
      await workflows.delete(caller, name, precondition(expectedVersion));
      return {};
    }),
    // The address is the adapter's own: one that it reported could be made up, to get round the count of failed sign-ins.
    Forward: async ({ method, url, headers, body, secure }, { address, timeout, onHangUp }) => {
      const call = { method, url, headers: toHeaders(headers), body: bodyOf(body), secure, address, timeout, onHangUp };
      return toResponse(await rest.handle(call));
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

function toResponse({ status, headers, body }: Reply): object {
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  return { status, headers: toPairs(headers), body: bytes, runId: headers['bridge-run-id'] };
}

function precondition(expectedVersion: number): Precondition | undefined {
  return expectedVersion === 0 ? undefined : [expectedVersion];
}
