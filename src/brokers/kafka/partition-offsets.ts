/** Which messages of one partition are unfinished. Offsets must be opened in rising order. */
export class PartitionOffsets {
  readonly #unfinished = new Set<bigint>();
  #end = 0n;
  /** What the broker is known to have stored. */
  committed: bigint | undefined;

  /** Past everything that was fetched. */
  get end(): bigint {
    return this.#end;
  }

  /** Where to go on after a crash: everything before it is finished. */
  get resumeAt(): bigint {
    const [oldest] = this.#unfinished;
    return oldest ?? this.#end;
  }

  /** `end` may lie further than the last offset, past a transaction's markers. */
  open(offsets: Iterable<bigint>, end: bigint): void {
    for (const offset of offsets) this.#unfinished.add(offset);
    this.#end = end;
  }

  finish(offset: bigint): void {
    this.#unfinished.delete(offset);
  }
}
