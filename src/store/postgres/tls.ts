const UNKNOWN_AUTHORITY =
  /SELF_SIGNED_CERT|CERT_SIGNATURE_FAILURE|UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT/;

/**
 * The driver takes `require`, `prefer` and `verify-ca` for `verify-full` unless it is told to read them as psql does.
 * `verify-ca` with no authority of its own is left to it, since any holder of a public certificate would pass.
 */
export function withPsqlSslModes(url: string): string {
  const parameters = new URLSearchParams(url.split('?')[1]);
  const mode = parameters.get('sslmode');
  const differs = mode === 'require' || mode === 'prefer' || (mode === 'verify-ca' && parameters.has('sslrootcert'));
  return differs && !parameters.has('uselibpqcompat') ? `${url}&uselibpqcompat=true` : url;
}

/** What to add to the message of a failed connection, if the server's certificate was the reason. */
export function certificateAdvice(error: unknown): string {
  const code = String((error as NodeJS.ErrnoException).code);
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return '. Connect by a name that the certificate has, or set sslmode=verify-ca and sslrootcert=FILE in the URL.';
  }
  if (!UNKNOWN_AUTHORITY.test(code)) return '';
  return (
    ". Set sslrootcert=FILE in the URL to the certificate of the server's authority, " +
    'or sslmode=require with no sslrootcert to encrypt without checking the server.'
  );
}
