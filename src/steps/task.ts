import { z } from 'zod';
import { derivedId } from '../base/derived-id.ts';
import { withoutFiles } from '../data/files/files-in.ts';
import { getOwn, type Json } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { value } from '../engine/fields.ts';
import { asJson } from '../engine/journal/recordable.ts';
import { defineStep, type WriteSender } from '../engine/step-kind.ts';

export const taskStep = defineStep({
  type: 'task',
  summary: "Hands a task to a polling worker, and waits for it. The output is the worker's.",
  fields: {
    name: z.string().min(1).describe("The name that workers poll for. The run's `taskToDomain` picks the domain."),
    input: value().optional().describe("The worker's `inputData`."),
  },
  compile: ({ name, input }) => ({
    writes: true,
    writesOnce: true,
    async run(step) {
      const { id, workflow, taskToDomain, isJournalled } = step.run;
      const { background } = step.ports;
      const domain = getOwn(taskToDomain, name) ?? taskToDomain['*'];
      const task = {
        name,
        domain,
        input: withoutFiles(input?.evaluate(step) ?? {}),
        runId: id,
        workflow: workflow.name,
      };
      // With a journal the task outlives this process, and the run finds it again by its id.
      const lastingId = isJournalled ? derivedId(['task', step.occurrence]) : undefined;
      const offer: WriteSender<Json> = (_cancellation, _whileQueued, { whileIdle, mayHaveArrived }) =>
        background.task(task, {
          lastingId,
          mayExist: mayHaveArrived,
          cancellation: whileIdle,
          whileUnclaimed: step.cancellation,
        });
      try {
        return await step.write(offer, {
          ...asJson<Json>(() => [name, stringifyJson(task.input)]),
          repeat: 'afterCrash',
          isWait: true,
        });
      } finally {
        // The store keeps the worker's answer until the journal has it.
        if (lastingId) step.run.stored().then(() => background.endTask?.(lastingId), ignore);
      }
    },
  }),
});

/** If the journal was not stored, another instance has taken the run over, and will end the task. */
function ignore(): void {}
