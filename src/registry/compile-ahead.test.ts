import { expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../base/log.ts';
import { CatalogEntry } from './catalog-entry.ts';
import { CompileAhead } from './compile-ahead.ts';

it('leaves what would hold up the start for later, and still finds what is no longer valid', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let elapsed = 0;
  const compile = vi.fn((source) => {
    elapsed += 300;
    return source === 'invalid' ? { findings: [{ code: 'syntax' }] } : { plan: {}, findings: [] };
  });
  vi.spyOn(performance, 'now').mockImplementation(() => elapsed);
  const entries = ['a', 'b', 'c', 'invalid'].map(
    (name) => new CatalogEntry({ name, version: 1, source: name }, { compile }),
  );
  const log = { ...silentLog, error: vi.fn() };

  new CompileAhead(log).add(entries);
  expect(compile.mock.calls.flat()).toEqual(['a', 'b']);
  vi.runAllTimers();
  expect(log.error.mock.calls).toMatchObject([[{ workflow: 'invalid' }, expect.any(String)]]);
  expect(entries[3].summary().findings).toHaveLength(1);
  expect(entries[2].workflow().name).toBe('c');
});
