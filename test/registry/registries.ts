import { onTestFinished, vi } from 'vitest';
import { limitsSchema } from '../../src/engine/limits.ts';
import { openRegistry } from '../../src/registry/open-registry.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { testStore } from '../store/stores.ts';

/** A registry with the real compiler on a store of its own, closed when the test ends. */
export async function testRegistry({ place = {}, folder, connections = [] } = {}) {
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const limits = limitsSchema.parse({});
  const store = await testStore(place, { log });
  const compiler = createCompiler({ connections, brokers: [], secrets: [] }, limits);
  const registry = await openRegistry({ store, compiler, folder, limits, log });
  const close = () => registry.close().then(store.close);
  onTestFinished(close);
  return { ...registry, log, close };
}

export function says(text, route) {
  return `${route ? `route: ${route}\n` : ''}steps:\n  - { id: say, type: transform, value: ${text} }\n`;
}

export const saidBy = (workflow) => workflow.plan.definition.steps[0].value;

/** `ok`, or the failure's code, for each. */
export async function codesOf(calls) {
  return (await Promise.allSettled(calls)).map(({ status, reason }) => (status === 'fulfilled' ? 'ok' : reason.code));
}

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
