import { CALL, pathOf } from '../engine/journal/names.ts';
import type { Plan } from '../engine/plan.ts';
import type { StepNode } from '../engine/program.ts';
import type { StepTrace } from '../engine/trace.ts';

/** What a step sends, as its definition writes it. */
export interface StepCall extends Pick<StepTrace, 'method' | 'url' | 'connection'> {
  step: string;
  type?: string;
}

export function isInCalledWorkflow(name: string): boolean {
  return pathOf(name).includes(`/${CALL}`);
}

export function callOf({ id, type, action }: StepNode): StepCall {
  return { step: id, type, ...action?.traced };
}

export function tracedCall(step: string, traced: StepTrace | undefined): StepCall {
  const { type, method, url, connection } = traced ?? {};
  return { step, type, method, url, connection };
}

/** Describes a journal's entries. Only the trace knows the steps of a called workflow. */
export function callsIn(steps: StepTrace[], plan: Plan | undefined): (step: string, name: string) => StepCall {
  const traced = new Map(steps.map((step) => [step.id, step]));
  return (step, name) => {
    const node = isInCalledWorkflow(name) ? undefined : plan?.program.byId.get(step);
    return node ? callOf(node) : tracedCall(step, traced.get(step));
  };
}
