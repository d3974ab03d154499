import { untilCancelled } from '../../base/cancellation.ts';
import type { Lifetime } from '../../base/lifetime.ts';
import type { Json } from '../../data/json.ts';
import { EarlyEnd, type Halt } from '../../engine/halt.ts';
import { SettledWrite } from '../../engine/journal/writes.ts';
import { Block } from '../../engine/program.ts';
import type { StepAction, StepContext, StepKind } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';

/** Holds a plugin's step to what the engine expects of its own: it fails with a Failure, and ends by its deadline. */
export function guardStep(kind: StepKind): StepKind {
  return {
    ...kind,
    compile(fields, compiler) {
      try {
        const action = kind.compile(fields, compiler);
        const hasChildren = Object.values(fields).some(
          (field) => field instanceof Block && field.field !== 'compensate',
        );
        return { ...action, run: (step) => step.recordOutput(() => runGuarded(kind.type, action, hasChildren, step)) };
      } catch (error) {
        const message = `The step type "${kind.type}" refused this step: ${describe(error)}`;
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
    privateDetail: describe(thrown),
  });
}

function describe(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
