const ENTRA_V2 = /^(https:\/\/login\.microsoftonline\.com\/([\da-f-]{36}))\/v2\.0$/;

/**
 * Microsoft Entra gives an API version 1 access tokens unless its manifest asks for version 2, whichever endpoint the
 * client used. They have another `iss`, and their own discovery document. Undefined for any other provider.
 */
export function entraVersion1(issuer: string): { iss: string; discoveredAt: string } | undefined {
  const [, discoveredAt, tenant] = ENTRA_V2.exec(issuer) ?? [];
  return discoveredAt === undefined ? undefined : { iss: `https://sts.windows.net/${tenant}`, discoveredAt };
}
