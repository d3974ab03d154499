import type { Json } from '../../data/json.ts';
import type { ListPart } from '../../data/lists/list-file.ts';
import { type Meter, parsingCost, valueCost } from '../../data/memory-cost.ts';
import { formatSize } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';

const SAMPLE = 4;

/** Gathers a file's items into batches of one size, and counts those in hand against the memory budget. */
export class BatchQueue {
  readonly #parts: AsyncIterator<ListPart>;
  readonly #memory: Meter;
  readonly #maxLength: number;
  readonly #heed: () => void;
  #toSkip: number;
  #items: Json[] = [];
  /** Of the items in hand and of the last batch: the length of their text, and their memory. */
  #length = 0;
  #cost = 0;
  /** The last batch's share of those. */
  #spent = 0;
  #hasEnded = false;

  /** `heed` is called now and then, and may throw. */
  constructor(parts: AsyncIterator<ListPart>, skip: number, memory: Meter, maxLength: number, heed: () => void) {
    this.#parts = parts;
    this.#toSkip = skip;
    this.#memory = memory;
    this.#maxLength = maxLength;
    this.#heed = heed;
  }

  /** Empty when there are no more. The batch before it is taken to be done with. */
  async next(size: number): Promise<Json[]> {
    this.#giveBack(this.#spent);
    while (this.#items.length < size && !this.#hasEnded) {
      this.#heed();
      const { value, done } = await this.#parts.next();
      if (done) this.#hasEnded = true;
      else await this.#add(value);
    }
    this.#spent = Math.min(1, size / this.#items.length);
    return this.#items.splice(0, size);
  }

  async close(): Promise<void> {
    this.#giveBack(1);
    await this.#parts.return?.();
  }

  #add({ text, items }: ListPart): Promise<void> | undefined {
    const skipped = Math.min(this.#toSkip, items.length);
    this.#toSkip -= skipped;
    if (skipped > 0) this.#giveBack(1);
    for (let index = skipped; index < items.length; index++) this.#items.push(items[index] as Json);
    this.#length += text.length;
    if (this.#length > this.#maxLength) {
      const detail = `A batch passes limits.runData (${formatSize(this.#maxLength)}). Set a smaller batchSize.`;
      throw new Failure('upstream_too_large', detail);
    }
    const cost = costOf(text, items);
    return this.#memory.take(cost)?.then(() => this.#note(cost)) ?? this.#note(cost);
  }

  #note(cost: number): undefined {
    this.#cost += cost;
  }

  #giveBack(share: number): void {
    const cost = Math.round(this.#cost * share);
    this.#memory.give(cost);
    this.#cost -= cost;
    this.#length -= this.#length * share;
  }
}

/** Text that completes no item is part of a long one, whose memory is thus taken before it is parsed. */
function costOf(text: string, items: Json[]): number {
  if (items.length === 0) return text.length + parsingCost(Buffer.from(text), 'json').peak;
  // The first item may be such a long one.
  const sample = items.slice(1).slice(-SAMPLE);
  const each = valueCost(sample, Number.POSITIVE_INFINITY) / (sample.length || 1);
  return Math.ceil(text.length + each * items.length);
}
