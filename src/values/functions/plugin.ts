import { ExactNumber } from '../../data/exact-number.ts';
import { FileValue } from '../../data/files/file-value.ts';
import type { Json } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import { messageOf } from '../../failure/message-of.ts';
import { spendWork, WORK_BETWEEN_CHECKS } from '../budget.ts';
import { ExpressionError } from '../errors.ts';
import { mapMembers } from '../input-schema/stand-ins.ts';
import type { ExpressionFunction } from '../value.ts';
import type { BuiltInFunction } from './built-in.ts';

/** Keeps a plugin's messages, which may quote values, from callers, and anything but JSON out of the run. */
export function adoptPluginFunction(plugin: ExpressionFunction): BuiltInFunction {
  const { name, summary, parameters, volatile } = plugin;
  return {
    name,
    summary,
    parameters,
    volatile,
    call(...values: Json[]): Json {
      // Its cost is unknown, so the clock is read at every call.
      spendWork(WORK_BETWEEN_CHECKS);
      const result = callPlugin(plugin, values.map(withPlainNumbers));
      if (isJson(result)) return result;
      // Left alone, an async function's rejection would end the process.
      if (result instanceof Promise) result.catch(() => {});
      throw new ExpressionError('the plugin gave a result that is not JSON');
    },
  };
}

/** A loop can hand a plugin the same large table for every item. */
const plainCopies = new WeakMap<object, Json>();

/** A plugin is promised a double wherever one holds the number, so `10.50` must not reach it as an ExactNumber. */
export function withPlainNumbers(value: Json): Json {
  const convert = (part: Json): Json => {
    if (part instanceof ExactNumber) return part.toDouble() ?? part;
    return typeof part === 'object' && part !== null && !(part instanceof FileValue) ? mapMembers(part, convert) : part;
  };
  if (typeof value !== 'object' || value === null || value instanceof ExactNumber) return convert(value);
  if (!plainCopies.has(value)) plainCopies.set(value, convert(value));
  return plainCopies.get(value) as Json;
}

function callPlugin(plugin: ExpressionFunction, values: Json[]): unknown {
  try {
    return plugin.call(...values);
  } catch (error) {
    throw error instanceof Failure ? error : new ExpressionError('the plugin threw an error', messageOf(error));
  }
}

function isJson(value: unknown): value is Json {
  spendWork(1);
  if (typeof value !== 'object')
    return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
  if (value === null || value instanceof ExactNumber || value instanceof FileValue) return true;
  if (Array.isArray(value)) return Array.from(value).every(isJson);
  const prototype = Object.getPrototypeOf(value);
  return (prototype === Object.prototype || prototype === null) && Object.values(value).every(isJson);
}
