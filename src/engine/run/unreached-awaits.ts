import type { Program } from '../program.ts';
import type { Frame } from '../scope/frame.ts';

/** The keys of the `await` steps that have not run, as far as they can be worked out from the steps that have. */
export function unreachedSignalKeys({ byId }: Program, frame: Frame): string[] {
  return [...byId.values()].flatMap((node) => {
    if (!node.action?.signalKey || frame.resultOf(node)) return [];
    try {
      return node.action.signalKey(frame);
    } catch {
      // It needs a step that has not run. Saving refuses such a key if it can be the same in the next attempt.
      return [];
    }
  });
}
