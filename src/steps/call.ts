import { untilCancelled } from '../base/cancellation.ts';
import type { Json } from '../data/json.ts';
import { evaluateObject, expectObject } from '../engine/message/text-fields.ts';
import type { Workflow } from '../engine/plan.ts';
import { defineStep } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { childDepth, childFields } from './child-workflow.ts';

export const callStep = defineStep({
  type: 'call',
  summary: "Runs another workflow within this run. The output is that workflow's reply body.",
  fields: childFields,
  compile({ workflow: name, version, input }, compiler) {
    if (input) expectObject(input, ['input'], compiler);
    return {
      writes: true,
      // The other workflow may write a number from this one as XML.
      needsSpelling: true,
      // Not async: a call that is too deep must stop its siblings before they start calls of their own.
      run(step) {
        childDepth(step);
        const context = evaluateObject(input, step);
        const runFound = (workflow: Workflow | undefined): Promise<Json> => {
          if (workflow) return step.runWorkflow(workflow, context);
          throw new Failure(
            'workflow_missing',
            `The workflow "${name}" ${version ? `has no version ${version}` : 'is not registered'}.`,
          );
        };
        const found = step.observe(() => step.ports.workflows.find(name, version));
        return found instanceof Promise ? untilCancelled(found, step.cancellation).then(runFound) : runFound(found);
      },
    };
  },
});
