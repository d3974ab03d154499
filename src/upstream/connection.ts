import type { Cancellation } from '../base/cancellation.ts';
import type { Clock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { ConnectionSettings } from '../config/sections/connections.ts';
import { withHttpScheme } from '../config/sections/grpc-connections.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import type { SharedState } from '../store/shared-state.ts';
import { Breaker, type OpenBreaker } from './breaker.ts';
import { type Credential, configuredSecrets, fixedCredential, secretInHeader, sentSecrets } from './credentials.ts';
import { EchoFilter } from './echo-filter.ts';
import { type Token, TokenSource } from './oauth2/token-source.ts';
import type { Proxies } from './proxies.ts';
import { Transport } from './transport.ts';
import { TurnQueue } from './turn-queue.ts';

export interface Surroundings {
  proxies: Proxies;
  bodyLimit: number;
  state: SharedState;
  clock: Clock;
  log: Log;
}

/** A named upstream: its credentials, TLS settings, breaker and rate limit around each request. */
export class Connection {
  readonly #settings: ConnectionSettings;
  /** Undefined where the token reply decides it. */
  readonly #origin: string | undefined;
  readonly #credential: Credential | undefined;
  /** Undefined if the connection sends no fixed secret. */
  readonly #echoes: EchoFilter | undefined;
  readonly #echoesByToken = new WeakMap<Token, EchoFilter>();
  readonly #tokens: TokenSource | undefined;
  readonly #breaker: Breaker | undefined;
  readonly #turns: TurnQueue | undefined;
  readonly #home: Transport;
  /** For links to other origins, which get neither the headers nor the client certificate. */
  readonly #abroad: Transport;

  constructor(name: string, settings: ConnectionSettings, { proxies, bodyLimit, state, clock, log }: Surroundings) {
    const { auth, headers, tls, breaker, rateLimit } = settings;
    const baseUrl = withHttpScheme(settings.baseUrl);
    this.#settings = { ...settings, baseUrl };
    this.#origin = URL.parse(baseUrl)?.origin;
    this.#credential = fixedCredential(auth);
    const secrets = sentSecrets(settings);
    this.#echoes = secrets.length > 0 ? new EchoFilter(secrets) : undefined;
    this.#breaker = breaker && new Breaker(name, breaker, clock, log);
    this.#turns = rateLimit && new TurnQueue(name, rateLimit, clock);
    this.#home = new Transport({ proxies, bodyLimit, headers, tls });
    this.#abroad = new Transport({ proxies, bodyLimit, tls: tls && { ca: tls.ca }, trustsPublic: true });
    if (auth?.type === 'oauth2') {
      const transport = new Transport({ proxies, bodyLimit: 2 ** 20, tls, trustsPublic: true });
      this.#tokens = new TokenSource({ connection: name, baseUrl, auth, transport, state, clock, log });
    }
  }

  baseUrl(cancellation: Cancellation): string | Promise<string> {
    const tokens = this.#tokens;
    if (this.#origin !== undefined || !tokens) return this.#settings.baseUrl;
    return tokens.current()?.baseUrl ?? tokens.next(cancellation).then((token) => token.baseUrl);
  }

  send(request: UpstreamRequest, cancellation: Cancellation): Promise<UpstreamResponse> {
    // Asked first, so that a call that would be refused neither waits nor uses up a turn.
    const refusal = this.#breaker?.refusal();
    if (refusal) return Promise.reject(refusal);
    if (this.#tokens && (this.#origin === undefined || this.#origin === request.origin)) {
      return this.#sendWithToken(this.#tokens, request, cancellation);
    }
    if (!this.#turns || this.#turns.takeNow()) return this.#sendNow(request, cancellation);
    return this.#turns.wait(request.whileQueued ?? cancellation).then(() => this.#sendNow(request, cancellation));
  }

  get openBreaker(): OpenBreaker | undefined {
    return this.#breaker?.ifOpen;
  }

  secrets(): string[] {
    return [...configuredSecrets(this.#settings), ...(this.#tokens?.secrets() ?? [])];
  }

  /** Closes its sockets while no call is in flight. The next call opens new ones. */
  rest(): void {
    this.#home.close();
    this.#abroad.close();
    this.#tokens?.rest();
  }

  async close(): Promise<void> {
    this.#home.close();
    this.#abroad.close();
    await this.#tokens?.close();
  }

  async #sendWithToken(
    tokens: TokenSource,
    request: UpstreamRequest,
    cancellation: Cancellation,
    isReplay = false,
  ): Promise<UpstreamResponse> {
    const waiting = request.whileQueued ?? cancellation;
    // The token comes before the turn, or calls that waited for it would all leave at once.
    let token = tokens.current() ?? (await tokens.next(waiting));
    const isHome = isReplay || request.origin === token.origin;
    if (this.#turns && !this.#turns.takeNow()) {
      await this.#turns.wait(waiting);
      token = tokens.current() ?? (await tokens.next(waiting));
    }
    // A new token can name a new origin.
    const addressed = isHome && request.origin !== token.origin ? { ...request, origin: token.origin } : request;
    const response = await this.#sendNow(addressed, cancellation, token);
    if (response.status !== 401 || !isHome || isReplay) return response;
    tokens.refused(token);
    return this.#sendWithToken(tokens, request, cancellation, true);
  }

  #sendNow(request: UpstreamRequest, cancellation: Cancellation, token?: Token): Promise<UpstreamResponse> {
    const refusal = this.#breaker?.refusal();
    if (refusal) return Promise.reject(refusal);
    const report = this.#breaker?.admit();
    const echoes = token ? this.#echoesWith(token) : this.#echoes;
    if (request.origin !== (token?.origin ?? this.#origin)) {
      const cleaned = echoes ? { ...request, path: echoes.cleanLink(request.path) } : request;
      return this.#abroad.send(cleaned, cancellation, undefined, report);
    }
    const response = this.#home.send(request, cancellation, token?.credential ?? this.#credential, report);
    return echoes ? response.then((reply) => echoes.cleanAll(reply, request.memory)) : response;
  }

  #echoesWith(token: Token): EchoFilter {
    let echoes = this.#echoesByToken.get(token);
    if (!echoes) {
      echoes = new EchoFilter([...sentSecrets(this.#settings), secretInHeader(token.credential.value)]);
      this.#echoesByToken.set(token, echoes);
    }
    return echoes;
  }
}
