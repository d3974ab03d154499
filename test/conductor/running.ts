import { expect, onTestFinished } from 'vitest';
import { host } from '../../src/access/caller.ts';
import { parseConfig } from '../../src/config/load.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { createService } from '../../src/service/create-service.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { importAll, readFixture } from './support.ts';

/** Stands for the mock upstream. */
export const LIBRARY = 'https://library.example.com';

export const imported = (definition, routes = {}) => register('w', routes, JSON.stringify(definition));

/** Imports a fixture and registers it, beside the workflows that the fixtures name. */
export async function register(name, routes = {}, written = readFixture(`${name}.conductor.json`)) {
  const upstream = await mockUpstream({ '/desk': {}, ...routes });
  const service = await createService({ config: parseConfig({}) });
  onTestFinished(() => service.close());
  const source = written.replaceAll(LIBRARY, upstream.url);
  const tell = {
    id: 'tell',
    type: 'http',
    target: { url: `${upstream.url}/desk`, method: 'POST' },
    input: { body: '${context}' },
  };
  await service.workflows.save(host, 'tell-desk', JSON.stringify({ steps: [tell] }));
  await service.workflows.save(
    host,
    'echo',
    importAll({ tasks: [{ taskReferenceName: 'n', type: 'NOOP' }], outputParameters: { got: '${workflow.input}' } })[0]
      .text,
  );
  const [{ text, refusals }] = importAll(JSON.parse(source));
  expect(refusals).toEqual([]);
  await service.workflows.save(host, name, text);
  return {
    service,
    calls: (path) => upstream.calls.filter((call) => call.path === path),
    async run(input, headers = {}) {
      const request = jsonRequest(input);
      Object.assign(request.headers, headers);
      const reply = await service.execution.execute({ caller: host, name, request });
      await service.backgroundIdle();
      return { status: reply.status, body: JSON.parse(String(reply.body)), runId: reply.headers['bridge-run-id'] };
    },
  };
}
