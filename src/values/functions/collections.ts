import { getOwn, isJsonObject, type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import { checkWrittenSize, SLOT_BYTES, spendMemory } from '../budget.ts';
import { toFieldName } from '../cel/operand.ts';
import { compare } from '../cel/operators.ts';
import { equalityKey, jsonEquals } from '../equality.ts';
import { ExpressionError } from '../errors.ts';
import { asInteger, asList, asObject, asText, type BuiltInFunction } from './built-in.ts';

const LONG_LIST = 100;
const KEY_FORMS = '`key` is a field name; or compute it, as in';

/** Charges the list's size to the memory budget, since nearly every function here builds something that large. */
function listToCopy(list: Json): Json[] {
  const items = asList(list);
  spendMemory(items.length * SLOT_BYTES);
  return items;
}

function copyFields(source: Json, target: JsonObject, isWanted?: (key: string) => boolean): JsonObject {
  const object = asObject(source);
  for (const key of listToCopy(Object.keys(object)) as string[]) {
    if (!isWanted || isWanted(key)) setOwn(target, key, object[key] as Json);
  }
  return target;
}

/** Each item's key: the field of that name, or the keys that a loop has computed. */
function keysOf(items: Json[], key: Json, user: string): Json[] {
  if (Array.isArray(key) && key.length === items.length) return key;
  const name = asText(key);
  return items.map((item, index) => {
    const value = isJsonObject(item) ? getOwn(item, name) : undefined;
    if (value !== undefined) return value;
    // The name may have come from data.
    throw new Failure('missing_value', `The key of ${user}() is missing from item ${index} of its list.`, {
      privateDetail: `The item has no field "${name}".`,
    });
  });
}

function groupBy(list: Json, key: Json, user: string): Record<string, Json[]> {
  const items = listToCopy(list);
  const groups: Record<string, Json[]> = {};
  for (const [index, itemKey] of keysOf(items, key, user).entries()) {
    const name = toFieldName(itemKey);
    const group = getOwn(groups, name);
    if (group) group.push(items[index] as Json);
    else setOwn(groups, name, [items[index] as Json]);
  }
  return groups;
}

function indexBy(list: Json, key: Json): JsonObject {
  const index: JsonObject = groupBy(list, key, 'indexBy');
  for (const name of Object.keys(index)) {
    const [first, ...others] = index[name] as [Json, ...Json[]];
    if (!others.every((other) => jsonEquals(first, other))) {
      throw new ExpressionError(
        'two different items have the same key; groupBy() keeps them all',
        `The key is "${name}".`,
      );
    }
    setOwn(index, name, first);
  }
  return index;
}

/** Each pass of a `foreach` asks for the same index. Data never changes, so a long list keeps its latest one. */
function keptWithList(build: (list: Json, key: Json) => JsonObject): (list: Json, key: Json) => JsonObject {
  const latest = new WeakMap<Json[], { key: string; index: JsonObject }>();
  return (list, key) => {
    if (!Array.isArray(list) || list.length < LONG_LIST || typeof key !== 'string') return build(list, key);
    const kept = latest.get(list);
    if (kept?.key === key) return kept.index;
    const index = build(list, key);
    latest.set(list, { key, index });
    return index;
  };
}

function sortByKeys(items: Json[], keys: Json[]): Json[] {
  const order = [...keys.keys()].sort((a, b) => compare(keys[a] as Json, keys[b] as Json, '<'));
  return order.map((index) => items[index] as Json);
}

function selectFields(object: Json, keys: Json, keep: boolean): JsonObject {
  const named = new Set(asList(keys).map(toFieldName));
  return copyFields(object, {}, (key) => named.has(key) === keep);
}

function toObject(pairs: Json): JsonObject {
  const entries = listToCopy(pairs).map((pair) => {
    if (!Array.isArray(pair) || pair.length !== 2) throw new ExpressionError('each item must be a [key, value] pair');
    return [toFieldName(pair[0] as Json), pair[1]];
  });
  const object = Object.fromEntries(entries);
  if (Object.keys(object).length < entries.length) throw new ExpressionError('one key is given twice');
  return object;
}

export const collectionFunctions: readonly BuiltInFunction[] = [
  {
    name: 'merge',
    summary:
      'The fields of several objects, or of a list of them, in one. A later field replaces an earlier one whole.',
    parameters: ['...objects'],
    call(...objects: Json[]): JsonObject {
      const [first] = objects;
      const merged: JsonObject = {};
      for (const each of objects.length === 1 && Array.isArray(first) ? first : objects) copyFields(each, merged);
      return merged;
    },
  },
  {
    name: 'flatten',
    summary: 'Replaces each list within the list by its items, one level deep.',
    parameters: ['list'],
    call: (list: Json) => listToCopy(list).flatMap((item) => (Array.isArray(item) ? listToCopy(item) : [item])),
  },
  {
    name: 'chunk',
    summary: 'Cuts a list into lists of `size` items; the last may be shorter.',
    parameters: ['list', 'size'],
    call(list: Json, size: Json): Json[] {
      const [items, step] = [listToCopy(list), asInteger(size, 1)];
      return Array.from({ length: Math.ceil(items.length / step) }, (_, index) =>
        items.slice(index * step, (index + 1) * step),
      );
    },
  },
  {
    name: 'indexBy',
    summary: `An object of the items by their key, for joins. Different items with one key are an error. ${KEY_FORMS} \`list.indexBy(x, x.owner.id)\`.`,
    parameters: ['list', 'key'],
    takesKeyLoop: true,
    buildsIndex: true,
    call: keptWithList(indexBy),
  },
  {
    name: 'groupBy',
    summary: `An object with a list of items for each key. ${KEY_FORMS} \`list.groupBy(x, x.owner.id)\`.`,
    parameters: ['list', 'key'],
    takesKeyLoop: true,
    buildsIndex: true,
    call: keptWithList((list, key) => groupBy(list, key, 'groupBy')),
  },
  {
    name: 'sort',
    summary: 'A list of numbers or of texts in rising order.',
    parameters: ['list'],
    call: (list: Json) => listToCopy(list).toSorted((a, b) => compare(a, b, '<')),
  },
  {
    name: 'sortBy',
    summary: `The items in rising order of their key; equal ones keep their order. ${KEY_FORMS} \`list.sortBy(x, -x.total)\`.`,
    parameters: ['list', 'key'],
    takesKeyLoop: true,
    call: (list: Json, key: Json) => sortByKeys(listToCopy(list), keysOf(asList(list), key, 'sortBy')),
  },
  {
    name: 'reverse',
    summary: 'The list, last item first.',
    parameters: ['list'],
    call: (list: Json) => listToCopy(list).toReversed(),
  },
  {
    name: 'distinct',
    summary: 'The list without its repeats.',
    parameters: ['list'],
    call(list: Json): Json[] {
      checkWrittenSize(list);
      const seen = new Set<string>();
      return listToCopy(list).filter((item) => seen.size < seen.add(equalityKey(item)).size);
    },
  },
  {
    name: 'slice',
    summary: 'The items from position `start` up to, not including, `end`; fewer if the list is shorter.',
    parameters: ['list', 'start', 'end?'],
    call: (list: Json, start: Json, end?: Json) =>
      listToCopy(asList(list).slice(asInteger(start, 0), end === undefined ? undefined : asInteger(end, 0))),
  },
  {
    name: 'keys',
    summary: "A list of the object's keys.",
    parameters: ['object'],
    call: (object: Json) => listToCopy(Object.keys(asObject(object))),
  },
  {
    name: 'values',
    summary: "A list of the object's values.",
    parameters: ['object'],
    call: (object: Json) => listToCopy(Object.values(asObject(object))),
  },
  {
    name: 'toObject',
    summary: 'An object from a list of `[key, value]` pairs. A key given twice is an error.',
    parameters: ['pairs'],
    call: toObject,
  },
  {
    name: 'pick',
    summary: 'The object with only those of the listed keys that it has.',
    parameters: ['object', 'keys'],
    call: (object: Json, keys: Json) => selectFields(object, keys, true),
  },
  {
    name: 'omit',
    summary: 'The object without the listed keys.',
    parameters: ['object', 'keys'],
    call: (object: Json, keys: Json) => selectFields(object, keys, false),
  },
];
