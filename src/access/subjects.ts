import { issuerName } from '../config/sections/access.ts';
import type { JsonObject } from '../data/json.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { Caller } from './caller.ts';

const FIRST_ISSUER = 'first-oidc-issuer';

/**
 * Gives each subject of each issuer a caller id of its own.
 *
 * Version 0.1 knew one issuer, and stored its subjects' runs under `oidc:SUBJECT`. So that those runs keep their
 * owners, the store remembers the `auth.oidc.issuer` of the first start, and only that issuer's subjects get such ids.
 */
export class Subjects {
  readonly #state: SharedState;
  readonly #configured: string;
  #firstIssuer: Promise<string> | undefined;

  constructor(state: SharedState, oidcIssuer: string | undefined) {
    this.#state = state;
    this.#configured = oidcIssuer === undefined ? 'none' : issuerName(oidcIssuer);
    // Read at the start, so that tokens work during a later outage of the store. If it fails, `identify` tries again.
    this.#readFirstIssuer().catch(() => {});
  }

  async identify(issuer: string, claims: JsonObject): Promise<Pick<Caller, 'id' | 'name' | 'claims'>> {
    // The subject is the one claim that is unique and that its owner cannot choose.
    const subject = String(claims.sub);
    const name = issuerName(issuer);
    const isFirst = name === (await this.#readFirstIssuer());
    return { id: isFirst ? `oidc:${subject}` : `jwt:${JSON.stringify([name, subject])}`, name: subject, claims };
  }

  #readFirstIssuer(): Promise<string> {
    this.#firstIssuer ??= this.#recallOrRecord().catch((error) => {
      this.#firstIssuer = undefined;
      throw error;
    });
    return this.#firstIssuer;
  }

  async #recallOrRecord(): Promise<string> {
    const recorded = await this.#state.get(FIRST_ISSUER);
    if (recorded === undefined) await this.#state.set(FIRST_ISSUER, this.#configured);
    return recorded ?? this.#configured;
  }
}
