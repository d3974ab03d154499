import type { Review, Workflow } from '../engine/plan.ts';
import type { KeptReview } from './reviews.ts';

/** The workflows that can run now, with no check of who asks. */
export interface Catalog {
  /** Throws `unavailable` for a stored workflow that no longer compiles. */
  current(name: string): Workflow | undefined;
  /** As `current`, or an earlier version of a workflow that is still registered. */
  find(name: string, version?: number): Workflow | undefined | Promise<Workflow | undefined>;
  /** `path` is as sent. Where only other methods have it, throws `method_not_allowed` with an `allow` member. */
  match(method: string, path: string): { workflow: Workflow; params: Record<string, string> } | undefined;
  hasRoute(path: string): boolean;
  /** Whether the name is registered, valid or not. Unlike `all`, it compiles nothing. */
  has(name: string): boolean;
  /** The valid ones. Compiling thousands takes seconds, so other work goes on meanwhile. */
  all(): Promise<Workflow[]>;
  /** The findings that saving this text under this name would give. `drafts` are others that are saved with it. */
  check(source: string, name?: string, drafts?: ReadonlyMap<string, string | undefined>): Review;
  /** As `check` for each text, by name, against the others. */
  checkTogether(drafts: ReadonlyMap<string, string>): Promise<Map<string, Pick<Review, 'findings' | 'warnings'>>>;
  /** What the served workflows take and give. */
  readonly reviews: { of(name: string): KeptReview | undefined };
}
