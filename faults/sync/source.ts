import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { mockUpstream, respond } from '../../test/support/mock-upstream.ts';
import { between, chance } from '../transfers/chance.ts';

const PAGE_SIZE = 4;
const CHANGE_EVERY_MS = 200;
const ROWS = 20;

/**
 * One host for all tenants, so that only the credential tells their requests apart. Each has a feed of changes that
 * grows all the time, also in the middle of a read, until `stopChanging` is called.
 */
export async function startSource(tenants) {
  const changes = Object.fromEntries(tenants.map((tenant) => [tenant, []]));
  const owners = new Map();
  const leaks = [];
  let isChanging = true;
  let requests = 0;

  function change(tenant) {
    const number = changes[tenant].length;
    if (isChanging) changes[tenant].push({ tenant, number, row: Math.floor(between(0, ROWS, tenant, number)) });
  }
  const timer = setInterval(() => tenants.forEach(change), CHANGE_EVERY_MS).unref();

  function issueToken({ text }) {
    const form = new URLSearchParams(text);
    const tenant = /^(\w+)-client-secret$/.exec(form.get('client_secret'))?.[1];
    if (!tenant) return respond(401);
    const token = randomUUID();
    owners.set(`Bearer ${token}`, tenant);
    return { access_token: token, token_type: 'Bearer', expires_in: 8 };
  }

  const withToken = (answer) => (call) => {
    const tenant = owners.get(call.headers.authorization);
    // Now and then a token is revoked, so that tenants renew theirs at different times.
    if (tenant && isChanging && chance('revoked', requests++) < 0.03) owners.delete(call.headers.authorization);
    return tenant ? answer(tenant, call) : respond(401);
  };

  async function page(tenant, { query, headers }) {
    const [cursorOf, position] = (query.cursor ?? `${tenant}:0`).split(':');
    if (headers['x-tenant'] !== tenant) leaks.push(`A run of ${headers['x-tenant']} sent a token of ${tenant}.`);
    if (cursorOf !== tenant) leaks.push(`A cursor of ${cursorOf} came with a token of ${tenant}.`);
    const items = changes[tenant].slice(Number(position), Number(position) + PAGE_SIZE);
    const reached = Number(position) + items.length;
    change(tenant);
    await sleep(between(5, 60, 'page', tenant, position));
    return { items, cursor: `${tenant}:${reached}`, more: items.length === PAGE_SIZE };
  }

  const { url } = await mockUpstream({
    '/token': issueToken,
    '/profile': withToken((tenant) => ({ tenant })),
    '/changes': withToken(page),
  });
  function stopChanging() {
    isChanging = false;
    clearInterval(timer);
  }
  return { url, changes, leaks, stopChanging };
}
