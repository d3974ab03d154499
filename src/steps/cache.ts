import { z } from 'zod';
import type { Json } from '../data/json.ts';
import { parseOwnJson, stringifyJson } from '../data/json-text.ts';
import { valueCost } from '../data/memory-cost.ts';
import { formatSize } from '../data/quantities.ts';
import { condition, value } from '../engine/fields.ts';
import { defineStep, type StepContext } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { listOf, objectOf, orNull, TEXT, UNKNOWN } from '../shapes/shape.ts';
import type { Condition } from '../values/value.ts';
import { aDuration, checkVariant, optionalValue, requiredValue, someText } from './field-values.ts';

interface Entry {
  readonly key: string;
  readonly value: Json;
  readonly expiresAt: number;
}

const ACTIONS = {
  put: { needs: ['key', 'value'], takes: ['ttl'] },
  get: { needs: ['key'], takes: [] },
  delete: { needs: ['key'], takes: [] },
  search: { needs: [], takes: ['prefix', 'where'] },
} as const;

/** What a text takes at most. */
const BYTES_PER_CHARACTER = 2;

export const cacheStep = defineStep({
  type: 'cache',
  summary:
    "Keeps values in this instance's memory. The output is the value or null; for `search`, a list of `{key, value}` by key.",
  fields: {
    action: z.enum(['put', 'get', 'delete', 'search']).describe('What to do.'),
    namespace: value()
      .optional()
      .describe("Workflows that name the same one share it. By default the workflow's name."),
    key: value().optional().describe('For `put`, `get` and `delete`.'),
    value: value().optional().describe('For `put`.'),
    ttl: value().optional().describe('For `put`: how long the value lasts. By default until it is evicted.'),
    prefix: value().optional().describe('For `search`: what keys must start with.'),
    where: condition({ sees: ['entry'], conditional: true })
      .optional()
      .describe('For `search`: a condition over `entry.key` and `entry.value`.'),
  },
  shape({ action, value: content }, flow) {
    if (action === 'search') return listOf(objectOf({ key: TEXT, value: UNKNOWN }));
    return action === 'put' ? orNull(flow.of(content)) : UNKNOWN;
  },
  compile({ action, namespace, key, value: content, ttl, prefix, where }, compiler) {
    checkVariant(
      { key, value: content, ttl, prefix, where },
      { name: `A cache ${action}`, ...ACTIONS[action] },
      [],
      compiler,
    );
    const namespaceOf = namespace && requiredValue(namespace, someText, ['namespace'], compiler);
    const keyOf = key && requiredValue(key, someText, ['key'], compiler);
    const ttlOf = optionalValue(ttl, aDuration, ['ttl'], compiler);
    return {
      run(step) {
        const { cache, clock } = step.ports;
        const shelf = `value ${JSON.stringify(namespaceOf?.(step) ?? step.run.workflow.name)} `;
        if (action === 'search') {
          const start = shelf + (prefix?.text(step, 'a prefix') ?? '');
          return step.recall('search', () => search(start, where, step));
        }
        const name = keyOf?.(step) ?? '';
        if (action === 'put') {
          const expiresAt = clock.now() + (ttlOf(step) ?? Number.POSITIVE_INFINITY);
          const entry = { key: name, value: content?.evaluate(step) ?? null, expiresAt };
          // Recorded, so that a replay does not put an old value over a newer one.
          step.recall(action, () => put(shelf + name, entry, step));
          return entry.value;
        }
        return step.recall(action, () => {
          const entry = cache.get(shelf + name) as Entry | undefined;
          if (action === 'delete') cache.delete(shelf + name);
          return entry && entry.expiresAt > clock.now() ? entry.value : null;
        });
      },
    };
  },
});

function put(place: string, entry: Entry, { ports, limits }: StepContext): null {
  // V8 keeps a slice of a text as a view of the whole text, so the cache gets copies.
  const text = stringifyJson(entry.value);
  const value = parseOwnJson(text);
  const copy = { ...entry, key: structuredClone(entry.key), value };
  const cost = Math.max(text.length * BYTES_PER_CHARACTER, valueCost(value, limits.cacheSize));
  if (ports.cache.set(structuredClone(place), copy, cost)) return null;
  throw new Failure('unusable_value', `The value is larger than limits.cacheSize (${formatSize(limits.cacheSize)}).`);
}

function search(start: string, where: Condition | undefined, step: StepContext): Json {
  const now = step.ports.clock.now();
  const found: { key: string; value: Json }[] = [];
  for (const [place, stored] of step.ports.cache.entries()) {
    if (!place.startsWith(start) || (stored as Entry).expiresAt <= now) continue;
    const entry = { key: (stored as Entry).key, value: (stored as Entry).value };
    if (where?.holds(step.with({ entry })) ?? true) found.push(entry);
  }
  return found.sort((a, b) => (a.key < b.key ? -1 : 1));
}
