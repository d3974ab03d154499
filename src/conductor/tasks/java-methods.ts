import { parse } from 'acorn';
import { Unconvertible } from '../fields.ts';

const CHECK_INDEX = "if (!(i in this)) throw new RangeError('Index ' + i + ' is out of bounds');";

const LIST_METHODS: Record<string, string> = {
  get: `(i) { ${CHECK_INDEX} return this[i]; }`,
  set: `(i, item) { ${CHECK_INDEX} return this.splice(i, 1, item)[0]; }`,
  size: '() { return this.length; }',
  isEmpty: '() { return this.length === 0; }',
  contains: '(item) { return this.includes(item); }',
  add: '(...args) { args.length > 1 ? this.splice(args[0], 0, args[1]) : this.push(args[0]); return true; }',
  addAll: '(items) { this.push(...items); return items.length > 0; }',
  remove: `(i) { if (typeof i !== 'number') return this.includes(i) && this.splice(this.indexOf(i), 1).length > 0; ${CHECK_INDEX} return this.splice(i, 1)[0]; }`,
  clear: '() { this.length = 0; }',
  subList: '(from, to) { return asJava(this.slice(from, to)); }',
};

const MAP_METHODS: Record<string, string> = {
  get: '(key) { return Object.hasOwn(this, key) ? this[key] : null; }',
  getOrDefault: '(key, otherwise) { return Object.hasOwn(this, key) ? this[key] : otherwise; }',
  put: '(key, value) { const old = Object.hasOwn(this, key) ? this[key] : null; this[key] = value; return old; }',
  putAll: '(other) { Object.assign(this, other); }',
  remove: '(key) { const old = Object.hasOwn(this, key) ? this[key] : null; delete this[key]; return old; }',
  clear: '() { for (const key of Object.keys(this)) delete this[key]; }',
  size: '() { return Object.keys(this).length; }',
  isEmpty: '() { return Object.keys(this).length === 0; }',
  containsKey: '(key) { return Object.hasOwn(this, key); }',
  containsValue: '(value) { return Object.values(this).includes(value); }',
  keySet: '() { return asJava(Object.keys(this)); }',
  values: '() { return asJava(Object.values(this)); }',
};

const LACKING = new Set(
  'stream iterator listIterator entrySet toArray getClass hashCode equals containsAll removeAll retainAll removeIf putIfAbsent computeIfAbsent computeIfPresent getFirst getLast'.split(
    ' ',
  ),
);

/**
 * In Conductor the lists and objects of a script's input are Java's. Gives code that adds to `input` those of their
 * methods that this function body calls; empty if it calls none.
 */
export function javaMethodsFor(body: string): string {
  const { called, named } = namesIn(body);
  const lacking = [...called].find((name) => LACKING.has(name) && !named.has(name));
  if (lacking)
    throw new Unconvertible(`The script calls the Java method ${lacking}(), which the sandbox does not have.`);
  const [list, map] = [LIST_METHODS, MAP_METHODS].map((methods) =>
    Object.entries(methods)
      .flatMap(([name, code]) => (called.has(name) ? `  ${name}${code},\n` : []))
      .join(''),
  );
  if (!list && !map) return '';
  // On a prototype and not enumerable, so that a field of the same name wins, and `for…in` does not list them.
  return `const inheriting = (base, methods) => Object.create(base, Object.fromEntries(Object.entries(methods).map(([name, value]) => [name, { value, writable: true }])));
const javaList = inheriting(Array.prototype, {\n${list}});
const javaMap = inheriting(Object.prototype, {\n${map}});
const asJava = (value) => {
  const base = value === null || value === undefined ? null : Object.getPrototypeOf(value);
  if (base !== Array.prototype && base !== Object.prototype) return value;
  Object.values(value).forEach(asJava);
  return Object.setPrototypeOf(value, base === Array.prototype ? javaList : javaMap);
};
asJava(input);
`;
}

interface SyntaxNode {
  type?: string;
  name?: string;
  value?: unknown;
  callee?: SyntaxNode;
  arguments?: SyntaxNode[];
  property?: SyntaxNode;
  key?: SyntaxNode;
  left?: SyntaxNode;
}

/** The methods that the code calls, and the properties that it defines itself. It looks into `eval` of a literal. */
function namesIn(
  code: string,
  called = new Set<string>(),
  named = new Set<string>(),
): { called: Set<string>; named: Set<string> } {
  const nameOf = (node: SyntaxNode | undefined): string => String(node?.name ?? node?.value ?? '');
  const pending: unknown[] = [parse(code, { ecmaVersion: 2023, allowReturnOutsideFunction: true })];
  for (const item of pending) {
    if (typeof item !== 'object' || item === null) continue;
    const { callee, key, left, arguments: given } = item as SyntaxNode;
    called.add(nameOf(callee?.property));
    named.add(nameOf(key ?? left?.property));
    if (callee?.name === 'eval' && typeof given?.[0]?.value === 'string' && isScript(given[0].value))
      namesIn(given[0].value, called, named);
    for (const child of Object.values(item)) pending.push(child);
  }
  return { called, named };
}

function isScript(text: string): boolean {
  try {
    parse(text, { ecmaVersion: 2023 });
    return true;
  } catch {
    return false;
  }
}
