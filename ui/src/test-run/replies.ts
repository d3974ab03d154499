import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import type { TestRun } from '../../../src/service/service.ts';
import { toYaml } from '../../../src/testing/yaml-text.ts';
import { applyEdit, type Edit, read } from '../definition/edit.ts';
import { textAt, valueAt } from '../definition/paths.ts';

export const NO_REPLIES = `# An entry looks like this:
#   - request: { method: GET, url: /customers/7 }
#     response: { status: 200, body: { id: 7, name: Ada } }
upstreams: []
`;

function without(entry: Json | undefined, ...keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(isJsonObject(entry) ? entry : {}).filter(([key]) => !keys.includes(key)));
}

const listIn = (holder: Json | undefined, key: string): Json[] => [valueAt(holder, [key]) ?? []].flat();
const addressOf = (entry: Json): string => `${textAt(entry, 'request', 'method')} ${textAt(entry, 'request', 'url')}`;
const isAnswered = (entry: Json): boolean => valueAt(entry, ['response']) !== undefined;

/**
 * The answers that a real run got, as text to edit. They are not tied to what was sent, since that is being worked on.
 * `earlier` answers stay wherever this run got none, so that one that failed early costs no recording.
 */
export function recordedReplies(testFile: string, earlier: string | undefined): string | undefined {
  const [run, old] = [valueAt(read(testFile), ['cases', 0]), read(earlier ?? '')];
  const fresh = listIn(run, 'upstreams').map((entry) => ({
    ...without(entry),
    request: without(valueAt(entry, ['request']), 'headers', 'body'),
  }));
  const answered = new Set(fresh.filter(isAnswered).map(addressOf));
  const kept = listIn(old, 'upstreams').filter((entry) => isAnswered(entry) && !answered.has(addressOf(entry)));
  const keptAddresses = new Set(kept.map(addressOf));
  const lists: JsonObject = { upstreams: [...fresh.filter((entry) => !keptAddresses.has(addressOf(entry))), ...kept] };
  for (const key of ['tasks', 'signals', 'plugins', 'state']) {
    const entries = listIn(run, key).map((entry) => without(entry, 'input'));
    const newest = entries.length > 0 ? entries : listIn(old, key);
    if (newest.length > 0) lists[key] = newest;
  }
  return Object.values(lists).flat().length === 0 ? earlier : toYaml(lists);
}

type Missing = Pick<TestRun, 'unanswered' | 'unsignalled'>;

/** What a run with canned replies asked for in vain, in words. */
export function missingIn({ unanswered, unsignalled }: Missing): string[] {
  return [...unanswered.map(({ method, url }) => `${method} ${url}`), ...unsignalled.map((key) => `the signal ${key}`)];
}

/** The replies with an entry to fill in for each call and signal that a run missed. */
export function withRepliesFor(replies: string, { unanswered, unsignalled }: Missing): string {
  let text = replies;
  const add = (list: string, value: Json): void => {
    const { length } = listIn(read(text), list);
    const edit: Edit =
      length > 0 ? { op: 'insert', path: [list, length], value } : { op: 'set', path: [list], value: [value] };
    text = applyEdit(text, edit);
  };
  for (const request of unanswered) add('upstreams', { request, response: { status: 200, body: {} }, times: 'any' });
  for (const key of unsignalled) add('signals', { key, value: {} });
  return text;
}

export function readReplies(text: string): JsonObject {
  const { value, syntaxFindings } = new SourceDocument(text);
  const [mistake] = syntaxFindings;
  if (mistake) throw new Error(`Line ${mistake.line} of the canned replies: ${mistake.message}`);
  if (value !== null && !isJsonObject(value)) throw new Error('The canned replies must start with "upstreams:".');
  // Without a list, even an empty one, the run would be real.
  return { ...value, upstreams: value?.upstreams ?? [] };
}
