import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { OidcConfig } from '../config/sections/access.ts';
import type { HeaderFields, Upstream } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { SharedState } from '../store/shared-state.ts';
import { anonymous, type Caller } from './caller.ts';
import { hideOwnCookies } from './cookies.ts';
import { credentialCandidates } from './credential-candidates.ts';
import { FailedSignIns } from './failed-sign-ins.ts';
import type { Issuers } from './issuers.ts';
import { ADMIN_KEY_NAME, type Key, KeyRing } from './keys.ts';
import { NO_MAPPING_ADVICE, noRole, rolesOf } from './role-claim.ts';
import { type Session, Sessions } from './sessions.ts';
import type { SingleSignOn } from './single-sign-on.ts';
import { Subjects } from './subjects.ts';

export interface AccessOptions {
  config: Pick<Config, 'auth'>;
  /** The value of the key named `admin`. */
  adminKey?: string | undefined;
  state: SharedState;
  /** Carries the calls to the OIDC providers. */
  upstream: Pick<Upstream, 'send'>;
  log: Log;
}

type Work<T> = (caller: Caller) => T | Promise<T>;

const BEARER = /^bearer +(.+)$/i;
const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;
const UNGUESSABLE_LENGTH = 16;
const WRONG_KEY = 'The key is not valid.';

/** Turns credentials into a Caller. What that caller may do is for each service to check. */
export class AccessService {
  readonly #keys: KeyRing;
  readonly #sessions: Sessions;
  readonly #failures: FailedSignIns;
  readonly #auth: Config['auth'];
  /** Undefined if no provider is configured. */
  readonly #subjects: Subjects | undefined;
  readonly #upstream: AccessOptions['upstream'];
  readonly #log: Log;
  #issuers: Promise<Issuers> | undefined;

  /** Throws a StartError if the admin key cannot be used. */
  constructor({ config, adminKey, state, upstream, log }: AccessOptions) {
    const { keys, oidc, issuers } = config.auth;
    this.#upstream = upstream;
    this.#auth = config.auth;
    this.#keys = new KeyRing(keys, adminKey);
    this.#sessions = new Sessions(state, this.#keys, oidc);
    this.#failures = new FailedSignIns(log);
    this.#log = log;
    if (oidc || issuers.length > 0) this.#subjects = new Subjects(state, oidc?.issuer);
    if (oidc && !oidc.roles) log.warn({}, NO_MAPPING_ADVICE);
  }

  get hasSingleSignOn(): boolean {
    return this.#auth.oidc?.clientId !== undefined;
  }

  /**
   * Does `work` as whoever sent `headers`, after taking the bridge's own credentials out of them.
   * An `Authorization` that the bridge does not know may be a third party's, meant for an anonymous workflow: it stays,
   * and is refused only if `work` turns out to need a caller.
   */
  withCaller<T>(headers: HeaderFields, address: string, work: Work<T>): T | Promise<T> {
    hideOwnCookies(headers);
    const bearer = headers.authorization === undefined ? undefined : BEARER.exec(String(headers.authorization))?.[1];
    const declared = headers['bridge-key'];
    const byBearer = this.#take(headers, 'authorization', bearer, address);
    const byToken = this.#take(headers, 'x-authorization', headers['x-authorization'], address);
    const key = declared === undefined ? (byBearer ?? byToken) : this.#take(headers, 'bridge-key', declared, address);
    if (key) {
      key.charge();
      return work(key.caller);
    }
    if (declared !== undefined) throw this.#failures.refuse(address, WRONG_KEY);
    if (bearer !== undefined && this.#takesTokens() && JWT.test(bearer)) return this.#withToken(bearer, address, work);
    if (bearer === undefined && headers['x-authorization'] === undefined) return work(anonymous);
    return this.#asStranger(work, address);
  }

  /**
   * Drops those of the named headers that hold a key of the bridge in any way, so that none is forwarded. Other
   * callers' short keys are not removed: a caller could guess one by watching which headers get through.
   */
  removeKeys(headers: HeaderFields, names: readonly string[], caller: Caller): void {
    const isKey = (text: string): boolean => {
      const key = this.#keys.find(text);
      return key !== undefined && (text.length >= UNGUESSABLE_LENGTH || key.caller.id === caller.id);
    };
    for (const name of names) {
      const value = headers[name];
      if (value !== undefined && [value].flat().flatMap(credentialCandidates).some(isKey)) delete headers[name];
    }
  }

  /** Anonymous if the session has ended. */
  async sessionCaller(id: string): Promise<Caller> {
    const holder = await this.#sessions.find(id);
    holder?.key?.charge();
    return holder?.caller ?? anonymous;
  }

  async signInWithKey(secret: string, address: string): Promise<Session> {
    const key = this.#find(secret, address);
    if (!key) throw this.#failures.refuse(address, WRONG_KEY);
    key.charge();
    return this.#sessions.start({ key, caller: key.caller });
  }

  async signInWithTicket(ticket: string, address: string): Promise<Session> {
    const holder = await this.#sessions.redeem(ticket);
    if (!holder) throw this.#failures.refuse(address, 'The sign-in link has been used, or has expired.');
    return this.#sessions.start(holder);
  }

  signOut(id: string): Promise<void> {
    return this.#sessions.end(id);
  }

  /** A link that signs in once as `admin`, for the bridge at `url`. Undefined if there is no such key. */
  async signInLink(url: string): Promise<string | undefined> {
    const key = this.#keys.named(ADMIN_KEY_NAME);
    return key && `${url}/ui/#ticket=${await this.#sessions.issueTicket(key)}`;
  }

  async beginSingleSignOn(redirectUri: string): Promise<{ location: string; verifier: string }> {
    return (await this.#singleSignOn()).begin(redirectUri);
  }

  async finishSingleSignOn(callbackUrl: string, verifier: string, address: string): Promise<Session> {
    const singleSignOn = await this.#singleSignOn();
    const claims = await singleSignOn.finish(callbackUrl, verifier).catch((error) => {
      throw this.#counted(Failure.from(error), address);
    });
    const oidc = this.#auth.oidc as OidcConfig;
    const roles = rolesOf(claims, oidc);
    if (roles.length === 0) throw noRole(oidc);
    const person = await (this.#subjects as Subjects).identify(oidc.issuer, claims);
    return this.#sessions.start({ caller: { ...person, roles } });
  }

  /** What a Conductor worker sends back as `X-Authorization`. */
  workerToken(name: string, secret: string, address: string): string {
    const key = this.#find(secret, address);
    if (key?.name !== name) throw this.#failures.refuse(address, '`keyId` and `keySecret` are not those of a key.');
    key.charge();
    return key.token;
  }

  #take(headers: HeaderFields, name: string, secret: HeaderFields[string], address: string): Key | undefined {
    const key = secret === undefined ? undefined : this.#find(String(secret), address);
    if (key) delete headers[name];
    return key;
  }

  /**
   * Many clients can share an address, so one that has failed too often still gets in with a long key.
   * A short key could be guessed, so from that address it is refused for the rest of the minute.
   */
  #find(secret: string, address: string): Key | undefined {
    const key = this.#keys.find(secret);
    if (secret.length >= UNGUESSABLE_LENGTH) return key;
    if (key && !this.#failures.isGuessing(address)) return key;
    if (!key) this.#failures.countGuess(address);
    return undefined;
  }

  #takesTokens(): boolean {
    return this.#auth.oidc?.audience !== undefined || this.#auth.issuers.length > 0;
  }

  #withToken<T>(token: string, address: string, work: Work<T>): Promise<T> {
    return this.#loadIssuers()
      .then((issuers) => issuers.verify(token))
      .then(
        ({ caller, rates }) => {
          rates?.charge(caller.id);
          return work(caller);
        },
        (error) => this.#asStranger(work, address, Failure.from(error)),
      );
  }

  async #asStranger<T>(work: Work<T>, address: string, refusal?: Failure): Promise<T> {
    try {
      return await work(anonymous);
    } catch (error) {
      if (!(error instanceof Failure && error.code === 'unauthenticated')) throw error;
      throw this.#counted(refusal ?? new Failure('unauthenticated', WRONG_KEY), address);
    }
  }

  #counted(failure: Failure, address: string): Failure {
    return failure.code === 'unauthenticated' ? this.#failures.refuse(address, failure.message) : failure;
  }

  async #singleSignOn(): Promise<SingleSignOn> {
    if (!this.hasSingleSignOn) throw new Failure('not_found', 'Single sign-on needs auth.oidc.clientId.');
    return (await this.#loadIssuers()).singleSignOn as SingleSignOn;
  }

  #loadIssuers(): Promise<Issuers> {
    this.#issuers ??= import('./issuers.ts').then(
      ({ Issuers }) => new Issuers(this.#auth, this.#subjects as Subjects, this.#upstream, this.#log),
    );
    return this.#issuers;
  }
}
