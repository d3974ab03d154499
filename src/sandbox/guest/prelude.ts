// The functions in this folder run inside QuickJS, from their source text. They can use nothing outside themselves.
import type { ScriptJob } from '../script-job.ts';

type Replacer = (this: Record<string, unknown>, key: string, value: unknown) => unknown;

export interface Tools {
  /** Calls one of the functions in host-calls.ts. */
  ask<T>(name: string, ...values: string[]): T | null;
  /** `JSON.stringify`, but it writes a BigInt and a long decimal with all their digits. */
  stringify(value: unknown, replacer?: Replacer | string[] | null, space?: string | number): string;
  wantsLog: boolean;
}

export interface Guest {
  begin(globals: string, exactNumbers: string, wantsLog: boolean): void;
  /** The results as JSON, or what stands in the way of that. */
  write(results: Record<string, unknown>): string | { variable: string; found: string; key: string };
  /** The name, message and stack of whatever was thrown. */
  describe(thrown: unknown): string[];
}

export function prelude(
  builtIns: ((tools: Tools) => Record<string, unknown>)[],
  host: (name: string, json: string) => string,
  random: () => number,
  mark: string,
): Guest {
  const { parse, stringify } = JSON;
  const { defineProperty, getPrototypeOf, prototype: plain } = Object;
  const { isArray } = Array;
  const digitsOf = new Map<unknown, string>();
  let hasMarks = false;
  Math.random = random;

  const marked = (value: unknown): unknown => {
    const digits = typeof value === 'bigint' ? value : digitsOf.get(value);
    if (digits === undefined) return value;
    hasMarks = true;
    return mark + digits;
  };
  const unmarked = (json: string): string => (hasMarks ? json?.replace(RegExp(`"${mark}([^"]+)"`, 'g'), '$1') : json);
  const tools: Tools = {
    ask: (name, ...values) => parse(host(name, stringify(values))),
    stringify(value, replacer, space) {
      const exactly: Replacer = function (key, item) {
        return marked(replacer ? (replacer as Replacer).call(this, key, item) : item);
      };
      return isArray(replacer) ? stringify(value, replacer, space) : unmarked(stringify(value, exactly, space));
    },
    wantsLog: false,
  };

  // The results are declared, so that strict code can set them too.
  Object.assign(globalThis, { data: undefined, nextLinks: undefined, state: undefined });
  for (const define of builtIns) Object.assign(globalThis, define(tools));

  /** A long decimal is a Number object: it computes as a number does, and is known again if it is passed on. */
  const exactNumber = (digits: string): unknown => {
    if (/^-?\d+$/.test(digits)) return BigInt(digits);
    const decimal = defineProperty(Object(Number(digits)), 'toString', { value: () => digits });
    digitsOf.set(decimal, digits);
    return decimal;
  };

  /** `response.headers.Link` must not be undefined, and so end the paging. */
  const inAnyCase: ProxyHandler<Record<PropertyKey, unknown>> = {
    get: (headers, name) => headers[name] ?? headers[String(name).toLowerCase()],
    has: (headers, name) => name in headers || String(name).toLowerCase() in headers,
  };

  /** What a value is, if `JSON.stringify` would quietly turn it into null or `{}`, or leave it out. */
  const unusable = (value: unknown, holder: Record<string, unknown>, key: string): string | undefined => {
    if (typeof value === 'number') return value - value === 0 ? undefined : `${value}`;
    if (value === undefined) return isArray(holder) ? 'undefined in a list' : undefined;
    if (value === null) return holder[key] instanceof Date ? 'an invalid Date' : undefined;
    if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
    if (typeof value !== 'object' || isArray(value) || getPrototypeOf(value) === plain) return undefined;
    const kind = plain.toString.call(value).slice(8, -1);
    return kind === 'Object' || digitsOf.has(value) ? undefined : `an object of the kind ${kind}`;
  };

  return {
    begin(globals, exactNumbers, wantsLog) {
      const values = parse(globals);
      for (const [path, digits] of parse(exactNumbers) as ScriptJob['exactNumbers']) {
        const key = path.pop() as string;
        path.reduce((holder, step) => holder[step], values)[key] = exactNumber(digits);
      }
      if (values.response?.headers) values.response.headers = new Proxy(values.response.headers, inAnyCase);
      Object.assign(globalThis, values);
      if (exactNumbers !== '[]') JSON.stringify = tools.stringify as typeof stringify;
      tools.wantsLog = wantsLog;
    },
    write(results) {
      const refusal = { variable: '', found: '', key: '' };
      try {
        const json = stringify(results, function (key, value) {
          if (typeof value === 'string') return value;
          if (this === results) refusal.variable = key;
          // Left out of a link, it would drop a filter or fetch the first page again.
          const isMissingFromLink = value === undefined && this !== results && refusal.variable === 'nextLinks';
          const found = isMissingFromLink ? 'undefined' : unusable(value, this, key);
          if (found) throw Object.assign(refusal, { found, key: this === results ? '' : key });
          return marked(value);
        });
        return unmarked(json);
      } catch (error) {
        if (`${error}` === 'TypeError: circular reference') refusal.found = 'a value that contains itself';
        if (refusal.found) return refusal;
        throw error;
      }
    },
    describe: (thrown) =>
      thrown instanceof Error
        ? [`${thrown.name}`, `${thrown}`, `${thrown.stack}`]
        : ['', typeof thrown === 'object' ? tools.stringify(thrown) : String(thrown), ''],
  };
}
