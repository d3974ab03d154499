import type { Caller } from '../access/caller.ts';
import type { JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Access } from '../engine/plan.ts';
import type { WorkflowUses } from './workflow-uses.ts';

export interface WorkflowSummary {
  name: string;
  version: number;
  description?: string;
  /** Such as `GET /customers/{id}`. */
  route?: string;
  access: Access;
  author: string | null;
  /** ISO 8601. */
  savedAt: string;
  /** It comes from the watched folder. */
  readOnly: boolean;
  /** What is wrong with its latest text, such as a connection that has left the configuration. */
  findings?: Finding[];
  /** Its findings are all about contracts, so that text runs all the same. */
  served?: true;
}

export interface WorkflowVersion extends WorkflowSummary {
  definition: JsonObject;
  source: string;
}

/** The last version that it had. */
export type DeletedWorkflow = Pick<WorkflowSummary, 'name' | 'version' | 'description' | 'author' | 'savedAt'>;

export interface Saved {
  name: string;
  version: number;
  /** The name had no current version before. */
  created: boolean;
  warnings?: Finding[];
}

/** A change that fails with `stale_version` unless the current version is one of these, `any` at all, or `none`. */
export type Precondition = readonly number[] | 'any' | 'none';

export interface WorkflowService {
  /**
   * Fails with `invalid_definition`, whose `findings` member lists them. `savedWith` names the workflows that are
   * being replaced along with it, whose present versions it is not checked against.
   */
  save(
    caller: Caller,
    name: string,
    source: string,
    precondition?: Precondition,
    savedWith?: readonly string[],
  ): Promise<Saved>;
  list(caller: Caller): WorkflowSummary[];
  listDeleted(caller: Caller): DeletedWorkflow[];
  get(caller: Caller, name: string, version?: number): Promise<WorkflowVersion>;
  uses(caller: Caller, name: string): Promise<WorkflowUses>;
  /** Newest first. */
  versions(caller: Caller, name: string): Promise<{ version: number; author: string | null; savedAt: string }[]>;
  rollback(caller: Caller, name: string, version: number, precondition?: Precondition): Promise<Saved>;
  delete(caller: Caller, name: string, precondition?: Precondition): Promise<void>;
}
