import type { Timetable } from '../base/timetable.ts';
import type { JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Program } from './program.ts';
import type { Callees, Contract } from './review/contract.ts';
import type { KnownNames } from './step-kind.ts';

export type Access = 'authenticated' | 'anonymous' | 'internal';

export interface Route {
  readonly method: string;
  /** As written, such as `/customers/{id}`. */
  readonly path: string;
  readonly segments: readonly ({ literal: string } | { parameter: string })[];
}

/** A request value that the workflow reads. */
export interface PlanInput {
  /** `context` is any part of the request. */
  readonly source: 'context' | 'params' | 'query' | 'headers' | 'body';
  /** Empty where the whole body is read. */
  readonly name: string;
  /** No run can succeed without it. */
  readonly required: boolean;
}

/** A workflow that a step calls within its run, or starts in the background. */
export interface ChildWorkflow {
  readonly name: string;
  readonly version: number | undefined;
  readonly isCalled: boolean;
}

/** Some names, and perhaps all others too, as when a whole object is read. */
export interface Names {
  readonly all: boolean;
  readonly named: readonly string[];
}

/** What a run of a workflow can touch. It decides whether the run keeps a journal, and what of its request is stored. */
export interface Footprint {
  readonly children: readonly ChildWorkflow[];
  /** It has a step that waits for a signal. */
  readonly awaits: boolean;
  /** The most writes that one run can make: none, one, or any larger number for more than one. */
  countWrites(writesOf: (called: ChildWorkflow) => number): number;
  /** The connections that it names, and the origins written in its other URLs. */
  readonly upstreams: readonly string[];
  /** The caller's headers that those connections take. */
  readonly forwarded: readonly string[];
  /** What it reads of `request.headers`, `context` and `caller.claims`. */
  readonly headers: Names;
  readonly contextKeys: Names;
  readonly claims: Names;
}

export interface Schedule {
  /** As written, with defaults. */
  readonly timing: { readonly cron: string; readonly timezone: string } | { readonly every: string };
  readonly timetable: Timetable;
  /** Each tick starts one run for each. */
  readonly tenants: 'all' | readonly string[] | undefined;
  readonly input: JsonObject;
}

/** A definition that passed every check. Only plans are run. */
export interface Plan {
  readonly definition: JsonObject;
  readonly description: string | undefined;
  readonly access: Access;
  readonly route: Route | undefined;
  readonly inputSchema: JsonObject | undefined;
  readonly outputSchema: JsonObject | undefined;
  readonly inputs: readonly PlanInput[];
  /** Ids of the steps that write, or that may: a `call` counts. */
  readonly writes: readonly string[];
  /** Those of them that would do their work a second time. */
  readonly unrepeatable: readonly { id: string; isCompensation: boolean }[];
  /** Ids of the steps whose output nothing reads by name. */
  readonly unread: ReadonlySet<string>;
  /** By step id: the fields of its output that some value cannot do without. */
  readonly neededFields: ReadonlyMap<string, ReadonlySet<string>>;
  readonly footprint: Footprint;
  /** False if it would rather go on while the store is down than survive a crash. */
  readonly durable: boolean;
  readonly schedule: Schedule | undefined;
  readonly program: Program;
}

export interface Workflow {
  readonly name: string;
  /** Zero for a draft. */
  readonly version: number;
  readonly plan: Plan;
}

/** There is a plan exactly when there are no findings. */
export interface Compilation {
  plan: Plan | undefined;
  findings: Finding[];
  /** What the text parsed to, even with findings. */
  definition: JsonObject | undefined;
}

/** A compilation whose findings also hold those about shapes. They leave it its plan, so that what is stored can run. */
export interface Review extends Compilation {
  warnings: Finding[];
  /** Undefined only if the text cannot be read as a definition at all. */
  contract: Contract | undefined;
}

/** Says why a route cannot be served, if it cannot. */
export type RouteClash = (route: Route) => string | undefined;

export interface DefinitionCompiler {
  readonly known: KnownNames;
  /** A clash of routes becomes a finding beside the others. */
  compile(text: string, routeClash?: RouteClash): Compilation;
  /** As `compile`, and checks the shapes of values too. */
  review(text: string, callees: Callees, routeClash?: RouteClash): Review;
  /** The JSON Schema for editors, plugins' steps included. */
  editorSchema(): JsonObject;
}
