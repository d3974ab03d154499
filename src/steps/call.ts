import { untilCancelled } from '../base/cancellation.ts';
import type { Json } from '../data/json.ts';
import type { Recordable } from '../engine/journal/recordable.ts';
import { evaluateObject, expectObject } from '../engine/message/text-fields.ts';
import type { Workflow } from '../engine/plan.ts';
import { type Awaitable, defineStep, type StepContext } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { UNKNOWN } from '../shapes/shape.ts';
import { checkChild, childDepth, childFields } from './child-workflow.ts';

export const callStep = defineStep({
  type: 'call',
  summary: "Runs another workflow within this run. The output is that workflow's reply body.",
  fields: childFields,
  shape: (fields, flow) => checkChild(fields, flow)?.output ?? UNKNOWN,
  compile({ workflow: name, version, input }, compiler) {
    if (input) expectObject(input, ['input'], compiler);
    return {
      writes: true,
      child: { name, version, isCalled: true },
      // The other workflow may write a number from this one as XML.
      needsSpelling: true,
      // Not async: a call that is too deep must stop its siblings before they start calls of their own.
      run(step) {
        childDepth(step);
        const context = evaluateObject(input, step);
        const runFound = (workflow: Workflow | undefined): Promise<Json> => {
          if (workflow?.plan.program.idempotencyKey) {
            throw new Failure(
              'call_refused',
              `The workflow "${name}" has an "idempotencyKey", which only a run of its own can honour. Use a \`start\` step.`,
            );
          }
          if (workflow) return step.runWorkflow(workflow, context);
          throw new Failure(
            'workflow_missing',
            `The workflow "${name}" ${version ? `has no version ${version}` : 'is not registered'}.`,
          );
        };
        const find = (): Awaitable<Workflow | undefined> => {
          const finding = step.ports.workflows.find(name, version);
          return finding instanceof Promise ? untilCancelled(finding, step.cancellation) : finding;
        };
        const found = step.observe(find, byVersion(name, step));
        return found instanceof Promise ? found.then(runFound) : runFound(found);
      },
    };
  },
});

/** A recovered run calls the version that it called before. */
function byVersion(name: string, { ports }: StepContext): Recordable<Workflow | undefined> {
  return {
    save: (workflow) => ({ value: workflow?.version ?? null }),
    restore: ({ value }) => (value === null ? undefined : ports.workflows.findBegun?.(name, value as number)),
  };
}
