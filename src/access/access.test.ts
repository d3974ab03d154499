import { afterEach, describe, expect, test, vi } from 'vitest';
import { silentLog } from '../base/log.ts';
import { authSection } from '../config/sections/access.ts';
import { AccessService } from './access.ts';
import { anonymous, permit } from './caller.ts';

const ADMIN = 'admin-key-0123456789';
const WEB = 'web-key-0123456789abc';
const web = { name: 'web', key: WEB, role: 'caller' };

function open(keys = [web], stored = new Map(), adminKey = ADMIN) {
  const state = {
    get: async (key) => stored.get(key),
    set: async (key, value) => void stored.set(key, value),
    take: async (key) => [stored.get(key), stored.delete(key)][0],
  };
  return new AccessService({ config: { auth: authSection.parse({ keys }) }, adminKey, state, log: silentLog });
}

const callerOf = async (access, headers, address = 'a') => access.withCaller(headers, address, (caller) => caller);

/** The code with which a call that needs a caller ends. */
async function outcome(access, headers, address = 'a') {
  try {
    await access.withCaller(headers, address, (caller) => permit(caller, 'execute'));
    return 'ok';
  } catch (failure) {
    return failure.code;
  }
}

afterEach(() => vi.useRealTimers());

describe('credentials', () => {
  test('every header that carries a key is hidden, and any other is kept', async () => {
    const access = open();
    const token = access.workerToken('web', WEB, 'a');
    const cases = [
      [{ 'bridge-key': WEB, authorization: 'Bearer theirs' }, { authorization: 'Bearer theirs' }],
      [{ 'bridge-key': WEB, authorization: `Bearer ${ADMIN}` }, {}],
      [{ authorization: `bearer ${WEB}`, cookie: 'a=1; bridge_session=s; b=2' }, { cookie: 'a=1; b=2' }],
      [{ 'x-authorization': token, cookie: 'bridge_session=s' }, {}],
    ];
    for (const [headers, left] of cases) {
      expect((await callerOf(access, headers)).name).toBe('web');
      expect(headers).toEqual(left);
    }
  });

  test("a third party's Authorization is refused only where a caller is needed", async () => {
    const access = open();
    const headers = { authorization: 'Bearer theirs' };
    expect(await callerOf(access, headers)).toBe(anonymous);
    expect(headers.authorization).toBe('Bearer theirs');
    expect(await outcome(access, headers)).toBe('unauthenticated');
  });

  test('a wrong Bridge-Key is always refused, even beside a right bearer', async () => {
    const headers = { 'bridge-key': 'wrong', authorization: `Bearer ${WEB}` };
    await expect(callerOf(open(), headers)).rejects.toThrow('The key is not valid.');
  });

  test("a worker token needs the key's own name, and is not the key", () => {
    expect(() => open().workerToken('admin', WEB, 'a')).toThrow(/keyId/);
    expect(open().workerToken('web', WEB, 'a')).not.toContain(WEB);
  });

  test('only * is special in `workflows`', async () => {
    const { mayExecute } = await callerOf(open([{ ...web, workflows: ['shop-*', 'a.b'] }]), { 'bridge-key': WEB });
    expect(['shop-', 'shop-x', 'my-shop-x', 'a.b', 'aXb', 'a.bc'].filter(mayExecute)).toEqual([
      'shop-',
      'shop-x',
      'a.b',
    ]);
  });
});

describe('keys that cannot work as written', () => {
  test.each([
    [[web, { ...web, key: 'other' }], /`name` of an earlier key/],
    [[web, { ...web, name: 'other' }], /`key` of an earlier key/],
    [[{ ...web, key: `${WEB}\n` }], /printable ASCII/],
    [[{ ...web, role: 'viewer', workflows: ['a'] }], /does not restrict a viewer/],
    [[{ ...web, name: 'admin' }], /has the name of the admin key/],
    [[{ ...web, key: ADMIN }], /has the value of the admin key/],
  ])('are refused (%#)', (keys, complaint) => {
    expect(() => open(keys)).toThrow(complaint);
  });

  test('an empty admin key is refused', () => {
    expect(() => open([], new Map(), '')).toThrow(/BRIDGE_ADMIN_KEY/);
  });
});

describe('limits', () => {
  test("a key's rate limit says when to come back, and touches no other key", async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const access = open([{ ...web, rateLimit: '2/m' }]);
    await callerOf(access, { 'bridge-key': WEB });
    vi.advanceTimersByTime(20_000);
    await callerOf(access, { 'bridge-key': WEB });
    await expect(callerOf(access, { 'bridge-key': WEB })).rejects.toMatchObject({ facts: { retryAfter: 40 } });
    expect(await outcome(access, { 'bridge-key': ADMIN })).toBe('ok');
    vi.advanceTimersByTime(40_000);
    expect(await outcome(access, { 'bridge-key': WEB })).toBe('ok');
  });

  test('an address that keeps guessing is slowed down, but locks out no long key', async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const access = open([web, { name: 'short', key: 'pin', role: 'caller' }]);
    const outcomes = [];
    for (let guess = 0; guess < 11; guess++) outcomes.push(await outcome(access, { 'bridge-key': `${guess}` }));
    expect(outcomes).toEqual([...Array(10).fill('unauthenticated'), 'rate_limited']);
    expect(await outcome(access, { 'bridge-key': WEB })).toBe('ok');
    expect(await outcome(access, { 'bridge-key': 'pin' })).toBe('rate_limited');
    expect(await outcome(access, { 'bridge-key': 'pin' }, 'elsewhere')).toBe('ok');
    vi.advanceTimersByTime(60_000);
    expect(await outcome(access, { 'bridge-key': 'pin' })).toBe('ok');
  });
});

describe('sessions', () => {
  test('one outlives a restart, follows its key’s role, and ends when the key changes or goes', async () => {
    const stored = new Map();
    const { id } = await open([web], stored).signInWithKey(WEB, 'a');
    const after = (keys) => open(keys, stored).sessionCaller(id);
    expect((await after([{ ...web, role: 'viewer' }])).roles).toEqual(['viewer']);
    expect(await after([{ ...web, key: 'changed' }])).toBe(anonymous);
    expect(await after([])).toBe(anonymous);
    expect(JSON.stringify([...stored])).not.toMatch(new RegExp(`${id}|${WEB}`));
  });

  test('a sign-in link works once, and its ticket is no session', async () => {
    const access = open();
    const [, ticket] = (await access.signInLink('http://bridge')).split('http://bridge/ui/#ticket=');
    expect(await access.sessionCaller(ticket)).toBe(anonymous);
    expect((await access.signInWithTicket(ticket, 'a')).caller.name).toBe('admin');
    await expect(access.signInWithTicket(ticket, 'a')).rejects.toThrow(/has been used/);
  });
});
