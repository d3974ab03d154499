import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../src/package-files.ts';
import { startBank, transferSteps } from '../support/bank.ts';
import { hasPostgres, runSql } from '../support/postgres.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually } from '../support/server.ts';
import { inProcess, keyed, places, serve } from './bridges.ts';

const TRANSFER = ['debit', 'credit'];

describe.runIf(hasPostgres)('two instances on PostgreSQL', () => {
  async function pair({ runs } = {}) {
    const [bank, config] = [await startBank(), { store: await scratchStore(), runs }];
    const first = await serve({ config });
    await first.put('keyed', transferSteps(bank));
    await first.put('unkeyed', transferSteps(bank, { idempotencyKey: undefined }));
    return { bank, first, second: await inProcess({ config }) };
  }

  test('after a kill, the other finishes a run, undoes one, and leaves one that it cannot know to a person', async () => {
    const { bank, first, second } = await pair();
    bank.refuse(({ kind, name }) => kind === 'credit' && name === 'undone');
    const held = ['made', 'undone', 'unknown'].map((name) => bank.hold('debit', name));
    const lost = Promise.allSettled([
      first.execute('keyed', { name: 'made' }, keyed('k')),
      first.execute('keyed', { name: 'undone' }),
      first.execute('unkeyed', { name: 'unknown' }),
    ]);
    await Promise.all(held.map(({ reached }) => reached));
    await first.stop('SIGKILL');
    await lost;

    const repeat = await second.execute('keyed', { name: 'made' }, keyed('k'));
    expect([repeat.status, repeat.headers['idempotent-replayed']]).toEqual([200, 'true']);
    await eventually(async () => {
      expect((await second.runs()).map(({ state }) => state).sort()).toEqual(['completed', 'failed', 'interrupted']);
    });
    expect(await second.runs('?attention=true')).toMatchObject([{ workflow: 'unkeyed', uncertain: ['debit'] }]);
    expect(['made', 'undone', 'unknown'].map(bank.booked)).toEqual([TRANSFER, ['debit', 'refund'], ['debit']]);
  });

  test('a frozen instance sends no write for a run that the other has taken, and works on afterwards', async () => {
    const { bank, first, second } = await pair();
    const debit = bank.hold('debit', 'a');
    const waiting = first.execute('keyed', { name: 'a' });
    await debit.reached;
    const [{ id }] = await second.runs();
    process.kill(first.pid, 'SIGSTOP');
    debit.release();
    await second.becomes(id, 'completed');
    process.kill(first.pid, 'SIGCONT');
    expect((await waiting).json).toMatchObject({ status: 504, code: 'run_continues', runId: id });
    expect((await first.execute('keyed', { name: 'b' })).status).toBe(200);
    expect(await first.stop()).toBe(0);
    const sent = bank.calls.filter(({ json }) => json.name === 'a').map(({ path }) => path);
    expect(sent).toEqual(['/debit', '/debit', '/credit']);
    expect(await second.becomes(id, 'completed')).toMatchObject({ reply: { status: 200 } });
  });

  test("requests with one caller's key are one run, whichever instances they reach", async () => {
    const { bank, first, second } = await pair();
    const debit = bank.hold('debit', 'a');
    const replies = [first, second, first, second].map((each) => each.execute('keyed', { name: 'a' }, keyed('k')));
    await debit.reached;
    const other = await second.execute('keyed', { name: 'b' }, keyed('k'));
    expect(other.json).toMatchObject({ status: 422, code: 'idempotency_key_mismatch' });
    debit.release();
    const answers = (await Promise.all(replies)).map(({ status, text, headers }) => [
      status,
      text,
      headers['bridge-run-id'],
    ]);
    expect(answers).toEqual(Array(4).fill([200, '{"id":2}', (await first.runs())[0].id]));
    expect(bank.calls).toHaveLength(2);
  });

  test('a stopping instance finishes a run for its caller within runs.drainFor', async () => {
    const { bank, first } = await pair();
    const debit = bank.hold('debit', 'a');
    const waiting = first.execute('keyed', { name: 'a' });
    await debit.reached;
    const stopped = first.stop();
    await eventually(() => expect(first.log()).toContain('Stopping'));
    debit.release();
    expect([(await waiting).status, await stopped, bank.booked('a')]).toEqual([200, 0, TRANSFER]);
  });

  test('after runs.drainFor it hands the run over, and tells the caller where to find it', async () => {
    const { bank, first, second } = await pair({ runs: { drainFor: '100ms' } });
    const [debit, credit] = transferSteps(bank);
    await first.put('slow', [debit, { id: 'pause', type: 'wait', duration: '3s' }, credit]);
    const waiting = first.execute('slow', { name: 'a' });
    await eventually(() => expect(bank.booked('a')).toEqual(['debit']));
    expect(await first.stop()).toBe(0);
    const { json, headers } = await waiting;
    expect(json).toMatchObject({ status: 504, code: 'run_continues', written: ['debit'] });
    expect([headers.location, headers['retry-after']]).toEqual([`/api/runs/${json.runId}`, undefined]);
    expect((await second.becomes(json.runId, 'completed')).reply.body).toEqual({ id: 2 });
    expect(bank.calls).toHaveLength(2);
  });
});

test.runIf(hasPostgres)("the manual's statement holds a restored database's runs for a person", async () => {
  const [bank, store] = [await startBank(), await scratchStore()];
  const first = await serve({ config: { store, limits: { runsInFlight: 1 } } });
  await first.put('w', transferSteps(bank));
  const debit = bank.hold('debit', 'running');
  const ids = [await first.accept('w', { name: 'running' }), await first.accept('w', { name: 'queued' })];
  await debit.reached;
  await first.stop('SIGKILL');
  await runSql(store, /update api_bridge\.runs[^;]+/.exec(readFileSync(packageFile('docs/operations.md'), 'utf8'))[0]);

  const second = await inProcess({ config: { store } });
  await second.service.backgroundIdle();
  expect([(await second.runs('?attention=true')).length, bank.calls.length]).toEqual([2, 1]);
  for (const id of ids) {
    expect((await second.api('POST', `/api/runs/${id}/rerun`)).status).toBe(202);
    await second.becomes(id, 'completed');
  }
  expect(['running', 'queued'].map(bank.booked)).toEqual([TRANSFER, TRANSFER]);
});

describe.each(places)("a worker's task in $store", ({ place }) => {
  test.each(['SIGKILL', 'SIGTERM'])('is answered after a restart by %s, and given out only once', async (signal) => {
    const [bank, options] = [await startBank(), await place()];
    const first = await serve(options);
    const [debit, credit] = transferSteps(bank);
    await first.put('w', [debit, { id: 'review', type: 'task', name: 'review' }, credit]);
    const id = await first.accept('w', { name: 'a' });
    const [{ taskId }] = (await first.api('GET', '/api/tasks/poll/batch/review?timeout=30000')).json;
    await (signal === 'SIGKILL' ? first.crash() : first.stop(signal));

    const second = await inProcess(options);
    const answer = await second.api('POST', '/api/tasks', { body: { taskId, status: 'COMPLETED' } });
    expect(answer.status, answer.text).toBe(200);
    await second.becomes(id, 'completed');
    expect((await second.api('GET', '/api/tasks/poll/batch/review?timeout=0')).json).toEqual([]);
    expect([bank.booked('a'), bank.calls.length]).toEqual([TRANSFER, 2]);
  });
});
