import { expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../base/log.ts';
import { LiveCatalog } from './live-catalog.ts';

it('lets other work go on while it compiles all, and gives what is registered by the end', async () => {
  let elapsed = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => elapsed);
  onTestFinished(() => clock.mockRestore());
  const compile = () => {
    elapsed += 100;
    return { plan: {}, findings: [] };
  };
  const catalog = new LiveCatalog({}, { compile }, silentLog);
  onTestFinished(() => catalog.reviews.stop());
  const head = (name, version, state = 'registered') => ({ name, version, state, source: name });
  catalog.absorb([head('a', 1), head('b', 1), head('c', 1)], true);

  setImmediate(() => catalog.absorb([head('a', 2), head('c', 1, 'deleted')], false));
  expect((await catalog.all()).map(({ name, version }) => name + version)).toEqual(['b1', 'a2']);
});
