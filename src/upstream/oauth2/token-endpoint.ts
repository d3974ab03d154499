import type { Clock } from '../../base/clock.ts';
import { Lifetime } from '../../base/lifetime.ts';
import type { OAuth2Settings } from '../../config/sections/connections.ts';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { parseJson } from '../../data/json-text.ts';
import { formatDuration } from '../../data/quantities.ts';
import { parseRetryAfter } from '../../data/retry-after.ts';
import { decodeText } from '../../data/text.ts';
import { headerText } from '../../engine/message/header-text.ts';
import type { HeaderFields, UpstreamRequest, UpstreamResponse } from '../../engine/ports/upstream.ts';
import { Failure, type FailureFacts } from '../../failure/failure.ts';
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

/** The server did not act on the request, and may do so later. */
const TURNED_AWAY = [408, 429, 503];
/** A gateway lost the server's answer, so the server may have acted. */
const ANSWER_LOST = [502, 504];

export function authFailure(connection: string, complaint: string, facts: FailureFacts = {}): Failure {
  return new Failure('upstream_auth_failed', `The token request of connection "${connection}" failed. ${complaint}`, {
    ...facts,
    harmless: true,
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
    const request = this.#build(refreshToken);
    const response = await this.#send(request);
    const reply = readReply(response);
    const { access_token: accessToken, refresh_token: rotated, expires_in: expiresIn, error } = reply;
    if (response.status >= 300 || typeof accessToken !== 'string' || !/^[ -~]+$/.test(accessToken)) {
      const named = typeof error === 'string' && STANDARD_ERROR.test(error) ? ` (${error})` : '';
      const lacking = response.status < 300 ? ', but no access_token' : '';
      throw authFailure(
        this.#connection,
        `It got status ${response.status}${named}${lacking}.`,
        this.#factsOf(response, request),
      );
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

  /** Lets a step's `retry` try again, unless that could send a refresh token that the server has already used up. */
  #factsOf({ status, headers }: UpstreamResponse, { isRead }: UpstreamRequest): FailureFacts {
    if (!TURNED_AWAY.includes(status) && !(isRead && ANSWER_LOST.includes(status))) return { upstreamStatus: status };
    const wait = parseRetryAfter(headerText(headers, 'retry-after'), this.#clock.now());
    return { passing: true, retryAfter: wait === undefined ? undefined : Math.ceil(wait / 1000) };
  }

  #build(refreshToken: string | undefined): UpstreamRequest {
    const { tokenUrl, clientId, clientSecret, clientAuth, scope, params } = this.#auth;
    const headers: HeaderFields = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };
    const form = new URLSearchParams(params);
    if (!form.has('grant_type'))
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
      isRead: !form.has('refresh_token'),
      acceptStatus: undefined,
    };
  }

  async #send(request: UpstreamRequest): Promise<UpstreamResponse> {
    const late = (): Failure => new Failure('timeout', `It got no reply within ${formatDuration(TOKEN_TIMEOUT)}.`);
    const lifetime = new Lifetime().limit(TOKEN_TIMEOUT, this.#clock, late);
    try {
      return await this.#transport.send(request, lifetime);
    } catch (error) {
      const { code, message, facts } = Failure.from(error);
      const gotNoAnswer = code === 'upstream_connection_lost' || code === 'timeout';
      const passing = code === 'upstream_unreachable' || (gotNoAnswer && (request.isRead || facts.harmless === true));
      throw authFailure(this.#connection, message, { passing });
    } finally {
      lifetime.close();
    }
  }
}

/**
 * The fields of a reply in JSON or, as some servers send it under any Content-Type, in form encoding.
 * Empty for anything else, such as a gateway's error page.
 */
function readReply({ body }: UpstreamResponse): JsonObject {
  try {
    const text = decodeText(body).trim();
    const reply = /^[\w.%-]+=/.test(text) ? Object.fromEntries(new URLSearchParams(text)) : parseJson(text);
    return isJsonObject(reply) ? reply : {};
  } catch {
    return {};
  }
}
