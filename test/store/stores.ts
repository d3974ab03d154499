import { onTestFinished } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { openStore } from '../../src/store/open-store.ts';

/** Opens the store at `place` (`{ dataFolder }`, `{ url }` or `{}`), and closes it when the test ends unless the test has. */
export async function testStore(place, { keep = 1000, log = silentLog } = {}) {
  const store = await openStore({ ...place, config: { traces: { keep } }, log });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= store.close());
  onTestFinished(close);
  return { ...store, close };
}

/** The heads that a store has reported so far, by name. */
export async function followed(store) {
  const heads = new Map();
  await store.definitions.follow((changed, isComplete) => {
    if (isComplete) heads.clear();
    for (const head of changed) heads.set(head.name, head);
  });
  return heads;
}

export function head(name, version, more = {}) {
  const savedAt = new Date(Date.UTC(2030, 0, version)).toISOString();
  const source = `text ${version} of ${name}`;
  return { name, version, source, author: 'editor', savedAt, access: 'authenticated', state: 'registered', ...more };
}

export async function saveAll(store, ...heads) {
  for (const next of heads) await store.definitions.change(() => next);
}

export function trace(id, more = {}) {
  return {
    id,
    workflow: 'w',
    version: 1,
    state: 'completed',
    caller: null,
    startedAt: 1,
    durationMs: 2,
    steps: [],
    ...more,
  };
}
