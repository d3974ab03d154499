import { createRequire } from 'node:module';

/** What llhttp reports while it reads. Positions count from the start of the bytes that it was given. */
export interface Callbacks {
  onMessageBegin(): void;
  onHeaderName(start: number, end: number): void;
  onHeaderValue(start: number, end: number): void;
  /** Returns whether a body follows. */
  onHeadersComplete(status: number, isUpgrade: boolean, keepsAlive: boolean): boolean;
  onBody(start: number, end: number): void;
  /** Returns whether to read on. */
  onMessageComplete(): boolean;
}

/** llhttp's C interface, as far as we use it. A parser is the address of its state. */
interface Exports {
  memory: { buffer: ArrayBuffer };
  malloc(size: number): number;
  llhttp_alloc(type: number): number;
  llhttp_free(parser: number): void;
  llhttp_execute(parser: number, bytes: number, length: number): number;
  llhttp_finish(parser: number): number;
  llhttp_resume(parser: number): void;
  llhttp_get_error_pos(parser: number): number;
}

/** Node has this global, but only the browser's type library declares it. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Exports };
};

/** The most bytes that one call of `execute` takes. */
export const READ_SIZE = 64 * 1024;
export const INVALID = -1;

const RESPONSE = 2;
const OK = 0;
const SKIP_BODY = 1;
const PAUSED = 21;

/**
 * llhttp, the parser of Node's own HTTP, in the WebAssembly build that undici ships. Node's copy has no public
 * interface, and differs from one release of Node to the next.
 */
export class Llhttp {
  readonly #native: Exports;
  readonly #input: number;
  #window!: Uint8Array;
  #callbacks!: Callbacks;

  constructor() {
    const wasm: Uint8Array = createRequire(import.meta.url)('undici/lib/llhttp/llhttp-wasm.js');
    this.#native = new WebAssembly.Instance(new WebAssembly.Module(wasm), { env: this.#imports() }).exports;
    this.#input = this.#native.malloc(READ_SIZE);
  }

  allocate(): number {
    const parser = this.#native.llhttp_alloc(RESPONSE);
    // If the memory had to grow, the old view of it is empty.
    this.#window = new Uint8Array(this.#native.memory.buffer, this.#input, READ_SIZE);
    return parser;
  }

  free(parser: number): void {
    this.#native.llhttp_free(parser);
  }

  /** How many of the bytes it read before it was told to stop, or INVALID. Callbacks must not call it again. */
  execute(parser: number, bytes: Uint8Array, callbacks: Callbacks): number {
    const native = this.#native;
    this.#callbacks = callbacks;
    this.#window.set(bytes);
    const result = native.llhttp_execute(parser, this.#input, bytes.length);
    if (result === OK) return bytes.length;
    if (result !== PAUSED) return INVALID;
    const stoppedAt = native.llhttp_get_error_pos(parser) - this.#input;
    native.llhttp_resume(parser);
    return stoppedAt;
  }

  /** Says that no more bytes will come, which completes a message that declares no length. */
  finish(parser: number, callbacks: Callbacks): void {
    this.#callbacks = callbacks;
    this.#native.llhttp_finish(parser);
  }

  #imports(): Record<string, (parser: number, first: number, second: number, third: number) => number> {
    return {
      wasm_on_url: () => OK,
      wasm_on_status: () => OK,
      wasm_on_message_begin: () => {
        this.#callbacks.onMessageBegin();
        return OK;
      },
      wasm_on_header_field: (_, at, length) => {
        this.#callbacks.onHeaderName(at - this.#input, at - this.#input + length);
        return OK;
      },
      wasm_on_header_value: (_, at, length) => {
        this.#callbacks.onHeaderValue(at - this.#input, at - this.#input + length);
        return OK;
      },
      wasm_on_headers_complete: (_, status, isUpgrade, keepsAlive) =>
        this.#callbacks.onHeadersComplete(status, isUpgrade === 1, keepsAlive === 1) ? OK : SKIP_BODY,
      wasm_on_body: (_, at, length) => {
        this.#callbacks.onBody(at - this.#input, at - this.#input + length);
        return OK;
      },
      wasm_on_message_complete: () => (this.#callbacks.onMessageComplete() ? OK : PAUSED),
    };
  }
}
