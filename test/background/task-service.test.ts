import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WorkerTasks } from '../../src/background/tasks/worker-tasks.ts';
import { silentLog } from '../../src/base/log.ts';
import { Failure } from '../../src/failure/failure.ts';
import { storeKinds } from '../store/stores.ts';
import { eventually } from '../support/server.ts';

const worker = (id, domains) => ({ id, name: id, claims: {}, roles: ['worker'], domains });
const one = worker('one');
const done = (output) => ({ state: 'completed', output });

function cancellation() {
  const listeners = new Set();
  return {
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    strike(code) {
      this.reason = new Failure(code, 'Stopped.');
      for (const listener of listeners) listener(this.reason);
    },
  };
}

describe.each(storeKinds)('the task service on $kind', ({ place }) => {
  async function open(leaseMs = 600_000) {
    const { tasks: store } = await (await place())();
    const service = new WorkerTasks(store, leaseMs, silentLog);
    onTestFinished(() => service.close());
    const poll = (caller, more) => service.poll(caller, { name: 'job', count: 1, timeout: 50_000, ...more });
    /** A `task` step. Its `result` is the output or the failure. */
    const step = (more) => {
      const [hard, soft] = [cancellation(), cancellation()];
      const task = { name: 'job', domain: undefined, input: {}, runId: 'run', workflow: 'w', ...more };
      const wait = { lastingId: undefined, mayExist: false, cancellation: hard, whileUnclaimed: soft };
      return { hard, soft, result: service.run(task, wait).catch((failure) => failure) };
    };
    return { store, service, poll, step };
  }

  test('each waiting worker gets one task of a burst, and each step its own output', async () => {
    const { service, poll, step } = await open();
    const numbers = Array.from({ length: 12 }, (_, n) => n);
    const working = numbers.map(async (n) => {
      const caller = worker(`key-${n % 2}`);
      const [task] = await poll(caller);
      await service.update(caller, task.id, done(task.input * 2));
    });
    expect(await Promise.all(numbers.map((input) => step({ input }).result))).toEqual(numbers.map((n) => n * 2));
    await Promise.all(working);
  });

  test("a worker can neither see nor finish another domain's task", async () => {
    const { service, poll, step } = await open();
    const [first, second] = [worker('first', ['001']), worker('second', ['002'])];
    const { result } = step({ domain: '001' });
    for (const domain of ['001', undefined])
      await expect(poll(second, { domain })).rejects.toMatchObject({ status: 403 });
    expect([await poll(second, { domain: '002', timeout: 50 }), await poll(one, { timeout: 50 })]).toEqual([[], []]);
    const [{ id }] = await poll(first, { domain: '001' });
    await expect(service.update(second, id, done('forged'))).rejects.toMatchObject({ status: 403 });
    await service.update(first, id, done('real'));
    await service.update(first, id, done('again'));
    expect(await result).toBe('real');
  });

  test('of a list of domains, a task goes to the first that has a worker, and else to the last', async () => {
    const { service, poll, step } = await open();
    const domainOf = async (list, domain) => {
      const { result } = step({ domain: list });
      const [task] = await poll(one, { domain });
      await service.update(one, task.id, done(task.domain ?? 'none'));
      return result;
    };
    await poll(one, { name: 'another job', domain: 'blue', timeout: 0 });
    expect(await domainOf('blue,NO_DOMAIN', undefined)).toBe('none');
    expect(await domainOf('no_domain', undefined)).toBe('none');
    expect(await domainOf('blue, green', 'green')).toBe('green');
    expect(await domainOf('blue,NO_DOMAIN,green,red', 'green')).toBe('green');
    await poll(one, { domain: 'blue', timeout: 0 });
    expect(await domainOf('blue,green,NO_DOMAIN', 'blue')).toBe('blue');
  });

  test('a task and its log are shown to its holder alone, and say how it ended', async () => {
    const { service, poll, step } = await open();
    const { result } = step({ input: { n: 1 } });
    const [{ id }] = await poll(one);
    expect(await service.get(one, id)).toMatchObject({ state: 'leased', input: { n: 1 }, polls: 1 });
    await service.addLog(one, id, 'two\nlines\0');
    const other = worker('other');
    for (const call of ['get', 'logs', 'addLog'])
      await expect(service[call](other, id, 'forged')).rejects.toMatchObject({ status: 403 });
    await expect(service.get(one, 'nothing')).rejects.toMatchObject({ status: 404 });
    const tooLong = 'x'.repeat(70_000);
    await expect(service.addLog(one, id, tooLong)).rejects.toThrow('at most 65536');
    await service.update(one, id, { state: 'running', output: {} }, ['half']);
    await service.update(one, id, done('kept'), [tooLong]);
    expect(await result).toBe('kept');
    await eventually(async () => expect(await service.get(one, id)).not.toHaveProperty('input'));
    expect((await service.get(one, id)).state).toBe('completed');
    expect((await service.logs(one, id)).map(({ text }) => text)).toEqual(['two\nlines\0', 'half']);

    const stopped = step();
    const [second] = await poll(one);
    stopped.hard.strike('timeout');
    await eventually(async () => expect((await service.get(one, second.id)).state).toBe('cancelled'));
  });

  test('only workers and admins may poll or update', async () => {
    const { service, poll } = await open();
    const editor = { ...one, roles: ['editor'] };
    await expect(poll(editor)).rejects.toMatchObject({ status: 403 });
    await expect(service.update(editor, 'id', done(1))).rejects.toMatchObject({ status: 403 });
  });

  test('a worker that hangs up while its claim is on the way does not swallow the task', async () => {
    const { store, service, poll, step } = await open();
    const hangUps = [];
    const claim = store.claim.bind(store);
    store.claim = async (...args) => {
      const claimed = await claim(...args);
      if (claimed.length > 0) hangUps.pop()?.();
      return claimed;
    };
    const { result } = step();
    expect(await poll(worker('gone'), { onHangUp: (listener) => hangUps.push(listener) })).toEqual([]);
    const [task] = await poll(one);
    await service.update(one, task.id, done(task.polls));
    expect(await result).toBe(1);
  });

  test("a worker's failure is certain, and its reason stays private", async () => {
    const { service, poll, step } = await open();
    const { result } = step();
    await service.update(one, (await poll(one))[0].id, { state: 'failed', reason: 'card 4242 refused' });
    expect(await result).toMatchObject({
      code: 'task_failed',
      facts: { harmless: true, privateDetail: 'card 4242 refused' },
    });
    expect((await result).message).not.toContain('4242');
  });

  test('an ended lease is uncertain, and the task is not handed out again', async () => {
    const { service, poll, step } = await open(50);
    const { result } = step();
    const [{ id }] = await poll(one);
    const failure = await result;
    expect([failure.code, failure.facts.harmless]).toEqual(['task_lease_expired', undefined]);
    expect(failure.message).toContain('runs.taskLease (50ms)');
    await service.update(one, id, done('late'));
    expect((await service.get(one, id)).state).toBe('lapsed');
    expect(await poll(one, { timeout: 50 })).toEqual([]);
  });

  test('an unclaimed task is withdrawn harmlessly', async () => {
    const { poll, step } = await open();
    const { soft, result } = step();
    soft.strike('cancelled');
    expect(await result).toMatchObject({ code: 'cancelled', facts: { harmless: true } });
    expect(await poll(one, { timeout: 50 })).toEqual([]);
  });

  test('a claimed task is awaited when a sibling fails, and is uncertain at the deadline', async () => {
    const { service, poll, step } = await open();
    const awaited = step();
    const [{ id }] = await poll(one);
    awaited.soft.strike('cancelled');
    await service.update(one, id, done('paid'));
    expect(await awaited.result).toBe('paid');

    const late = step();
    await poll(one);
    late.hard.strike('timeout');
    expect(await late.result).toMatchObject({ code: 'timeout', facts: { harmless: false } });
  });

  test('with the store away, a deadline still ends the step, and the task is withdrawn once it is back', async () => {
    const { store, poll, step } = await open();
    const withdraw = vi.spyOn(store, 'withdraw').mockReturnValue(new Promise(() => {}));
    const end = vi.spyOn(store, 'end').mockRejectedValue(new Failure('unavailable', 'Away.'));
    const { hard, result } = step();
    hard.strike('timeout');
    expect(await result).toMatchObject({ code: 'timeout', facts: { harmless: false } });
    withdraw.mockRestore();
    end.mockReset();
    await eventually(() => expect(end).toHaveResolved());
    expect(await poll(one, { timeout: 50 })).toEqual([]);
  });

  test('draining ends waiting polls, and still lets workers finish the runs in flight', async () => {
    const { service, poll, step } = await open();
    const waiting = poll(one, { name: 'other', timeout: 300_000 });
    const { result } = step();
    service.drain();
    expect(await waiting).toEqual([]);
    const [{ id }] = await eventually(async () => {
      const tasks = await poll(one);
      expect(tasks).toHaveLength(1);
      return tasks;
    });
    await service.update(one, id, done('in time'));
    expect(await result).toBe('in time');
  });
});
