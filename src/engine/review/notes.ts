import { formatPath, type Mistake, type Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import type { Misfit } from '../../shapes/compare.ts';
import { describeShape, type Variant } from '../../shapes/shape.ts';
import type { FieldOf } from '../../values/shapes/checker.ts';

/** Each is compared with every field that is there, so a definition with thousands is told only of some. */
const MOST_LACKING = 100;

/** Collects what a review finds. */
export class Notes {
  readonly warnings: Mistake[] = [];
  /** While it is set, the shapes are a first guess, and nothing is noted. */
  isMuted = false;
  readonly #found: Mistake[] = [];
  readonly #lacking: { field: FieldOf; explain(): Mistake }[] = [];
  readonly #tested = new Map<Variant, Set<FieldOf['key']>>();

  /** Without the reads of a field that the workflow tests for, before or after: those are guarded on purpose. */
  get mistakes(): Mistake[] {
    const unguarded = this.#lacking.filter(
      ({ field: { variants, key } }) => !variants.some((variant) => this.#tested.get(variant)?.has(key)),
    );
    return [...this.#found, ...unguarded.slice(0, MOST_LACKING).map(({ explain }) => explain())];
  }

  report(mistake: Mistake): void {
    if (!this.isMuted) this.#found.push(mistake);
  }

  lacks(field: FieldOf, explain: () => Mistake): void {
    if (!this.isMuted) this.#lacking.push({ field, explain });
  }

  warn(mistake: Mistake): void {
    if (!this.isMuted) this.warnings.push(mistake);
  }

  tests({ variants, key }: FieldOf): void {
    for (const variant of variants) this.#tested.set(variant, (this.#tested.get(variant) ?? new Set()).add(key));
  }
}

/** `path` is where the value is written, and `taker` is what it does not fit. */
export function misfitMistake(misfit: Misfit, path: Path, taker: string): Mistake {
  const [only] = misfit.keys;
  const name = `"${misfit.keys.length === 1 && typeof only === 'string' ? only : formatPath(misfit.keys).replaceAll(/\[\d+\]/g, '[*]')}"`;
  const at = [...path, ...misfit.keys];
  switch (misfit.fault) {
    case 'missing':
      return { code: 'missing_argument', path: at, message: `${taker} needs ${name}, which is never given.` };
    case 'unlisted': {
      const suggestion = nearestName(String(misfit.keys.at(-1)), misfit.listed());
      return { code: 'unknown_field', path: at, atKey: true, message: `${taker} has no ${name}.`, suggestion };
    }
    case 'type': {
      const [wanted, found] = [misfit.wanted, misfit.found].map(describeShape);
      const place = misfit.keys.length > 0 ? ` as ${name}` : '';
      return { code: 'wrong_type', path: at, message: `${taker} needs ${wanted}${place}, not ${found}.` };
    }
  }
}
