import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { host } from '../../src/access/caller.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { codesOf, eventually, saidBy, says, testRegistry } from './registries.ts';

describe('the workflows folder', () => {
  it('serves its definitions, however they are encoded, and nothing else in it', async () => {
    const folder = scratchFolder({
      'a.yaml': `\ufeff${says('é').replaceAll('\n', '\r\n')}`,
      'team/b.v2.yml': Buffer.from(`\ufeff${says('é')}`, 'utf16le'),
      'c.JSON': JSON.stringify({ steps: [{ id: 'say', type: 'transform', value: 'é' }] }),
      ...Object.fromEntries(
        ['a.test.yaml', '.#a.yaml', 'a.yaml~', 'README.md', '.git/x.json'].map((name) => [name, '?']),
      ),
    });
    symlinkSync(folder, join(folder, 'team/loop'));
    const { workflows, catalog } = await testRegistry({ folder });
    expect(workflows.list(host)).toMatchObject(
      ['a', 'b.v2', 'c'].map((name) => ({ name, version: 1, readOnly: true })),
    );
    expect((await catalog.all()).map(saidBy)).toEqual(['é', 'é', 'é']);
    const changes = [
      workflows.save(host, 'a', says('x')),
      workflows.rollback(host, 'a', 1),
      workflows.delete(host, 'a'),
    ];
    expect(await codesOf(changes)).toEqual(['conflict', 'conflict', 'conflict']);
  });

  it('stops the start with every mistake', async () => {
    const folder = scratchFolder({
      'broken.yaml': 'steps:\n  - { id: a, type: transfrom }',
      'latin.yaml': Buffer.from(says('é'), 'latin1'),
      'my flow.yaml': says('x'),
      'r1.yaml': says('x', 'GET /r'),
      'r2.yaml': says('x', 'GET /r'),
      'twin.json': says('x'),
      'twin.yaml': says('x'),
    });
    const error = await testRegistry({ folder }).catch((thrown) => thrown);
    expect(error.name).toBe('StartError');
    const reasons = [/broken\.yaml:2:\d+: .*\n.*transfrom/, /latin\.yaml .*not valid UTF-8/, /my flow\.yaml: .*name/];
    for (const reason of [...reasons, /r2\.yaml:.*"r1" already/, /twin\.yaml: .*twin\.json/])
      expect(error.message).toMatch(reason);
    await expect(testRegistry({ folder: join(folder, 'absent') })).rejects.toThrow(/cannot be loaded.*absent/);
  });

  it('follows saves and removals, and keeps the last good text of a broken file', async () => {
    const folder = scratchFolder({ 'w.yaml': says('one'), 'gone.yaml': says('x') });
    const { workflows, catalog, log } = await testRegistry({ folder });
    writeFileSync(join(folder, 'w.yaml'), 'steps: []\nstesp: []');
    rmSync(join(folder, 'gone.yaml'));
    await eventually(() => expect(log.error.mock.calls[0][0].problem).toMatch(/w\.yaml:2:1/));
    expect([saidBy(catalog.current('w')), catalog.current('gone')]).toEqual(['one', undefined]);
    expect(workflows.list(host)[0].findings).toContainEqual(expect.objectContaining({ code: 'unknown_key' }));

    writeFileSync(join(folder, 'w.yaml.tmp'), says('two'));
    renameSync(join(folder, 'w.yaml.tmp'), join(folder, 'w.yaml'));
    await eventually(() => expect(saidBy(catalog.current('w'))).toBe('two'));
    expect(workflows.list(host)).toEqual([expect.not.objectContaining({ findings: expect.anything() })]);
  });

  it('follows a swap of links as Kubernetes makes it, in which two files trade routes', async () => {
    const folder = scratchFolder({
      '..1/a.yaml': says('a', 'GET /x'),
      '..1/b.yaml': says('b', 'GET /y'),
      '..2/a.yaml': says('a', 'GET /y'),
      '..2/b.yaml': says('b', 'GET /x'),
    });
    symlinkSync('..1', join(folder, '..data'));
    for (const name of ['a.yaml', 'b.yaml']) symlinkSync(`..data/${name}`, join(folder, name));
    const { catalog, log } = await testRegistry({ folder });
    symlinkSync('..2', join(folder, '..data_tmp'));
    renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
    await eventually(() =>
      expect(['/x', '/y'].map((path) => saidBy(catalog.match('GET', path).workflow))).toEqual(['b', 'a']),
    );
    expect(log.error).not.toHaveBeenCalled();
  });

  it('goes on serving while the folder itself is away, and follows the one that replaces it', async () => {
    const folder = join(scratchFolder({ 'live/w.yaml': says('one') }), 'live');
    const { catalog, log } = await testRegistry({ folder });
    renameSync(folder, `${folder}.old`);
    await eventually(() => expect(log.error).toHaveBeenCalledOnce());
    expect(saidBy(catalog.current('w'))).toBe('one');
    mkdirSync(folder);
    writeFileSync(join(folder, 'w.yaml'), says('two'));
    await eventually(() => expect(saidBy(catalog.current('w'))).toBe('two'));
  });

  it('never gives a version number to another text, across restarts', async () => {
    const [place, folder] = [{ dataFolder: scratchFolder() }, scratchFolder()];
    const versions = [];
    for (const text of ['one', 'one', 'two']) {
      writeFileSync(join(folder, 'w.yaml'), says(text));
      const { catalog, close } = await testRegistry({ place, folder });
      versions.push(catalog.current('w').version);
      expect(saidBy(await catalog.find('w', 1))).toBe('one');
      await close();
    }
    expect(versions).toEqual([1, 1, 2]);
    expect((await testRegistry({ place })).workflows.list(host)).toEqual([]);
  });

  it('does not replace a registered workflow, but takes over once that is deleted', async () => {
    const folder = scratchFolder();
    const { workflows, catalog, log } = await testRegistry({ folder });
    await workflows.save(host, 'w', says('registered'));
    writeFileSync(join(folder, 'w.yaml'), says('file'));
    await eventually(() => expect(log.error.mock.calls[0][0].problem).toMatch(/already registered/));
    expect(saidBy(catalog.current('w'))).toBe('registered');
    await workflows.delete(host, 'w');
    await eventually(() => expect(catalog.current('w')?.version).toBe(2));
  });

  it.runIf(hasPostgres)('has the same numbers on all instances, and waits out a lost database', async () => {
    const proxy = await tcpProxy(await scratchStore());
    const options = { place: { url: proxy.url }, folder: scratchFolder({ 'w.yaml': says('one') }) };
    const both = await Promise.all([testRegistry(options), testRegistry(options)]);
    const served = () => both.map(({ catalog }) => `${catalog.current('w').version} ${saidBy(catalog.current('w'))}`);
    proxy.cut();
    writeFileSync(join(options.folder, 'w.yaml'), says('two'));
    await eventually(() => expect(JSON.stringify(both[0].log.error.mock.calls)).toMatch(/store cannot be reached/));
    expect(served()).toEqual(['1 one', '1 one']);
    proxy.restore();
    await eventually(() => expect(served()).toEqual(['2 two', '2 two']));
  });
});
