import { type OidcConfig, type Role, roles } from '../config/sections/access.ts';
import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../data/json.ts';
import { Failure } from '../failure/failure.ts';

/** A provider's `admin` is usually the admin of some other app, so only `caller` counts without a mapping. */
const DEFAULT_NAMES: Partial<Record<Role, string[]>> = { caller: ['caller'] };

export const NO_MAPPING_ADVICE =
  'auth.oidc.roles is not set, so tokens and single sign-on give no role but "caller". To give others, list the values of the roles claim that stand for each, as in: roles: { admin: [platform-team], viewer: [support] }';

/** The bridge's roles that `auth.oidc.roles` gives for these claims. */
export function rolesOf(claims: JsonObject, config: OidcConfig): Role[] {
  const claimed = readClaim(claims, config.rolesClaim) ?? [];
  // Some providers write a list of one as text, so the whole text counts as well as its words.
  const names = typeof claimed === 'string' ? [claimed, ...claimed.split(/[\s,]+/)] : [claimed].flat().map(scalarText);
  return roles.filter((role) => (config.roles?.[role] ?? DEFAULT_NAMES[role])?.some((name) => names.includes(name)));
}

export function noRole({ rolesClaim }: OidcConfig): Failure {
  return new Failure('forbidden', `The \`${rolesClaim}\` claim holds nothing that auth.oidc.roles gives a role for.`);
}

/** The whole name is tried first, because claim names are often URLs. */
export function readClaim(claims: JsonObject, name: string): Json | undefined {
  const descend = (value: Json | undefined, key: string): Json | undefined =>
    isJsonObject(value) ? getOwn(value, key) : undefined;
  return getOwn(claims, name) ?? name.split('.').reduce(descend, claims);
}
