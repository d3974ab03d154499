import type { Json } from '../data/json.ts';
import { steps } from '../engine/fields.ts';
import type { Block } from '../engine/program.ts';
import type { Locals, StepContext } from '../engine/step-kind.ts';
import type { StepShapes } from '../engine/step-shapes.ts';
import { INTEGER, listOf, objectOf, type Shape } from '../shapes/shape.ts';

export const perBatchField = steps('loop', { sees: ['batch', 'index'] })
  .optional()
  .describe(
    'Steps that run for each non-empty `batch` as it comes. Nothing is kept, and the output is `{batches, items}`.',
  );

export const perPageField = steps('loop', { sees: ['batch', 'index', 'response'] })
  .optional()
  .describe(
    'Steps that run for each non-empty `batch`, with its `response`: for each page, or without `paginate`, for `batchSize` items of one large reply. Nothing is kept, and the output is `{batches, items}`.',
  );

/** Checks the `perBatch` steps, and gives their step's output. Undefined if there are none. */
export function batchesShape(perBatch: Block | undefined, item: Shape, flow: StepShapes): Shape | undefined {
  if (!perBatch) return undefined;
  flow.run(perBatch, { batch: listOf(item), index: INTEGER });
  return objectOf({ batches: INTEGER, items: INTEGER });
}

export type BatchCounts = { batches: number; items: number; pages: number };

/** Takes the items of a paged read: into one list, or through `perBatch` steps and then away. */
export class Batches {
  readonly #step: StepContext;
  readonly #perBatch: Block | undefined;
  readonly #takesEmpty: boolean;
  readonly #kept: Json[] = [];
  #batches = 0;
  items = 0;

  constructor(step: StepContext, perBatch: Block | undefined, takesEmpty = false) {
    this.#takesEmpty = takesEmpty;
    this.#step = step;
    this.#perBatch = perBatch;
  }

  /** `heldBytes` is what the items' source counts against `limits.runData`; it is given back unless they are kept. */
  async take(batch: Json[], heldBytes: number, more?: Locals): Promise<void> {
    const step = this.#step;
    this.items += batch.length;
    step.trace.pages = (step.trace.pages ?? 0) + 1;
    step.trace.items = this.items;
    if (!this.#perBatch) for (const item of batch) this.#kept.push(item);
    else if (batch.length > 0 || this.#takesEmpty)
      await step.runPass(this.#perBatch, this.#batches++, { batch, ...more });
    if (heldBytes > 0 && (this.#perBatch || batch.length === 0)) step.hold(-heldBytes);
  }

  /** The journal may drop earlier pages only if their items are not needed for the output. */
  get canCheckpoint(): boolean {
    return this.#perBatch !== undefined;
  }

  get counts(): BatchCounts {
    return { batches: this.#batches, items: this.items, pages: this.#step.trace.pages ?? 0 };
  }

  resumeAt({ batches, items, pages }: BatchCounts): void {
    this.#batches = batches;
    this.items = items;
    Object.assign(this.#step.trace, { pages, items });
  }

  output(): Json {
    return this.#perBatch ? { batches: this.#batches, items: this.items } : this.#kept;
  }
}
