import { expect, test } from 'vitest';
import { inProcess, keyOf } from './bridges.ts';

const PATH = '/api/metadata/taskdefs';
const [worker, viewer] = [keyOf('w', 'worker'), keyOf('v', 'viewer')];

test('a setting in a task definition is refused, or named as not applied', async () => {
  const bridge = await inProcess({ config: { auth: { keys: [worker, viewer] } } });
  const send = (body, method = 'POST', { key } = worker) => bridge.api(method, PATH, { body, key });
  const plain = {
    name: 'job',
    retryCount: 0,
    inputTemplate: {},
    responseTimeoutSeconds: 600,
    ownerEmail: 'a@b.example',
  };
  expect((await send([plain])).json).toEqual({ notApplied: [] });
  expect((await send({ name: 'job', timeoutSeconds: 3600 }, 'PUT')).json).toEqual({
    notApplied: [expect.stringContaining('timeoutSeconds')],
  });
  expect(bridge.log()).toContain('timeoutSeconds');
  expect((await send([plain, { name: 'pay', concurrentExecLimit: 1, retryCount: 5 }])).json).toMatchObject({
    status: 400,
    detail: expect.stringMatching(/"concurrentExecLimit" of the task "pay".*"retryCount"/),
  });
  expect([(await send([{}])).status, (await send([plain], 'POST', viewer)).status]).toEqual([400, 403]);
});

test.each([`POST ${PATH}`, 'POST /api/metadata/{kind}', `GET ${PATH}`])(
  'a workflow at %s keeps its path',
  async (route) => {
    const bridge = await inProcess();
    await bridge.put('own', { route, access: 'anonymous', steps: [{ id: 'mine', type: 'transform', value: 'mine' }] });
    expect((await bridge.api(route.split(' ')[0], PATH, { key: null })).json).toBe('mine');
  },
);
