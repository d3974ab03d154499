/** The part of WebAssembly's API used here, which TypeScript declares only for browsers. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { readonly buffer: ArrayBuffer; grow(): number };
};

const PAGE = 64 * 1024;
// This build of QuickJS lays out its static data, then a stack of 5 MiB, then the heap.
// That is no part of its public interface, so package.json pins its version.
const STATIC_DATA = 256 * 1024;
const STACK = 5 * 2 ** 20;
const SMALLEST = 16 * 2 ** 20;
const LARGEST = 2 ** 31;

/**
 * The memory of one QuickJS instance, whose own `setMemoryLimit` does not hold in this build. It starts at its full
 * size, of which only the pages in use cost anything, so any wish to grow means that it is full.
 */
export class ScriptMemory extends WebAssembly.Memory {
  /** Stays true even if the script catches the error. */
  isExhausted = false;

  constructor(heapBytes: number) {
    const pages = Math.ceil(Math.min(LARGEST, Math.max(SMALLEST, STATIC_DATA + STACK + heapBytes)) / PAGE);
    super({ initial: pages, maximum: pages });
  }

  override grow(): never {
    this.isExhausted = true;
    throw new RangeError('The memory for scripts is full.');
  }

  /**
   * Returns a function that brings back the state of now, allocator included. That costs a small part of what a new
   * runtime does. Call both only while no code of QuickJS is running: the stack is then empty, and is left out.
   */
  snapshot(): () => void {
    const bytes = new Uint8Array(this.buffer);
    // The allocator marks the end of the heap, and nothing beyond it has been touched yet.
    const lastUsed = new Int32Array(this.buffer, 0, SMALLEST / 4).findLastIndex((word) => word !== 0) * 4;
    const staticData = bytes.slice(0, STATIC_DATA);
    const heap = bytes.slice(STACK, lastUsed + PAGE);
    return () => {
      bytes.set(staticData, 0);
      bytes.set(heap, STACK);
    };
  }
}
