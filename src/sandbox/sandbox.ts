import { DataError } from '../data/data-error.ts';
import { ExactNumber } from '../data/exact-number.ts';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import type { ValuePath } from '../data/path-text.ts';
import { formatDuration, formatSize } from '../data/quantities.ts';
import type { Limits } from '../engine/limits.ts';
import type { Sandbox, ScriptResult } from '../engine/ports/sandbox.ts';
import { Failure } from '../failure/failure.ts';
import type { ScriptEnd, ScriptJob } from './script-job.ts';
import { ScriptThreads } from './script-threads.ts';

/** Runs scripts in QuickJS on worker threads, which start when they are needed and never hold the process open. */
export function createSandbox(limits: Limits): Sandbox & { close(): Promise<void> } {
  const threads = new ScriptThreads({ timeMs: limits.scriptTime, memoryBytes: limits.scriptMemory });
  return {
    async run({ code, globals, log }, cancellation) {
      const job = { code, globals: stringifyJson(globals), exactNumbers: exactNumbersIn(globals), wantsLog: !!log };
      const outcome = await threads.run(job, cancellation);
      for (const line of outcome.log) log?.(line);
      if (outcome.kind !== 'finished') throw failureFor(outcome, limits);
      return readResults(outcome.results, limits.nesting);
    },
    close: () => threads.close(),
  };
}

function exactNumbersIn(globals: JsonObject): ScriptJob['exactNumbers'] {
  const found: ScriptJob['exactNumbers'] = [];
  const path: ValuePath = [];
  const visit = (value: Json | undefined, key: string | number): void => {
    if (typeof value !== 'object' || value === null) return;
    path.push(key);
    if (Array.isArray(value)) value.forEach(visit);
    else if (isJsonObject(value)) for (const name in value) visit(value[name], name);
    else if (value instanceof ExactNumber && value.toDouble() === undefined) found.push([[...path], value.text]);
    path.pop();
  };
  for (const name in globals) visit(globals[name], name);
  return found;
}

function readResults(json: string, nesting: number): ScriptResult {
  try {
    const { data, nextLinks, state } = parseJson(json, { nesting: nesting + 1 }) as Partial<ScriptResult>;
    return { data, nextLinks, state };
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    throw new Failure('script_error', `The script set a value that nests deeper than limits.nesting (${nesting}).`);
  }
}

function failureFor(ending: Exclude<ScriptEnd, { kind: 'finished' }>, limits: Limits): Failure {
  switch (ending.kind) {
    case 'threw': {
      const place = ending.line === undefined ? '' : ` at line ${ending.line}`;
      return new Failure('script_error', `The script threw ${ending.type}${place}.`, { privateDetail: ending.message });
    }
    case 'unusable':
      return new Failure('script_error', `The script's ${ending.variable} holds ${ending.found}, which JSON cannot.`, {
        privateDetail: ending.key === '' ? undefined : `It is under the key ${ending.key}.`,
      });
    case 'stack':
      return new Failure('script_error', "The script's calls or values nest too deep (stack overflow).");
    case 'promise':
      return new Failure('script_error', 'The script left work to a promise, but scripts are synchronous.');
    case 'time':
      return new Failure('script_limit', `The script passed limits.scriptTime (${formatDuration(limits.scriptTime)}).`);
    case 'memory':
      return new Failure('script_limit', `The script passed limits.scriptMemory (${formatSize(limits.scriptMemory)}).`);
    case 'stopped':
      return new Failure('unavailable', 'The bridge stopped before the script had finished.');
  }
}
