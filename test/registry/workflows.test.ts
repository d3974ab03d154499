import { describe, expect, it } from 'vitest';
import { anonymous, host } from '../../src/access/caller.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { codesOf, eventually, saidBy, says, testRegistry } from './registries.ts';

describe('the registry', () => {
  it('numbers versions on through a rollback and a delete, and logs who made each change', async () => {
    const { workflows, catalog, log } = await testRegistry();
    expect(await workflows.save(host, 'w', says('one'))).toEqual({ name: 'w', version: 1, created: true });
    expect(await workflows.save(host, 'w', says('one'))).toEqual({ name: 'w', version: 1, created: false });
    await workflows.save(host, 'w', `# a comment\n${says('two')}`);
    expect((await workflows.rollback(host, 'w', 1)).version).toBe(3);
    expect([saidBy(catalog.current('w')), saidBy(await catalog.find('w', 2))]).toEqual(['one', 'two']);

    await workflows.delete(host, 'w');
    expect([catalog.current('w'), await catalog.find('w', 2), workflows.list(host)]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    await expect(workflows.get(host, 'w')).rejects.toMatchObject({ code: 'not_found' });
    await expect(workflows.delete(host, 'w')).rejects.toMatchObject({ code: 'not_found' });
    expect((await workflows.get(host, 'w', 2)).source).toMatch(/^# a comment/);
    expect(await workflows.save(host, 'w', says('one'))).toEqual({ name: 'w', version: 4, created: true });
    expect((await workflows.versions(host, 'w')).map(({ version }) => version)).toEqual([4, 3, 2, 1]);
    expect(log.info.mock.calls.map(([{ audit, caller, version }]) => `${caller} ${audit} ${version}`)).toEqual([
      'host save 1',
      'host save 2',
      'host rollback 3',
      'host delete 3',
      'host save 4',
    ]);
  });

  it('goes on serving the last good definition after a refused save', async () => {
    const { workflows, catalog } = await testRegistry();
    await workflows.save(host, 'w', says('good'));
    const viewer = { ...host, roles: ['viewer'] };
    const refusals = await codesOf([
      workflows.save(host, 'w', 'steps: 3'),
      workflows.save(host, 'w', says('x'.repeat(2 ** 20))),
      workflows.save(host, '../w', says('x')),
      workflows.save(viewer, 'w', says('x')),
      workflows.rollback(viewer, 'w', 1),
      workflows.rollback(host, 'w', 2),
      workflows.delete(viewer, 'w'),
      workflows.get(anonymous, 'w'),
    ]);
    expect(refusals.join(' ')).toBe(
      'invalid_definition body_too_large bad_request forbidden forbidden not_found forbidden unauthenticated',
    );
    expect(saidBy(catalog.current('w'))).toBe('good');
  });

  it('lets through only the first of concurrent changes to one version', async () => {
    const { workflows } = await testRegistry({ place: { dataFolder: scratchFolder() } });
    const outcomes = await codesOf([
      workflows.save(host, 'w', says('a'), 'any'),
      workflows.save(host, 'w', says('b'), 'none'),
      workflows.save(host, 'w', says('c'), 'none'),
      workflows.save(host, 'w', says('d'), [7, 1]),
      workflows.save(host, 'w', says('e'), [1]),
      workflows.delete(host, 'w', [1]),
    ]);
    expect(outcomes).toEqual(['stale_version', 'ok', 'stale_version', 'ok', 'stale_version', 'stale_version']);
  });

  it('gives a route to one workflow at a time', async () => {
    const { workflows, catalog } = await testRegistry();
    await workflows.save(host, 'a', says('a', 'GET /things/{id}'));
    await workflows.save(host, 'a', says('a again', 'GET /things/{id}'));
    const rival = says('b', 'GET /things/{key}');
    expect(catalog.check(rival, 'b').findings).toMatchObject([
      { code: 'route_clash', message: expect.stringContaining('"a"') },
    ]);
    await expect(workflows.save(host, 'b', rival)).rejects.toMatchObject({ code: 'invalid_definition' });

    await workflows.save(host, 'a', says('no route'));
    await workflows.save(host, 'b', rival);
    expect(catalog.match('GET', '/things/7')).toMatchObject({ workflow: { name: 'b' }, params: { key: '7' } });
    await expect(workflows.rollback(host, 'a', 1)).rejects.toMatchObject({ code: 'invalid_definition' });
  });

  it('keeps a stored workflow that no longer compiles, with its route and findings', async () => {
    const place = { dataFolder: scratchFolder() };
    const before = await testRegistry({ place, connections: ['shop'] });
    const source = 'route: GET /shop\nsteps: [{ id: a, type: http, target: { connection: shop, url: /a } }]';
    await before.workflows.save(host, 'w', source);
    await before.close();

    const { workflows, catalog, log } = await testRegistry({ place });
    expect(workflows.list(host)).toMatchObject([{ route: 'GET /shop', findings: [{ code: 'unknown_connection' }] }]);
    expect(log.error.mock.calls).toMatchObject([[{ workflow: 'w' }, expect.any(String)]]);
    expect((await workflows.get(host, 'w')).source).toBe(source);
    expect(() => catalog.match('GET', '/shop')).toThrow(expect.objectContaining({ code: 'unavailable' }));
    expect(await catalog.all()).toEqual([]);
    await workflows.save(host, 'w', says('mended', 'GET /shop'));
    expect(saidBy(catalog.match('GET', '/shop').workflow)).toBe('mended');
  });
});

describe.runIf(hasPostgres)('registries that share PostgreSQL', () => {
  it('hold preconditions and routes against each other', async () => {
    const place = { url: await scratchStore() };
    const both = [await testRegistry({ place }), await testRegistry({ place })];
    const race = async (change) => (await codesOf(both.map(({ workflows }, at) => change(workflows, at)))).sort();
    expect(await race((workflows, at) => workflows.save(host, 'w', says(`by ${at}`), 'none'))).toEqual([
      'ok',
      'stale_version',
    ]);
    expect(await race((workflows, at) => workflows.save(host, `r${at}`, says('r', 'GET /r')))).toEqual([
      'invalid_definition',
      'ok',
    ]);

    await both[0].workflows.save(host, 'just-saved', says('new'));
    expect(saidBy(await both[1].catalog.find('just-saved', 1))).toBe('new');
    await both[0].workflows.delete(host, 'w');
    await eventually(() => expect(both[1].catalog.current('w')).toBeUndefined());
  });

  it('serve what they have while the database is away', async () => {
    const proxy = await tcpProxy(await scratchStore());
    const { workflows, catalog, log } = await testRegistry({ place: { url: proxy.url } });
    await workflows.save(host, 'w', says('one'));
    await workflows.save(host, 'w', says('two'));
    proxy.cut();
    await eventually(() => expect(log.error).toHaveBeenCalled());
    expect([saidBy(catalog.current('w')), saidBy(await catalog.find('w', 1))]).toEqual(['two', 'one']);
    expect(await codesOf([workflows.save(host, 'w', says('three')), workflows.get(host, 'w')])).toEqual([
      'unavailable',
      'ok',
    ]);
  });
});
