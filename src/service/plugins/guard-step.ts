import { untilCancelled } from '../../base/cancellation.ts';
import type { Lifetime } from '../../base/lifetime.ts';
import type { Json } from '../../data/json.ts';
import { EarlyEnd, type Halt } from '../../engine/halt.ts';
import { SettledWrite } from '../../engine/journal/writes.ts';
import type { PluginCall } from '../../engine/ports/ports.ts';
import { Block } from '../../engine/program.ts';
import type { StepAction, StepContext, StepKind } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { messageOf } from '../../failure/message-of.ts';
import { evaluateFields, withPlainValues } from './plugin-fields.ts';

/** Holds a plugin's step to what the engine expects of its own: it fails with a Failure, and ends by its deadline. */
export function guardStep(kind: StepKind): StepKind {
  return {
    ...kind,
    compile(fields, compiler) {
      try {
        const own = Object.fromEntries(Object.entries(fields).filter(([key]) => key in kind.fields));
        const action = kind.compile({ ...fields, ...withPlainValues(own) }, compiler);
        const hasChildren = Object.values(fields).some(
          (field) => field instanceof Block && field.field !== 'compensate',
        );
        const { id } = compiler;
        const run = (step: StepContext): Promise<Json> => {
          const { plugins } = step.ports;
          if (!plugins) return runGuarded(kind.type, action, hasChildren, step);
          const call: PluginCall = {
            step: id,
            writes: action.writes ?? false,
            hasChildren,
            answer: (result) => (action.writes ? step.write(result) : result()),
            fields: () => evaluateFields(own, step),
          };
          return plugins.run(call, () => {
            // A step can write without having declared it.
            const { refuseWrite } = plugins;
            if (refuseWrite) step.write = () => Promise.reject(refuseWrite.call(plugins, call));
            return runGuarded(kind.type, action, hasChildren, step);
          });
        };
        return { ...action, looksAtOtherSteps: true, run: (step) => step.recordOutput(() => run(step)) };
      } catch (error) {
        const message = `The step type "${kind.type}" refused this step: ${messageOf(error)}`;
        compiler.report({ code: 'invalid_value', path: ['type'], message });
        return { run: () => null };
      }
    },
  };
}

async function runGuarded(type: string, action: StepAction, hasChildren: boolean, step: StepContext): Promise<Json> {
  const writes: Promise<unknown>[] = [];
  const write = step.write.bind(step);
  step.write = (send) => {
    const result = write((cancellation, ...more) => untilCancelled(send(cancellation, ...more), cancellation));
    writes.push(result);
    return result;
  };
  const bound = action.writes ? (step.cancellation as Lifetime).forWrites() : step.cancellation;
  try {
    const work = Promise.resolve(action.run(step));
    // The steps inside a container end by themselves, and may be writing.
    return (await (hasChildren ? work : untilCancelled(work, bound))) ?? null;
  } catch (thrown) {
    await Promise.allSettled(writes);
    throw asHalt(type, thrown);
  }
}

function asHalt(type: string, thrown: unknown): Halt | SettledWrite {
  if (thrown instanceof SettledWrite || thrown instanceof Failure || thrown instanceof EarlyEnd) return thrown;
  return new Failure('plugin_error', `The plugin behind the step type "${type}" threw an error.`, {
    privateDetail: messageOf(thrown),
  });
}
