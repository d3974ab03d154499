import { createHmac, hash } from 'node:crypto';
import { RateWindow } from '../base/rate-window.ts';
import { KEY_PATTERN, KEY_RULE, type KeyConfig } from '../config/sections/access.ts';
import { formatDuration, type Rate } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';
import { StartError } from '../failure/start-error.ts';
import type { Caller } from './caller.ts';
import { wildcardTest } from './wildcards.ts';

export interface Key {
  readonly name: string;
  readonly caller: Caller;
  /** Stands for the key in Conductor's worker protocol. It is the same on every instance, and ends with the key. */
  readonly token: string;
  /** Counts one request. Throws `rate_limited` past the key's rate. */
  charge(): void;
}

export const ADMIN_KEY_NAME = 'admin';

/** The configured keys. They are found by digest, so the time that a look-up takes says nothing about any key. */
export class KeyRing {
  readonly #byName = new Map<string, Key>();
  readonly #byDigest = new Map<string, Key>();
  /** Most calls come with the same key as the one before, and are spared the digest. */
  #last: { secret: string; key: Key } | undefined;

  constructor(configured: readonly KeyConfig[], adminKey: string | undefined) {
    for (const config of [...adminEntry(configured, adminKey), ...configured]) {
      const key = makeKey(config);
      this.#byName.set(key.name, key);
      this.#byDigest.set(digest(config.key), key).set(digest(key.token), key);
    }
  }

  /** The key that has this value or this token. */
  find(secret: string): Key | undefined {
    if (this.#last && isSameSecret(secret, this.#last.secret)) return this.#last.key;
    const key = this.#byDigest.get(digest(secret));
    if (key) this.#last = { secret, key };
    return key;
  }

  named(name: string): Key | undefined {
    return this.#byName.get(name);
  }
}

function adminEntry(configured: readonly KeyConfig[], adminKey: string | undefined): KeyConfig[] {
  if (adminKey === undefined) return [];
  if (!KEY_PATTERN.test(adminKey)) throw new StartError(`The admin key (BRIDGE_ADMIN_KEY) ${KEY_RULE}.`);
  const clash = configured.find(({ name, key }) => name === ADMIN_KEY_NAME || key === adminKey);
  if (!clash) return [{ name: ADMIN_KEY_NAME, key: adminKey, role: 'admin' }];
  if (clash.key === adminKey && clash.role === 'admin') return [];
  const shared = clash.key === adminKey ? 'value' : 'name';
  throw new StartError(`The key "${clash.name}" in auth.keys has the ${shared} of the admin key (BRIDGE_ADMIN_KEY).`);
}

function makeKey({ name, key, role, workflows, domains, tenants = [], rateLimit }: KeyConfig): Key {
  const mayExecute = workflows && wildcardTest(workflows);
  return {
    name,
    caller: {
      id: `key:${name}`,
      name,
      claims: {},
      roles: [role],
      mayExecute,
      domains,
      tenants: role === 'caller' ? tenants : undefined,
    },
    token: createHmac('sha256', key).update('api-bridge worker token').digest('base64url'),
    charge: rateLimit ? meter(rateLimit) : () => {},
  };
}

function meter(rate: Rate): () => void {
  const window = new RateWindow(rate);
  const detail = `This key has passed its rateLimit (${rate.count} in ${formatDuration(rate.perMs)}).`;
  return () => {
    const wait = window.take(performance.now());
    if (wait > 0) throw new Failure('rate_limited', detail, { retryAfter: wait / 1000 });
  };
}

function digest(secret: string): string {
  return hash('sha256', secret, 'base64');
}

/** Takes a time that depends on the length of `given` alone. */
function isSameSecret(given: string, known: string): boolean {
  let difference = given.length ^ known.length;
  for (let at = 0; at < given.length; at++) difference |= given.charCodeAt(at) ^ known.charCodeAt(at % known.length);
  return difference === 0;
}
