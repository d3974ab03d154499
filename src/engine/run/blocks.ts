import type { Json } from '../../data/json.ts';
import type { Effects } from '../effects/effects.ts';
import { toHalt } from '../halt.ts';
import type { Block, StepNode } from '../program.ts';
import type { Awaitable } from '../step-kind.ts';
import type { Group } from './group.ts';

/** Runs one step to its end. */
export type StepStarter = (node: StepNode) => Awaitable<Json>;

export function runInOrder(block: Block, start: StepStarter, from = 0): Awaitable<Json> {
  const { steps } = block;
  let output: Awaitable<Json> = null;
  for (let position = from; position < steps.length; position++) {
    output = start(steps[position] as StepNode);
    if (output instanceof Promise && position < steps.length - 1)
      return output.then(() => runInOrder(block, start, position + 1));
  }
  return output;
}

/** Starts each step as soon as the last one that it waits for has ended. */
export function runGraph<T>(block: Block, group: Group, start: StepStarter, gather: () => T): Promise<T> {
  const waiting = block.steps.map((node) => node.waitsFor.size);
  const ready = block.steps.filter((node) => node.waitsFor.size === 0);
  let started = 0;
  let running = 0;

  return new Promise((resolve, reject) => {
    const release = (node: StepNode): void => {
      for (const next of node.awaitedBy) {
        waiting[next.position] = (waiting[next.position] as number) - 1;
        if (waiting[next.position] === 0) ready.push(next);
      }
    };
    const follow = (node: StepNode, result: Promise<Json>): void => {
      running++;
      result.then(
        () => {
          running--;
          release(node);
          advance();
        },
        (thrown) => {
          running--;
          group.branch.announce(toHalt(thrown));
          advance();
        },
      );
    };
    const advance = (): void => {
      while (started < ready.length && !group.halt) {
        const node = ready[started++] as StepNode;
        try {
          const result = start(node);
          if (result instanceof Promise) follow(node, result);
          else release(node);
        } catch (thrown) {
          group.branch.announce(toHalt(thrown));
        }
      }
      if (running > 0) return;
      try {
        group.finish();
        resolve(gather());
      } catch (halt) {
        reject(halt);
      }
    };
    advance();
  });
}

/** Runs passes 0 to `count` - 1, at most `concurrency` at once. */
export async function runBounded(
  count: number,
  concurrency: number,
  group: Group,
  effects: Pick<Effects, 'during'>,
  runPass: (index: number) => Awaitable<Json>,
): Promise<Json[]> {
  const outputs = new Array<Json>(count).fill(null);
  let next = 0;
  const work = async (): Promise<void> => {
    try {
      while (next < count && !group.halt) {
        const index = next++;
        outputs[index] = await runPass(index);
        const pause = shareThread();
        await (pause && effects.during(pause));
      }
    } catch (thrown) {
      group.branch.announce(toHalt(thrown));
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, count) }, work));
  group.finish();
  return outputs;
}

const LONGEST_TURN_MS = 10;
let turnStartedAt: number | undefined;

/** Passes that never wait for anything would otherwise keep timers and other requests off the thread. */
export function shareThread(): Promise<void> | undefined {
  if (turnStartedAt === undefined) {
    turnStartedAt = performance.now();
    setImmediate(() => {
      turnStartedAt = undefined;
    });
  }
  return performance.now() - turnStartedAt > LONGEST_TURN_MS
    ? new Promise((resolve) => setImmediate(resolve))
    : undefined;
}
