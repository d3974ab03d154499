import { createHmac, hash, randomBytes } from 'node:crypto';
import type { OidcConfig } from '../config/sections/access.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { Caller } from './caller.ts';
import type { Key, KeyRing } from './keys.ts';
import { rolesOf } from './role-claim.ts';

export const SESSION_LIFETIME_MS = 12 * 3_600_000;
const TICKET_LIFETIME_MS = 15 * 60_000;

/** Who signed in: the holder of a key, or a person whom the OIDC provider vouched for. */
export interface Holder {
  caller: Caller;
  key?: Key;
}

export interface Session {
  /** The secret that the browser keeps. */
  id: string;
  caller: Caller;
}

type Kind = 'session' | 'ticket';
type Stored = { version: 1 } & ({ keyName: string; seal: string } | { issuer: string; caller: Caller });

/** Sign-ins and single-use tickets. Someone who reads the store can neither sign in nor guess a key from it. */
export class Sessions {
  readonly #state: SharedState;
  readonly #keys: KeyRing;
  readonly #oidc: OidcConfig | undefined;

  constructor(state: SharedState, keys: KeyRing, oidc: OidcConfig | undefined) {
    this.#state = state;
    this.#keys = keys;
    this.#oidc = oidc;
  }

  async start(holder: Holder): Promise<Session> {
    return { id: await this.#store('session', holder, SESSION_LIFETIME_MS), caller: holder.caller };
  }

  async find(id: string): Promise<Holder | undefined> {
    return this.#holder(id, await this.#state.get(stateKey('session', id)));
  }

  async end(id: string): Promise<void> {
    await this.#state.take(stateKey('session', id));
  }

  issueTicket(key: Key): Promise<string> {
    return this.#store('ticket', { key, caller: key.caller }, TICKET_LIFETIME_MS);
  }

  async redeem(ticket: string): Promise<Holder | undefined> {
    return this.#holder(ticket, await this.#state.take(stateKey('ticket', ticket)));
  }

  async #store(kind: Kind, { key, caller }: Holder, lifetime: number): Promise<string> {
    const id = randomBytes(32).toString('base64url');
    const stored: Stored = key
      ? { version: 1, keyName: key.name, seal: seal(id, key) }
      : { version: 1, issuer: this.#oidc?.issuer ?? '', caller };
    await this.#state.set(stateKey(kind, id), stringifyJson(stored), Date.now() + lifetime);
    return id;
  }

  /** Undefined once the key or the provider has left the configuration, or has changed. */
  #holder(id: string, text: string | undefined): Holder | undefined {
    if (text === undefined) return undefined;
    const stored = parseJson(text) as unknown as Stored;
    if ('issuer' in stored) return this.#person(stored.issuer, stored.caller);
    const key = this.#keys.named(stored.keyName);
    return key && seal(id, key) === stored.seal ? { key, caller: key.caller } : undefined;
  }

  /** The roles are worked out again from the claims, since the mapping may have changed after the sign-in. */
  #person(issuer: string, caller: Caller): Holder | undefined {
    if (issuer !== this.#oidc?.issuer || this.#oidc.clientId === undefined) return undefined;
    const roles = rolesOf(caller.claims, this.#oidc);
    return roles.length > 0 ? { caller: { ...caller, roles } } : undefined;
  }
}

function stateKey(kind: Kind, id: string): string {
  return `${kind}:${hash('sha256', id, 'base64url')}`;
}

function seal(id: string, key: Key): string {
  return createHmac('sha256', id).update(key.token).digest('base64url');
}
