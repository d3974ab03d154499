import type { Role } from '../config/sections/access.ts';
import type { RunCaller } from '../engine/run-options.ts';
import { Failure } from '../failure/failure.ts';

/** Who is asking. Every service method takes one and checks it, so that no transport can forget to. */
export interface Caller extends RunCaller {
  readonly roles: readonly Role[];
  /** Unique across keys and token subjects; decides whose background run or task lease something is. */
  readonly id: string;
  /** Undefined where there is no restriction. */
  readonly mayExecute?: (workflow: string) => boolean;
  /** Came in through `auth.issuers`: may execute its workflows and follow its own runs, and nothing else. */
  readonly isEndUser?: boolean;
  readonly domains?: readonly string[];
}

export const anonymous: Caller = { id: 'anonymous', name: null, claims: {}, roles: [] };

/** The program that holds the bridge: the library's user, or a command. */
export const host: Caller = { id: 'host', name: 'host', claims: {}, roles: ['admin'] };

const allowedRoles = {
  execute: ['caller', 'editor', 'admin'],
  convert: ['caller', 'editor', 'admin'],
  work: ['worker', 'admin'],
  view: ['viewer', 'editor', 'admin'],
  edit: ['editor', 'admin'],
  administer: ['admin'],
} as const satisfies Record<string, readonly Role[]>;

export type Action = keyof typeof allowedRoles;

export function may(caller: Caller, action: Action): boolean {
  if (caller.isEndUser) return action === 'execute';
  return allowedRoles[action].some((role) => caller.roles.includes(role));
}

/** For people to read. A provider's subject is often an opaque id, which would tell nobody who it was. */
export function displayName({ name, claims }: Caller): string | null {
  return [claims.preferred_username, claims.email].find((claim) => typeof claim === 'string') ?? name;
}

/** Throws a 401 for an anonymous caller, and a 403 for one whose roles fall short. */
export function permit(caller: Caller, action: Action): void {
  if (may(caller, action)) return;
  if (caller === anonymous) {
    throw new Failure('unauthenticated', 'This needs a key, sent as Bridge-Key or as Authorization: Bearer.');
  }
  if (caller.isEndUser) throw new Failure('forbidden', 'A token from auth.issuers may only execute its workflows.');
  throw new Failure('forbidden', `This needs one of the roles: ${allowedRoles[action].join(', ')}.`);
}
