import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { openDatabase } from '../../src/store/postgres/database.ts';
import { makeCertificates } from '../support/certificates.ts';
import { hasPostgres, runSql, scratchDatabase } from '../support/postgres.ts';
import { requires } from '../support/requires.ts';
import { scratchFolder } from '../support/scratch.ts';
import { change, eventually, newRun, testStore } from './stores.ts';

const PGBOUNCER = '/usr/sbin/pgbouncer';
const hasPgBouncer = requires(existsSync(PGBOUNCER), `PgBouncer at ${PGBOUNCER}`);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** PgBouncer in session mode before a new database. It also offers TLS, with a certificate from a private authority. */
async function pgBouncer() {
  const target = new URL(await scratchDatabase());
  const [{ ca, server }, stranger, port] = await Promise.all([makeCertificates(), makeCertificates(), freePort()]);
  const folder = scratchFolder({
    'ca.pem': ca,
    'stranger.pem': stranger.ca,
    'cert.pem': server.cert,
    'key.pem': server.key,
    users: `"${decodeURIComponent(target.username)}" "${decodeURIComponent(target.password)}"\n`,
  });
  const settings = [
    '[databases]',
    `* = host=${target.hostname} port=${target.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'pool_mode = session',
    'auth_type = trust',
    `auth_file = ${folder}/users`,
    'client_tls_sslmode = allow',
    `client_tls_cert_file = ${folder}/cert.pem`,
    `client_tls_key_file = ${folder}/key.pem`,
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), `${settings.join('\n')}\n`);
  // It refuses to run as root.
  chmodSync(folder, 0o755);
  const asUser = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  const child = spawn(PGBOUNCER, [...asUser, join(folder, 'pgbouncer.ini')], { stdio: 'ignore' });
  onTestFinished(() => void child.kill('SIGKILL'));
  const url = Object.assign(target, { host: `127.0.0.1:${port}` }).href;
  await eventually(() => runSql(url, 'select 1'));
  return { url, folder };
}

describe.runIf(hasPostgres && hasPgBouncer)('PostgreSQL behind PgBouncer', () => {
  test('stores runs and passes notices on, with the time limits in force', async () => {
    const { url } = await pgBouncer();
    const { runs } = await testStore({ url }, { lapseMs: 600_000 });
    const claim = runs.begin(newRun(), '0');
    await claim.commit(change([1]));
    await runs.cancel(claim.run.id);
    await eventually(() => expect(claim.isCancelled).toBe(true));

    const database = await openDatabase(url, silentLog);
    onTestFinished(() => database.close());
    expect(await database.query('show statement_timeout')).toEqual([{ statement_timeout: '10s' }]);
  });

  test('reads sslmode as psql does, and says what to set when the certificate is not trusted', async () => {
    const { url, folder } = await pgBouncer();
    const open = async (query) => (await testStore({ url: `${url}?${query}` })).close();
    await open('sslmode=require');
    await open(`sslmode=verify-full&sslrootcert=${folder}/ca.pem`);
    await open(`sslmode=verify-ca&sslrootcert=${folder}/ca.pem`);
    for (const query of ['sslmode=verify-full', `sslmode=require&sslrootcert=${folder}/stranger.pem`]) {
      await expect(open(query)).rejects.toThrow(/Set sslrootcert=FILE/);
    }
  });
});
