import { withoutFiles } from '../data/files/files-in.ts';
import { stringifyJson } from '../data/json-text.ts';
import { value } from '../engine/fields.ts';
import { asJson } from '../engine/journal/recordable.ts';
import { compileTextFields, evaluateObject, expectObject, type TextPlace } from '../engine/message/text-fields.ts';
import { blameForInput } from '../engine/run/child-input.ts';
import type { TaskDomains } from '../engine/run-options.ts';
import { chooseTenant } from '../engine/scope/tenant.ts';
import { defineStep, type WriteSender } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { objectOf, TEXT } from '../shapes/shape.ts';
import { checkChild, childDepth, childFields } from './child-workflow.ts';

const domainPlace: TextPlace = {
  name: 'a domain',
  takesLists: false,
  textFault: (text) => (text ? undefined : 'is empty'),
};

export const startStep = defineStep({
  type: 'start',
  summary: 'Starts another workflow in the background. The output is `{runId}`.',
  fields: {
    ...childFields,
    tenant: value().optional().describe("The id of its tenant. By default this run's."),
    taskToDomain: value().optional().describe("The domain for each task name, or for `*`; laid over this run's own."),
  },
  shape(fields, flow) {
    checkChild(fields, flow);
    return objectOf({ runId: TEXT });
  },
  compile({ workflow, version, input, tenant, taskToDomain }, compiler) {
    if (input) expectObject(input, ['input'], compiler);
    const domains = taskToDomain && compileTextFields(taskToDomain, domainPlace, ['taskToDomain'], compiler);
    return {
      writes: true,
      writesOnce: true,
      isRepeatable: true,
      // The other workflow may write a number from this one as XML.
      needsSpelling: true,
      child: { name: workflow, version, isCalled: false },
      async run(step) {
        const own = domains?.(step) as TaskDomains | undefined;
        const chosen = tenant && chooseTenant(tenant, step);
        const child = {
          key: step.occurrence,
          workflow,
          version,
          input: withoutFiles(evaluateObject(input, step)),
          caller: step.run.caller,
          tenant: { chosen, inherited: step.run.tenant?.id },
          // An inherited task name would beat the child's own `*`, and send its task to another domain.
          taskToDomain: own?.['*'] === undefined ? { ...step.run.taskToDomain, ...own } : own,
          depth: childDepth(step),
        };
        // The child's id follows from its key and input, so starting it again gives the same run.
        const terms = {
          ...asJson<string>(() => [stringifyJson([child.input, child.taskToDomain]), ...(chosen ? [chosen.id] : [])]),
          repeat: 'always' as const,
        };
        const start: WriteSender<string> = (_cancellation, _whileQueued, { whileIdle }) =>
          step.ports.background.start(child, step.run.isJournalled ? whileIdle : undefined).catch((thrown) => {
            throw blameForInput(Failure.from(thrown), step.run.workflow, compiler.id, workflow);
          });
        return { runId: await step.write(start, terms) };
      },
    };
  },
});
