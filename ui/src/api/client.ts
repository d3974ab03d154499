import { parseJson } from '../../../src/data/json-text.ts';
import type { Finding } from '../../../src/document/finding.ts';

/** A payload at the bridge's nesting limit sits a few levels down in a trace. */
const MAX_NESTING = 1024;

export interface Problem {
  code?: string;
  detail?: string;
  findings?: Finding[];
  /** On a 401 from `/api/session`: single sign-on is set up. */
  sso?: boolean;
}

class ApiError extends Error {
  /** Zero if no reply came. */
  readonly status: number;
  readonly problem: Problem;

  constructor(status: number, problem: Problem) {
    super(problem.detail ?? `The bridge answered with status ${status}.`);
    this.status = status;
    this.problem = problem;
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Fires `expired` when a call finds that the sign-in has ended. */
export const sessionEvents = new EventTarget();

/** Resolves with a 2xx reply, and rejects with an ApiError for anything else. */
export async function send(method: string, path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(path, { method, cache: 'no-store', ...init }).catch(() => {
    throw new ApiError(0, { detail: 'The bridge cannot be reached.' });
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== '/api/session') sessionEvents.dispatchEvent(new Event('expired'));
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

export async function call<T>(method: string, path: string, init?: RequestInit): Promise<T> {
  const response = await send(method, path, init);
  return parseJson(await response.text(), { nesting: MAX_NESTING }) as T;
}
