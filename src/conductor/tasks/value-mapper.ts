import type { Json, JsonObject } from '../../data/json.ts';
import { stringLiteral } from '../code.ts';
import type { Conversion, Task } from '../conversion.ts';
import { Fields, Unconvertible } from '../fields.ts';
import { toCode, toValue } from '../substitution.ts';

type Method = (text: string, args: string[]) => string;

const call =
  (name: string): Method =>
  (text, args) =>
    `${text}.${name}(${args.join(', ')})`;

/** Java's String methods as expressions, by name and number of arguments. */
const METHODS = new Map<string, Method>([
  ['concat/1', (text, [tail]) => `(string(${text}) + string(${tail}))`],
  ['equals/1', (text, [other]) => `(${text} == ${other})`],
  ['equalsIgnoreCase/1', (text, [other]) => `(lower(${text}) == lower(${other}))`],
  ['isEmpty/0', (text) => `(${text} == '')`],
  ['length/0', call('size')],
  ['toLowerCase/0', call('lower')],
  ['toString/0', call('string')],
  ['toUpperCase/0', call('upper')],
  ...[
    'contains/1',
    'endsWith/1',
    'indexOf/1',
    'lastIndexOf/1',
    'replace/2',
    'startsWith/1',
    'substring/1',
    'substring/2',
    'trim/0',
  ].map((signature): [string, Method] => [signature, call(signature.slice(0, -2))]),
]);

/** A step that gathers the sources, a `lookup` for each switch, and a step that applies the functions. */
export function convertValueMapper(task: Task, conversion: Conversion): JsonObject[] {
  const { id, input } = task;
  const sources = input.object('sources').rest();
  const sourcesId = conversion.newId(`${id}_sources`);
  const steps: JsonObject[] = [{ id: sourcesId, type: 'transform', value: toValue(sources, conversion) }];
  // The expression for each source's value so far.
  const current = new Map(Object.keys(sources).map((key) => [key, `${sourcesId}[${stringLiteral(key)}]`]));
  const update = (written: Json, what: string, change: (operation: Fields, code: string) => string): void => {
    const operation = new Fields(written, what);
    const key = operation.requiredText('source');
    const code = current.get(key);
    if (code === undefined) throw new Unconvertible(`"sources" has no "${key}".`);
    current.set(key, change(operation, code));
    conversion.noteUnread(operation);
  };

  for (const written of input.list('switches')) {
    update(written, 'A switch', (operation, code) => {
      const lookup = conversion.newId(`${id}_switch`);
      steps.push(lookupStep(lookup, operation, code, conversion));
      return lookup;
    });
  }
  const functions = input.list('functions');
  for (const written of functions)
    update(written, 'A function', (operation, code) => applyMethod(operation, code, conversion));
  if (functions.length > 0 && (task.settings.optional || conversion.failureWorkflow)) {
    conversion.note(
      'A function that fails, as on null, now fails the run at once: neither optional nor failureWorkflow applies.',
    );
  }
  const value = Object.fromEntries([...current].map(([key, code]) => [key, `\${${code}}`]));
  return [...steps, { id, type: 'transform', value }];
}

function lookupStep(id: string, operation: Fields, code: string, conversion: Conversion): JsonObject {
  const written = (key: string): Json | undefined =>
    operation.has(key) ? toValue(operation.take(key) ?? null, conversion) : undefined;
  const [ifNull, otherwise] = [written('nullCase'), written('defaultValue')];
  return {
    id,
    type: 'lookup',
    when: `\${${code} != null}`,
    value: `\${text(${code})}`,
    cases: toValue(operation.object('cases').rest(), conversion),
    default: otherwise === undefined ? `\${${code}}` : otherwise,
    fallback: ifNull === undefined ? (otherwise ?? null) : ifNull,
  };
}

function applyMethod(operation: Fields, code: string, conversion: Conversion): string {
  const name = operation.requiredText('funcName');
  const args = operation.list('funcArgs').map((argument) => toCode(argument, conversion));
  const method = METHODS.get(`${name}/${args.length}`);
  if (!method) throw new Unconvertible(`The function "${name}" with ${args.length} arguments has no counterpart.`);
  return method(code, args);
}
