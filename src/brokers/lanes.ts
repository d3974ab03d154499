import { Turns } from '../base/turns.ts';

/** Runs work a bounded number at a time. Work that shares a key runs one after another, in the order given. */
export class Lanes {
  #free: number;
  readonly #waiting: (() => void)[] = [];
  readonly #turns = new Turns();
  readonly #unfinished = new Set<Promise<void>>();

  constructor(width: number) {
    this.#free = width;
  }

  /** `work` must not reject. */
  run(key: string | undefined, work: () => Promise<void>): Promise<void> {
    const inLane = (): Promise<void> => this.#runInLane(work);
    const done: Promise<void> = (key === undefined ? inLane() : this.#turns.take(key, inLane)).then(() => {
      this.#unfinished.delete(done);
    });
    this.#unfinished.add(done);
    return done;
  }

  async idle(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.all(this.#unfinished);
  }

  async #runInLane(work: () => Promise<void>): Promise<void> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((start) => this.#waiting.push(start));
    await work();
    const next = this.#waiting.shift();
    if (next) next();
    else this.#free++;
  }
}
