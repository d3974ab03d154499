import type { Caller } from '../access/caller.ts';
import type { JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Access } from '../engine/plan.ts';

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
  /** Why its latest text cannot run, such as a connection that has left the configuration. */
  findings?: Finding[];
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
}

/** A change that fails with `stale_version` unless the current version is one of these, `any` at all, or `none`. */
export type Precondition = readonly number[] | 'any' | 'none';

export interface WorkflowService {
  /** Fails with `invalid_definition`, whose `findings` member lists them. */
  save(caller: Caller, name: string, source: string, precondition?: Precondition): Promise<Saved>;
  list(caller: Caller): WorkflowSummary[];
  listDeleted(caller: Caller): DeletedWorkflow[];
  get(caller: Caller, name: string, version?: number): Promise<WorkflowVersion>;
  /** Newest first. */
  versions(caller: Caller, name: string): Promise<{ version: number; author: string | null; savedAt: string }[]>;
  rollback(caller: Caller, name: string, version: number, precondition?: Precondition): Promise<Saved>;
  delete(caller: Caller, name: string, precondition?: Precondition): Promise<void>;
}
