import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { openStore } from '../../src/store/open-store.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';

/** Opens the store at `place` (`{ dataFolder }`, `{ url }` or `{}`), and closes it when the test ends unless the test has. */
export async function testStore(place, { keep = 1000, log = silentLog, lapseMs } = {}) {
  const store = await openStore({ ...place, config: { traces: { keep } }, log, lapseMs });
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

/** Each `place` gives a function that opens the same new store, as often as it is called. */
export const storeKinds = [
  { kind: 'SQLite', newPlace: async () => ({ dataFolder: scratchFolder() }) },
  ...(hasPostgres ? [{ kind: 'PostgreSQL', newPlace: async () => ({ url: await scratchStore() }) }] : []),
].map(({ kind, newPlace }) => ({
  kind,
  async place() {
    const place = await newPlace();
    return (options) => testStore(place, options);
  },
}));

export { eventually } from '../support/eventually.ts';

export const newRun = (fields) => ({
  id: randomUUID(),
  workflow: 'w',
  version: 1,
  caller: 'web',
  owner: 'key:web',
  lane: 'a',
  background: true,
  ...fields,
});

/** A change to a journal: it writes `row N` at each position N of `add`. */
export const change = (add = [], drop = []) => ({
  add: add.map((position) => ({ position, data: Buffer.from(`row ${position}`) })),
  drop,
});

export const textsOf = (journal) => journal.map(({ data }) => Buffer.from(data).toString());

/** Only a failed run keeps its input and journal. */
export const outcome = (state, fields) => ({
  state,
  ending: { durationMs: 5, status: 200 },
  attention: false,
  wrote: false,
  result: `"${state}"`,
  journal: state === 'failed' ? change() : undefined,
  ...fields,
});

/** What a claim tells its listener, in order. */
export function heardBy(claim) {
  const heard = [];
  claim.listen(Object.fromEntries(['cancelled', 'lost', 'stalled'].map((event) => [event, () => heard.push(event)])));
  return heard;
}
