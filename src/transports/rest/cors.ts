import { wildcardTest } from '../../access/wildcards.ts';
import { headerText } from '../../engine/message/header-text.ts';
import type { Reply } from '../../engine/message/messages.ts';
import { Failure } from '../../failure/failure.ts';
import type { HttpApi, HttpCall } from './http-call.ts';

const PREFLIGHT_MAX_AGE_S = '600';

export function isPreflight({ method, headers }: HttpCall): boolean {
  return method === 'OPTIONS' && headers.origin !== undefined && headers['access-control-request-method'] !== undefined;
}

export function originRefused(): Failure {
  return new Failure('forbidden', 'This origin is not in cors.origins.');
}

/** Lets a page read why its body was refused. The adapter does not know `cors`, so the API is asked as a browser would ask. */
export async function shareRefusal(api: HttpApi, call: HttpCall, refusal: Reply): Promise<void> {
  const { origin } = call.headers;
  if (origin === undefined) return;
  const headers = { origin, 'access-control-request-method': call.method };
  const answer = await api.handle({ ...call, method: 'OPTIONS', headers, body: new Uint8Array(), readBody: undefined });
  const allowed = answer.headers['access-control-allow-origin'];
  if (allowed !== undefined) Object.assign(refusal.headers, { vary: 'Origin', 'access-control-allow-origin': allowed });
}

/** Lets pages on other origins call with a key or token of their own. Cookies are never allowed. */
export class Cors {
  readonly #allows: (origin: string) => boolean;

  constructor(origins: readonly string[]) {
    this.#allows = wildcardTest(origins);
  }

  preflight({ headers }: HttpCall): Reply {
    if (!this.#allows(String(headers.origin))) throw originRefused();
    return {
      status: 204,
      headers: {
        'access-control-allow-methods': headers['access-control-request-method'],
        'access-control-allow-headers': headers['access-control-request-headers'],
        'access-control-max-age': PREFLIGHT_MAX_AGE_S,
      },
      body: '',
    };
  }

  addHeaders(call: HttpCall, { headers }: Reply): void {
    headers.vary = headers.vary === undefined ? 'Origin' : `${headerText(headers, 'vary')}, Origin`;
    const origin = headerText(call.headers, 'origin');
    if (origin === undefined || !this.#allows(origin)) return;
    if (!isPreflight(call)) headers['access-control-expose-headers'] = Object.keys(headers).join(', ');
    headers['access-control-allow-origin'] = origin;
  }
}
