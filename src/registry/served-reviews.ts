import type { Log } from '../base/log.ts';
import type { Finding } from '../document/finding.ts';
import type { DefinitionCompiler } from '../engine/plan.ts';
import { causeOf } from '../failure/cause-of.ts';
import { type KeptReview, Reviews, type Sources } from './reviews.ts';
import { restAfter, SLICE_MS } from './spare-time.ts';

/**
 * Keeps the served workflows reviewed, in spare time, as they and those that they call change. What it finds stops
 * none of them: an upstream's new document must not take down a workflow that may well still work.
 */
export class ServedReviews {
  readonly #reviews: Reviews;
  readonly #waiting = new Set<string>();
  readonly #findings = new Map<string, Finding[]>();
  readonly #log: Log;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(compiler: DefinitionCompiler, sources: Sources, log: Log) {
    this.#reviews = new Reviews(compiler, sources);
    this.#log = log;
  }

  changed(name: string): void {
    this.#findings.delete(name);
    for (const outdated of this.#reviews.forget(name)) this.#waiting.add(outdated);
    this.#goOnIn(0);
  }

  of(name: string): KeptReview | undefined {
    const isNew = this.#waiting.delete(name);
    try {
      const review = this.#reviews.of(name);
      if (isNew) this.#note(name, review?.findings ?? []);
      return review;
    } catch (error) {
      this.#log.error({ workflow: name, ...causeOf(error) }, 'A workflow could not be checked against its contracts');
      return undefined;
    }
  }

  /** As far as they are known. */
  findingsOf(name: string): Finding[] | undefined {
    return this.#findings.get(name);
  }

  /** Reviews those that are waiting, for about this many milliseconds at most. */
  catchUp(milliseconds: number): void {
    const end = performance.now() + milliseconds;
    for (const name of this.#waiting) {
      this.of(name);
      if (performance.now() > end) break;
    }
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #note(workflow: string, findings: Finding[]): void {
    if (findings.length === 0) this.#findings.delete(workflow);
    else if (JSON.stringify(findings) !== JSON.stringify(this.#findings.get(workflow))) {
      this.#findings.set(workflow, findings);
      this.#log.warn({ workflow, findings }, 'A workflow does not fit its contracts; it is served all the same');
    }
  }

  #goOnIn(milliseconds: number): void {
    if (this.#timer || this.#isStopped || this.#waiting.size === 0) return;
    this.#timer = setTimeout(() => {
      const started = performance.now();
      this.#timer = undefined;
      this.catchUp(SLICE_MS);
      this.#goOnIn(restAfter(started));
    }, milliseconds).unref();
  }
}
