import type { Lifetime } from '../../base/lifetime.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import type { Branch } from '../branch.ts';
import type { Effects } from '../effects/effects.ts';
import type { Limits } from '../limits.ts';
import type { Reply } from '../message/messages.ts';
import type { Workflow } from '../plan.ts';
import type { Ports } from '../ports/ports.ts';
import type { Block, StepNode } from '../program.ts';
import type { RunOptions } from '../run-options.ts';
import type { Frame } from '../scope/frame.ts';
import type { Awaitable, RunFacts } from '../step-kind.ts';
import type { HeldData } from './held-data.ts';
import type { Recorder } from './recorder.ts';
import type { RunMemory } from './run-memory.ts';

/** What a bridge gives every run. */
export interface RunEnvironment {
  readonly ports: Ports;
  readonly limits: Limits;
  readonly secrets: JsonObject;
  readonly vars?: JsonObject;
}

/** What a run has in common with the workflows that it calls. */
export interface RunParts extends RunEnvironment {
  readonly options: RunOptions;
  readonly recorder: Recorder;
  readonly effects: Effects;
  readonly held: HeldData;
  /** A step has begun to wait for a signal, and has this reply for a caller who is still there. */
  readonly onAwait: (reply: Reply | undefined) => void;
  readonly memory: RunMemory;
  readonly traceHeaders: Readonly<Record<string, string>> | undefined;
}

/** Where a step runs. */
export interface Setting {
  readonly workflow: StepHost;
  /** The branch that it hangs from. */
  readonly branch: Branch;
  readonly frame: Frame;
  readonly lifetime: Lifetime;
  readonly allOptional?: boolean;
}

/** A `call` step, as the workflow that it calls sees it. */
export interface CallSite extends Setting {
  readonly step: string;
  /** `lifetime` without the step's own timeout. */
  readonly outerLifetime: Lifetime;
}

/** The run of one workflow, as its steps see it. */
export interface StepHost extends RunFacts {
  readonly parts: RunParts;
  /** No other workflow called it. */
  readonly answersCaller: boolean;
  startStep(node: StepNode, setting: Setting): Awaitable<Json>;
  runBlock(block: Block, branch: Branch, frame: Frame, lifetime: Lifetime): Awaitable<Json>;
  call(workflow: Workflow, input: JsonObject, site: CallSite): Promise<Json>;
}
