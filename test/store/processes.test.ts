import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cli, serveProcess } from '../support/cli.ts';
import { hasPostgres, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';

const says = (value) => ({ steps: [{ id: 'say', type: 'transform', value }] });
const configuredFor = (store) => scratchFolder({ 'bridge.yaml': JSON.stringify({ store }) });

it('exits 1 as a second server on a data folder, and starts once the first is killed', async () => {
  const first = await serveProcess();
  await first.request('PUT', '/api/workflows/w', says('kept'));
  const second = await cli(['serve', '--port', 0, '--grpc-port', 0], { cwd: first.cwd });
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('is in use') });

  await first.stop('SIGKILL');
  const third = await serveProcess([], { cwd: first.cwd });
  expect(await (await third.request('GET', '/execute/w')).json()).toBe('kept');
});

describe.runIf(hasPostgres)('a server on PostgreSQL', () => {
  it('serves what copy-store brought from a data folder', async () => {
    const onFiles = await serveProcess();
    for (const value of ['one', 'two']) await onFiles.request('PUT', '/api/workflows/w', says(value));
    await onFiles.stop();
    const copy = ['copy-store', '--data', join(onFiles.cwd, 'bridge-data')];
    expect(await cli(copy)).toMatchObject({ code: 1, stderr: expect.stringContaining('needs a "store"') });

    const cwd = configuredFor(await scratchDatabase());
    expect(await cli(copy, { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1 workflow with 2 versions'),
    });
    expect(await cli(['serve'], { cwd: onFiles.cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('was copied to PostgreSQL'),
    });
    const { request } = await serveProcess([], { cwd });
    expect(await (await request('POST', '/api/workflows/w/rollback', { version: 1 })).json()).toMatchObject({
      version: 3,
    });
    expect(await (await request('GET', '/execute/w')).json()).toBe('one');
  });

  it.each(['cut', 'freeze'])('stays ready, runs workflows and stops cleanly after a %s', async (fault) => {
    const proxy = await tcpProxy(await scratchDatabase());
    const { request, stop } = await serveProcess([], { cwd: configuredFor(proxy.url) });
    await request('PUT', '/api/workflows/w', says('one'));
    proxy[fault]();
    expect((await request('PUT', '/api/workflows/w', says('two'))).status).toBe(503);
    expect((await request('GET', '/readyz')).status).toBe(200);
    expect(await (await request('GET', '/execute/w')).json()).toBe('one');
    expect(await stop()).toBe(0);
  });
});
