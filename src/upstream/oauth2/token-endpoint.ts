import type { Clock } from '../../base/clock.ts';
import { Lifetime } from '../../base/lifetime.ts';
import type { OAuth2Settings } from '../../config/sections/connections.ts';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { parseJson } from '../../data/json-text.ts';
import { formatDuration } from '../../data/quantities.ts';
import { decodeText } from '../../data/text.ts';
import type { HeaderFields, UpstreamRequest, UpstreamResponse } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { basicLogin } from '../credentials.ts';
import type { Transport } from '../transport.ts';

/** What a token request gave. */
export interface Grant {
  accessToken: string;
  /** Both in milliseconds since the epoch. With no `expiresAt`, the token is used until it is refused. */
  issuedAt: number;
  expiresAt?: number;
  /** The reply's fields that are URLs, with one of which `baseUrl` may begin. */
  urls: Record<string, string>;
  refreshToken?: string;
}

/** Calls share a token request, so none of their deadlines can be its own. */
const TOKEN_TIMEOUT = 20_000;

/** RFC 6749, 5.2. Any other text in a reply could hold a secret. */
const STANDARD_ERROR = /^(?:invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;

export function authFailure(connection: string, complaint: string, upstreamStatus?: number): Failure {
  return new Failure('upstream_auth_failed', `The token request of connection "${connection}" failed. ${complaint}`, {
    harmless: true,
    upstreamStatus,
  });
}

export class TokenEndpoint {
  readonly #connection: string;
  readonly #auth: OAuth2Settings;
  readonly #transport: Transport;
  readonly #clock: Clock;

  constructor(connection: string, auth: OAuth2Settings, transport: Transport, clock: Clock) {
    this.#connection = connection;
    this.#auth = auth;
    this.#transport = transport;
    this.#clock = clock;
  }

  /** Uses the refresh grant if given a refresh token, and otherwise the client's credentials. */
  async request(refreshToken?: string): Promise<Grant> {
    const issuedAt = this.#clock.now();
    const response = await this.#send(this.#build(refreshToken));
    const reply = readReply(response);
    const { access_token: accessToken, refresh_token: rotated, expires_in: expiresIn, error } = reply;
    if (response.status >= 300 || typeof accessToken !== 'string' || !/^[ -~]+$/.test(accessToken)) {
      const named = typeof error === 'string' && STANDARD_ERROR.test(error) ? ` (${error})` : '';
      const lacking = response.status < 300 ? ', but no access_token in JSON' : '';
      throw authFailure(this.#connection, `It got status ${response.status}${named}${lacking}.`, response.status);
    }
    const urls = Object.entries(reply).filter(([, value]) => typeof value === 'string' && /^https?:\/\//.test(value));
    return {
      accessToken,
      issuedAt,
      expiresAt: Number(expiresIn) > 0 ? issuedAt + Number(expiresIn) * 1000 : undefined,
      urls: Object.fromEntries(urls) as Record<string, string>,
      refreshToken: typeof rotated === 'string' && rotated !== '' ? rotated : undefined,
    };
  }

  #build(refreshToken: string | undefined): UpstreamRequest {
    const { tokenUrl, clientId, clientSecret, clientAuth, scope, params } = this.#auth;
    const headers: HeaderFields = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };
    const form = new URLSearchParams(params);
    form.set('grant_type', refreshToken === undefined ? 'client_credentials' : 'refresh_token');
    if (refreshToken !== undefined) form.set('refresh_token', refreshToken);
    if (scope !== undefined) form.set('scope', [scope].flat().join(' '));
    if (clientSecret !== undefined && clientAuth === 'header') {
      headers.authorization = `Basic ${basicLogin(encodeURIComponent(clientId), encodeURIComponent(clientSecret))}`;
    } else {
      form.set('client_id', clientId);
      if (clientSecret !== undefined) form.set('client_secret', clientSecret);
    }
    const { origin, pathname, search } = new URL(tokenUrl);
    return {
      connection: undefined,
      origin,
      path: pathname + search,
      method: 'POST',
      headers,
      body: form.toString(),
      // A server that rotates refresh tokens may revoke them all if it sees one twice.
      isRead: refreshToken === undefined,
      acceptStatus: undefined,
    };
  }

  async #send(request: UpstreamRequest): Promise<UpstreamResponse> {
    const late = (): Failure => new Failure('timeout', `It got no reply within ${formatDuration(TOKEN_TIMEOUT)}.`);
    const lifetime = new Lifetime().limit(TOKEN_TIMEOUT, this.#clock, late);
    try {
      return await this.#transport.send(request, lifetime);
    } catch (error) {
      throw authFailure(this.#connection, Failure.from(error).message);
    } finally {
      lifetime.close();
    }
  }
}

/** Empty for a reply that is not a JSON object, such as a gateway's error page. */
function readReply({ body }: UpstreamResponse): JsonObject {
  try {
    const reply = parseJson(decodeText(body));
    return isJsonObject(reply) ? reply : {};
  } catch {
    return {};
  }
}
