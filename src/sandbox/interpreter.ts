import { randomUUID } from 'node:crypto';
import type { QuickJSContext, QuickJSHandle } from 'quickjs-emscripten-core';
import { defineConsole } from './guest/console.ts';
import { type Guest, prelude } from './guest/prelude.ts';
import { defineWebApis } from './guest/web-apis.ts';
import { answerCall } from './host-calls.ts';
import { ScriptMemory } from './memory.ts';
import { loadQuickJs } from './quickjs.ts';
import type { ScriptEnd, ScriptJob } from './script-job.ts';
import { THROW_LINE } from './throw-lines.ts';

type Evaluated = ReturnType<QuickJSContext['evalCode']>;

const STACK_BYTES = 1024 * 1024;
const LOG_LINES = 1000;
const LINE_LENGTH = 10_000;
const SCRIPT_FILE = 'script.js';
const SCRIPT_LINE = /^ +at .*\bscript\.js:(\d+)/m;
/** Any other name is the script's own text, which callers must not see. */
const BUILT_IN_ERROR = /^(?:Type|Range|Reference|Syntax|URI)Error$/;

const SET_UP = `'use strict'; (...fromHost) => (${prelude})([${defineConsole}, ${defineWebApis}], ...fromHost)`;
// It is evaluated in the script's own global scope, so that it also sees what `let` and `const` declared.
const READ_RESULTS = '({ data, nextLinks, state })';

/** An instance of QuickJS that runs one round at a time. No handle is ever disposed of: `reset` frees them all. */
export class Interpreter {
  log: string[] = [];
  readonly #context: QuickJSContext;
  readonly #memory: ScriptMemory;
  readonly #guest: QuickJSHandle;
  readonly #isStopped: () => boolean;
  readonly #restore: () => void;

  static async start(memoryBytes: number, isStopped: () => boolean): Promise<Interpreter> {
    const wasmMemory = new ScriptMemory(memoryBytes);
    const quickJs = await loadQuickJs(wasmMemory);
    return new Interpreter(quickJs.newContext(), wasmMemory, isStopped);
  }

  private constructor(context: QuickJSContext, memory: ScriptMemory, isStopped: () => boolean) {
    this.#context = context;
    this.#memory = memory;
    this.#isStopped = isStopped;
    const host = context.newFunction('host', (name, json) =>
      context.newString(JSON.stringify(this.#answer(context.getString(name), JSON.parse(context.getString(json))))),
    );
    // QuickJS's own would start every round from the same seed.
    const random = context.newFunction('random', () => context.newNumber(Math.random()));
    const setUp = this.#evaluate(SET_UP, 'built-in').unwrap();
    this.#guest = context
      .callFunction(setUp, context.undefined, host, random, context.newString(randomUUID()))
      .unwrap();
    this.#evaluate(`let ${THROW_LINE};`, 'built-in').unwrap();
    context.runtime.setMaxStackSize(STACK_BYTES);
    context.runtime.setInterruptHandler(() => isStopped() || memory.isExhausted);
    this.#restore = memory.snapshot();
  }

  get isOutOfMemory(): boolean {
    return this.#memory.isExhausted;
  }

  run({ code, globals, exactNumbers, wantsLog }: ScriptJob): ScriptEnd {
    const context = this.#context;
    const texts = [globals, JSON.stringify(exactNumbers)].map((text) => context.newString(text));
    const begun = this.#call('begin', ...texts, wantsLog ? context.true : context.false);
    if (begun.error) return this.#thrown(begun.error);
    const ran = this.#evaluate(code, SCRIPT_FILE);
    if (ran.error) return this.#thrown(ran.error);
    if (context.runtime.hasPendingJob()) return { kind: 'promise' };
    const results = this.#evaluate(READ_RESULTS, 'built-in');
    const written = results.error ? results : this.#call('write', results.value);
    if (written.error) return this.#thrown(written.error);
    if (context.typeof(written.value) !== 'string') return { ...context.dump(written.value), kind: 'unusable' };
    return { kind: 'finished', results: context.getString(written.value) };
  }

  /** Makes it as it was before any script ran. */
  reset(): void {
    this.#restore();
    this.log = [];
  }

  #evaluate(code: string, file: string): Evaluated {
    return this.#context.evalCode(code, file, { type: 'global' });
  }

  #call(method: keyof Guest, ...values: QuickJSHandle[]): Evaluated {
    return this.#context.callMethod(this.#guest, method, values);
  }

  #thrown(error: QuickJSHandle): ScriptEnd {
    if (this.#isStopped()) return { kind: 'stopped' };
    const described = this.#call('describe', error);
    const [name = '', message = '', stack = ''] = described.error ? [] : this.#context.dump(described.value);
    if (/^InternalError: (?:out of memory|string too long)/.test(message)) return { kind: 'memory' };
    if (/^(?:Internal|Syntax)Error: stack overflow/.test(message)) return { kind: 'stack' };
    const line = SCRIPT_LINE.exec(stack)?.[1] ?? this.#context.dump(this.#evaluate(THROW_LINE, 'built-in').unwrap());
    return {
      kind: 'threw',
      type: BUILT_IN_ERROR.test(name) ? `a ${name}` : 'an error',
      line: line === undefined ? undefined : Number(line),
      message: shortened(String(message)),
    };
  }

  #answer(name: string, values: string[]): unknown {
    if (name !== 'log') return answerCall(name, values);
    if (this.log.length < LOG_LINES) this.log.push(shortened(values[0] ?? ''));
    else if (this.log.length === LOG_LINES) this.log.push(`(lines after the first ${LOG_LINES} are left out)`);
    return null;
  }
}

/** The cut is a copy, since a slice would keep the whole line in memory. */
function shortened(line: string): string {
  return line.length > LINE_LENGTH ? `${Buffer.from(line.slice(0, LINE_LENGTH))}…` : line;
}
