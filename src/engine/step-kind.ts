import type { z } from 'zod';
import type { Cancellation } from '../base/cancellation.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { UnparsedJson } from '../data/unparsed-json.ts';
import type { Mistake, Path } from '../document/finding.ts';
import type { OpenApiDocument } from '../openapi/document.ts';
import type { RpcMethods } from '../protobuf/read-protos.ts';
import type { Shape } from '../shapes/shape.ts';
import type { Readable, Scope, Value } from '../values/value.ts';
import type { Recordable, RequestParts, WriteTerms } from './journal/recordable.ts';
import type { Limits } from './limits.ts';
import type { Reply } from './message/messages.ts';
import type { ChildWorkflow, Workflow } from './plan.ts';
import type { Ports } from './ports/ports.ts';
import type { WriteGate } from './ports/upstream.ts';
import type { Block } from './program.ts';
import type { RunCaller, RunTenant, TaskDomains } from './run-options.ts';
import type { StepShapes } from './step-shapes.ts';
import type { StepTrace } from './trace.ts';

/** A step that finishes at once makes no promise. */
export type Awaitable<T> = T | Promise<T>;
export type Locals = Readonly<Record<string, Readable>>;

/** Is given the last output of a pass, and a way to its scope with more names in it. Gives what it keeps of the pass. */
export type AfterPass = (output: Json, scopeWith: (locals: Locals) => Scope) => Json | undefined;

/** Sends a write. Only a timeout strikes `cancellation`; any wait before sending should heed `whileQueued`. */
export type WriteSender<T> = (
  cancellation: Cancellation,
  whileQueued: Cancellation,
  attempt: WriteAttempt,
) => Promise<T>;

export interface WriteAttempt {
  /** Undefined in a run with no journal. */
  readonly gate: WriteGate | undefined;
  /** The run was cut off while this write was in flight, and is sending it again. */
  readonly mayHaveArrived: boolean;
  /** For a wait in the middle of the write. It also strikes when the run is handed to another instance. */
  readonly whileIdle: Cancellation;
}

/** A step type. This one declaration gives its checks, its editor schema, its form in the UI and its reference page. */
export interface StepKind<Fields extends z.ZodRawShape = z.ZodRawShape> {
  readonly type: string;
  readonly summary: string;
  /** Its own fields, beside those that every step has. */
  readonly fields: Fields;
  /** Its output follows from its values alone. */
  readonly pure?: boolean;
  /** Called once, at registration, with every value already compiled. */
  compile(fields: z.output<z.ZodObject<Fields>>, compiler: StepCompiler): StepAction;
  /** What its output can be, for the checks. Without it, that is unknown. */
  shape?(fields: z.output<z.ZodObject<Fields>>, flow: StepShapes): Shape;
}

const definedSteps = new WeakSet<object>();

export function defineStep<Fields extends z.ZodRawShape>(kind: StepKind<Fields>): StepKind<Fields> {
  definedSteps.add(kind);
  return kind;
}

/** False for a step from another copy of this package, whose fields this copy would not know for values. */
export function isDefinedStep(candidate: object): candidate is StepKind {
  return definedSteps.has(candidate);
}

/** A connection's OpenAPI document, and what the connection adds to each request. */
export interface UpstreamApi {
  readonly document: OpenApiDocument;
  /** Undefined where it is not known before a run. */
  readonly baseUrl: string | undefined;
  /** By name in lower case. Only `accept` has its value, where that is fixed. */
  readonly givenHeaders: ReadonlyMap<string, string | null>;
  readonly givenQuery: readonly string[];
  readonly isPerTenant: boolean;
}

/** The names that a configuration offers to definitions. */
export interface KnownNames {
  readonly connections: readonly string[];
  /** Those of them that each tenant fills in. */
  readonly perTenant?: readonly string[];
  /** Of those that have an OpenAPI document. */
  readonly apis?: ReadonlyMap<string, UpstreamApi> | undefined;
  /** The gRPC methods of those that have a `proto`. */
  readonly protos?: ReadonlyMap<string, RpcMethods>;
  readonly brokers: readonly string[];
  /** Of those brokers whose type is known. */
  readonly brokerTypes?: ReadonlyMap<string, unknown>;
  readonly secrets: readonly string[];
  readonly vars?: readonly string[];
  /** By connection, the caller's headers that it takes, in lower case. */
  readonly forwardHeaders?: ReadonlyMap<string, readonly string[]>;
}

export interface StepCompiler {
  readonly id: string;
  readonly known: KnownNames;
  /** The step before this one in the same list. Its action is undefined if it has findings. */
  readonly previous: { readonly id: string; readonly action: StepAction | undefined } | undefined;
  /** It is the last step of a workflow that has no `response`. */
  readonly makesReply: boolean;
  /** Reports a finding. Its path starts at the step. */
  report(mistake: Mistake): void;
  /** If `value` comes from the request alone, runs `check` before the first step, so that bad input has no side effects. */
  checkEarly(value: Value, check: (scope: Scope) => unknown): void;
  /** Makes it a finding if `value` would be the same on every pass of a loop around the step. */
  mustVaryByPass(value: Value, path: Path): void;
}

export interface StepAction {
  run(step: StepContext): Awaitable<Json>;
  /** It changes something outside the run, through `StepContext.write`. */
  readonly writes?: boolean;
  /** It writes once at most. Otherwise its workflow is taken to make several writes. */
  readonly writesOnce?: boolean;
  /** Making its write again, under the same key, does no more than making it once. */
  readonly isRepeatable?: boolean;
  /** The connection or origin that it waits on. */
  readonly upstream?: string;
  /** It calls `StepContext.receive`. */
  readonly awaits?: boolean;
  /** The key that it waits under. A run that fails before this step asks for it too. */
  signalKey?(scope: Scope): string;
  /** It reads or changes stored state. */
  readonly usesState?: boolean;
  readonly child?: ChildWorkflow;
  /** Of its own lists of steps, one runs at most. */
  readonly runsOneBranch?: boolean;
  /** It ends the run in this state. */
  readonly ends?: 'completed' | 'failed';
  /** It sets `StepContext.response`: to its one response, or to the last of its pages. */
  readonly responds?: 'once' | 'inPages';
  /** Its output is what `runGraph` gives, which it does not look into. */
  readonly onlyGathers?: boolean;
  /** It may read `previousResponse`, or look into the outputs of its own steps. */
  readonly looksAtOtherSteps?: boolean;
  /** It writes XML, where `10.50` must not become `10.5`. */
  readonly needsSpelling?: boolean;
  /** What its traces show. Never a value. */
  readonly traced?: Pick<StepTrace, 'method' | 'url' | 'connection'>;
}

export interface RunFacts {
  readonly id: string;
  readonly workflow: Workflow;
  readonly caller: RunCaller;
  readonly tenant: RunTenant | undefined;
  readonly depth: number;
  readonly taskToDomain: TaskDomains;
  /** The trace context headers to pass on, if the caller sent any. */
  readonly traceHeaders: Readonly<Record<string, string>> | undefined;
  readonly keepSpelling: boolean;
  /** It outlives its instance. */
  readonly isJournalled: boolean;
  /** A header of the request that began the run, also within a called workflow. */
  callersHeader(name: string): string | undefined;
  /** Resolves once all that has happened in the run so far is stored. */
  stored(): Promise<void>;
  /** False if this run has already used `key` for something with another fingerprint. */
  claim(key: string, fingerprint: string): boolean;
  /** Milliseconds since it started. */
  elapsed(): number;
}

/** An upstream's answer, as later steps see it. */
export interface StepResponse {
  readonly status: number;
  readonly headers: Readable;
  readonly body: Json;
  /** The size of `body` as it came. */
  readonly size: number;
  /** Where it came from. */
  readonly url: string;
  /** Sends the request again on behalf of `step`, changed by `link`. A relative link starts at `from`, by default `url`. */
  readonly follow: (link: JsonObject, step: StepContext, from?: string) => Promise<StepResponse>;
}

/** One execution of a step: the scope of its values, and its way to the engine and the world. */
export interface StepContext extends Scope {
  readonly run: RunFacts;
  readonly ports: Ports;
  readonly limits: Limits;
  /** Strikes on a timeout, a cancelled run or a failed sibling. */
  readonly cancellation: Cancellation;
  readonly trace: StepTrace;
  /** The same for this step and pass until a rerun finds it failed or undone; different for any other. */
  readonly occurrence: string;
  /** The response of the step before this one. */
  readonly previousResponse: StepResponse | undefined;
  /** What `steps.ID.status` and `steps.ID.headers` read. */
  response: StepResponse | undefined;
  /** Its result goes straight to the caller, so it may set `reply`. */
  readonly answersCaller: boolean;
  /** Nothing will look into its output, so it may set `unparsed`. */
  readonly isOnlyPassedOn: boolean;
  /** Its output reaches no value, no other step and no reply. */
  readonly isNeverRead: boolean;
  /** Is the step's output, in place of what `run` gives. */
  unparsed: UnparsedJson | undefined;
  /** Sent to the caller in place of the output as JSON. */
  reply: Reply | undefined;

  /** This scope with more names in it. */
  with(locals: Locals): Scope;
  /** Records a line for whoever inspects the run; undefined if nobody does. */
  readonly log: ((line: string) => void) | undefined;
  /** Counts upstream data against `limits.runData`. A negative number gives it back. */
  hold(bytes: number): void;

  /** Asks the world something, and changes nothing: a read, a round of a script, a look-up. By default it gives JSON. */
  observe<T>(perform: () => Awaitable<T>, how?: Recordable<T>): Awaitable<T>;
  /** Gets what a request needs but the journal must not hold, such as a token. */
  prepare<T>(perform: () => Awaitable<T>): Awaitable<T>;
  recall<T extends Json>(site: string, compute: () => T): T;
  sleep(milliseconds: number): Promise<void>;
  /** Within an effect: waits before the attempt after the `made`th. The run may be put away meanwhile. */
  beforeAttempt(made: number, milliseconds: number, cancellation: Cancellation): Promise<void>;
  /** If the effect was left in such a wait: waits out the rest, and gives how many attempts it had made. */
  resumeAttempts(cancellation: Cancellation): Promise<number> | undefined;
  /** Waits for a signal. If none is there yet, a caller who is waiting gets `reply`, or else a 202. */
  receive(key: string, reply: Reply | undefined): Promise<Json>;
  /**
   * Does something that cannot be taken back. If it fails, it is uncertain unless the Failure is marked `harmless`.
   * By default it gives JSON, and is never sent twice.
   */
  write<T>(send: WriteSender<T>, terms?: WriteTerms<T>): Promise<T>;
  /** As `occurrence`, and the same again in a rerun if this very request was answered with a success before. */
  occurrenceOf(request: () => RequestParts): string;
  /** To be called first by a step that works in rounds. Gives the state of its last `checkpoint` before a crash. */
  resume(): Promise<Json> | undefined;
  /** A round is over. With `state`, the step could go on from here, so the journal need not keep the rounds so far. */
  checkpoint(state: () => Json): void;
  /** Runs an action whose dealings with the world the engine cannot see, and records its output instead. */
  recordOutput(action: () => Promise<Json>): Promise<Json>;

  /** Runs steps in order, and gives the last one's output. */
  runSequence(block: Block): Awaitable<Json>;
  /** Starts each step as soon as those that it depends on have ended, and gives their outputs by name. */
  runGraph(block: Block, allOptional: boolean): Awaitable<JsonObject>;
  /** Runs one pass of a loop, and keeps nothing of it. `index` joins the locals. */
  runPass(block: Block, index: number, locals: Locals, after?: AfterPass): Promise<void>;
  /** Runs `count` passes, at most `concurrency` at once, and gives each one's last output. */
  runPasses(block: Block, count: number, concurrency: number, localsOf: (index: number) => Locals): Promise<Json[]>;
  /** Runs another workflow within this run, and gives its reply's body. */
  runWorkflow(workflow: Workflow, input: JsonObject): Promise<Json>;
}
