import { anonymous, type Caller } from '../../access/caller.ts';
import { SESSION_COOKIE, setsOwnCookie } from '../../access/cookies.ts';
import { decodeSegment } from '../../base/router.ts';
import { parsingCost } from '../../data/memory-cost.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import type { BridgeService } from '../../service/service.ts';
import { readCookie, requireOwnOrigin } from './browser.ts';
import { Cors, isPreflight, originRefused } from './cors.ts';
import { failureReply } from './failure-reply.ts';
import { type HttpApi, type HttpCall, splitUrl } from './http-call.ts';
import { redirectReply } from './route.ts';
import { builtInRouter, chooseByMethod, type Match, refuseBadEscape } from './router.ts';
import { builtInRoutes } from './routes/index.ts';

const EXECUTE = '/execute/';
/** A shared cache does not know that Bridge-Key makes a reply private. */
const UNCACHED = { 'cache-control': 'no-store' };
const INERT = { 'content-security-policy': 'sandbox', 'x-content-type-options': 'nosniff' };

/** All of REST, as a function from a call to its reply. */
export function restApi(service: BridgeService): HttpApi {
  const router = builtInRouter(builtInRoutes(service));
  const cors = service.config.cors && new Cors(service.config.cors.origins);
  return {
    memory: service.memory,
    bodyLimit: () => service.config.limits.requestBody,
    async handle(call) {
      const { path, query } = splitUrl(call.url);
      const found = router.find(path);
      const builtIn = found?.[0]?.[0]?.yields && service.execution.hasRoute(path) ? undefined : found;
      const sharing =
        builtIn === undefined || builtIn.some((routes) => routes.some((route) => route.cors)) ? cors : undefined;
      let reply: Reply;
      try {
        if (sharing && isPreflight(call)) reply = sharing.preflight(call);
        else if (builtIn) reply = await manage(service, call, chooseByMethod(builtIn, call.method, path), query);
        else reply = await execute(service, call, path, query);
      } catch (error) {
        reply = failureReply(error, service.log);
      }
      const headers = builtIn ? { ...UNCACHED, ...INERT, ...reply.headers } : confined(reply.headers);
      reply = { status: reply.status, headers, body: reply.body };
      sharing?.addHeaders(call, reply);
      return reply;
    },
  };
}

function execute(service: BridgeService, call: HttpCall, path: string, query: string): Reply | Promise<Reply> {
  const { method, headers, body, address, timeout, onHangUp, memory, readBody } = call;
  const name = path.startsWith(EXECUTE) ? (decodeSegment(path.slice(EXECUTE.length)) ?? refuseBadEscape()) : undefined;
  // /execute takes any method, but a browser's CORS preflight must not run the workflow.
  if (name !== undefined && isPreflight(call)) throw originRefused();
  return service.access.withCaller(headers, address, (caller) => {
    const { execution } = service;
    const asked = { caller, name, request: { method, path, query, headers, body }, timeout, onHangUp, memory };
    memory.identify(caller === anonymous);
    if (!readBody) return execution.execute(asked);
    return execution.screen(asked).then(async () => {
      asked.request.body = await readBody();
      return execution.execute(asked);
    });
  });
}

function manage(
  { access }: BridgeService,
  call: HttpCall,
  { route, params }: Match,
  query: string,
): Reply | Promise<Reply> {
  const handle = async (caller: Caller): Promise<Reply> => {
    call.memory.identify(caller === anonymous);
    const body = (await call.readBody?.()) ?? call.body;
    if (!route.countsBody) call.memory.take(parsingCost(body, 'json').peak);
    return route.handle({ ...call, body, caller, query: new URLSearchParams(query) }, ...params);
  };
  if (route.open) return handle(anonymous);
  const session = route.noSession ? undefined : readCookie(call, SESSION_COOKIE);
  return access.withCaller(call.headers, call.address, async (caller) => {
    if (caller !== anonymous) return handle(caller);
    const signedIn = session ? await access.sessionCaller(session) : anonymous;
    if (signedIn === anonymous) {
      if (route.signInAt && call.headers.accept?.includes('text/html')) return redirectReply(route.signInAt);
      const detail = `This needs a key, sent as Bridge-Key or as Authorization: Bearer${route.noSession ? '' : ', or a sign-in at /ui'}.`;
      throw new Failure('unauthenticated', detail, { members: { sso: access.hasSingleSignOn } });
    }
    if (route.method !== 'GET') requireOwnOrigin(call);
    return handle(signedIn);
  });
}

/** Workflows share an origin with the UI, so their replies must neither run as its pages nor touch its cookie. */
function confined(headers: HeaderFields): HeaderFields {
  const safe: HeaderFields = Object.assign({}, UNCACHED, headers, INERT);
  const cookies = headers['set-cookie'];
  if (cookies !== undefined) safe['set-cookie'] = [cookies].flat().filter((cookie) => !setsOwnCookie(cookie));
  return safe;
}
