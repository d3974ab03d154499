import { stringifySetCookie } from 'cookie';
import { z } from 'zod';
import { type Caller, displayName } from '../../../access/caller.ts';
import { SESSION_COOKIE } from '../../../access/cookies.ts';
import { jsonReply, type Reply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import type { BridgeService } from '../../../service/service.ts';
import { isHttps, ownOrigin, readCookie, requireOwnOrigin, sessionCookie } from '../browser.ts';
import type { HttpCall } from '../http-call.ts';
import { type BuiltInRoute, checked, emptyReply, jsonBody, redirectReply } from '../route.ts';

const SESSION = '/api/session';
const SIGN_ON = `${SESSION}/sso`;
const CALLBACK = `${SIGN_ON}/callback`;
const VERIFIER_COOKIE = `${SESSION_COOKIE}_sso`;
const SIGN_ON_TIME_S = 600;

const signInBody = z.union([z.strictObject({ key: z.string() }), z.strictObject({ ticket: z.string() })], {
  error: 'The body must be {"key": …} or {"ticket": …}',
});
const tokenBody = z.object({ keyId: z.string(), keySecret: z.string() });

export function sessionRoutes({ access }: BridgeService): BuiltInRoute[] {
  return [
    { method: 'GET', path: SESSION, handle: ({ caller }) => describe(caller) },
    {
      method: 'POST',
      path: SESSION,
      open: true,
      async handle(call) {
        if (call.headers.origin !== undefined) requireOwnOrigin(call);
        const proof = checked(signInBody, jsonBody(call));
        const { id, caller } = await ('key' in proof
          ? access.signInWithKey(proof.key, call.address)
          : access.signInWithTicket(proof.ticket, call.address));
        return withCookies(describe(caller), sessionCookie(call, id));
      },
    },
    {
      method: 'DELETE',
      path: SESSION,
      open: true,
      async handle(call) {
        const id = readCookie(call, SESSION_COOKIE);
        if (!id) return emptyReply();
        requireOwnOrigin(call);
        await access.signOut(id);
        return withCookies(emptyReply(), sessionCookie(call));
      },
    },
    {
      method: 'GET',
      path: SIGN_ON,
      open: true,
      handle: orBackToSignIn(async (call) => {
        const { location, verifier } = await access.beginSingleSignOn(ownOrigin(call) + CALLBACK);
        return withCookies(redirectReply(location), verifierCookie(call, verifier));
      }),
    },
    {
      method: 'GET',
      path: CALLBACK,
      open: true,
      handle: orBackToSignIn(async (call) => {
        const verifier = readCookie(call, VERIFIER_COOKIE);
        if (!verifier) throw new Failure('unauthenticated', 'This sign-in began elsewhere, or took too long.');
        const { id } = await access.finishSingleSignOn(ownOrigin(call) + call.url, verifier, call.address);
        return withCookies(redirectReply('/ui/'), sessionCookie(call, id), verifierCookie(call));
      }),
    },
    {
      method: 'POST',
      path: '/api/token',
      open: true,
      handle(call) {
        const { keyId, keySecret } = checked(tokenBody, jsonBody(call));
        return jsonReply({ token: access.workerToken(keyId, keySecret, call.address) });
      },
    },
  ];
}

/** A person in a browser is shown a failure on the sign-in page, which explains its code. */
function orBackToSignIn(handle: (call: HttpCall) => Promise<Reply>): (call: HttpCall) => Promise<Reply> {
  return (call) =>
    handle(call).catch((error) => {
      if (!(error instanceof Failure && call.headers.accept?.includes('text/html'))) throw error;
      return redirectReply(`/ui/#refused=${error.code}`);
    });
}

function describe(caller: Caller): Reply {
  return jsonReply({ name: displayName(caller), roles: caller.roles });
}

function withCookies(reply: Reply, ...cookies: string[]): Reply {
  reply.headers['set-cookie'] = cookies;
  return reply;
}

/** Lax, because the browser comes back from the provider's site. With no `verifier`, it is cleared. */
function verifierCookie(call: HttpCall, verifier?: string): string {
  const maxAge = verifier === undefined ? 0 : SIGN_ON_TIME_S;
  const attributes = { path: SIGN_ON, httpOnly: true, sameSite: 'lax', secure: isHttps(call), maxAge } as const;
  return stringifySetCookie(VERIFIER_COOKIE, verifier ?? '', attributes);
}
