import type { Answer, Call, SampleRoute } from './sample-route.ts';

const NEW_TICKET_EVERY_MS = 20_000;
const TICKETS_AT_START = 5;
const PAGE_SIZE = 3;

/** Tickets are numbered by the clock, so a cursor that an earlier start of the demo stored still holds. */
const newestTicket = (): number => Math.floor(Date.now() / NEW_TICKET_EVERY_MS);

/** A helpdesk whose accounts keep getting tickets, and a warehouse to copy them to. */
export function syncRoutes(): SampleRoute[] {
  const beforeFirst = newestTicket() - TICKETS_AT_START;
  const stored = new Map<string, unknown[]>();
  const keys = new Set<string>();

  const listTickets = ({ authorization, query }: Call): Answer => {
    const account = /^Bearer demo-(\w+)-token$/.exec(authorization)?.[1];
    if (!account) return [401, { error: 'unknown token' }];
    const after = Math.max(Number(query.get('after')) || 0, beforeFirst);
    const left = Math.max(newestTicket() - after, 0);
    const tickets = Array.from({ length: Math.min(left, PAGE_SIZE) }, (_, n) => ({ number: after + n + 1, account }));
    return [200, { tickets, cursor: String(after + tickets.length), more: left > PAGE_SIZE }];
  };
  const store = ({ id, key, body }: Call): Answer => {
    if (!Array.isArray(body.tickets)) return [422, { error: 'tickets must be a list' }];
    if (!keys.has(key)) stored.set(id, (stored.get(id) ?? []).concat(body.tickets));
    keys.add(key);
    return [201, { stored: body.tickets.length }];
  };
  return [
    [/^GET \/helpdesk\/tickets$/, listTickets],
    [/^POST \/warehouse\/([^/]+)\/tickets$/, store],
    [/^GET \/warehouse\/([^/]+)\/tickets$/, ({ id }) => [200, stored.get(id) ?? []]],
  ];
}
