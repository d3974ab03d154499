import type { BackgroundRuns } from '../background/queue/background-runs.ts';
import type { SignalExchange } from '../background/signals/signal-exchange.ts';
import type { WorkerTasks } from '../background/tasks/worker-tasks.ts';
import type { Ports } from '../engine/ports/ports.ts';
import type { RunTurns } from '../runs/run-turns.ts';

export interface WaitingParts {
  signals: SignalExchange;
  turns: RunTurns;
  tasks: WorkerTasks;
  /** A function, because the queue is made after the ports that its runs use. */
  queue(): BackgroundRuns;
}

/** The ports at which a run can wait for long. Each tells the queue, which then starts another run in its place. */
export function waitingPorts({
  signals,
  turns,
  tasks,
  queue,
}: WaitingParts): Pick<Ports, 'signals' | 'turns' | 'background'> {
  return {
    signals: {
      send: (signal, whileAway) => signals.send(signal, whileAway),
      receive(wait) {
        queue().markWaiting(wait.runId);
        return signals.receive(wait);
      },
      forgo: (wait, whileAway) => signals.forgo(wait, whileAway),
    },
    turns: {
      take: (wait) =>
        turns.take({
          ...wait,
          onPending() {
            queue().markWaiting(wait.runId);
            return wait.onPending();
          },
        }),
    },
    background: {
      start: (child, whileAway) => queue().start(child, whileAway),
      task(task, wait) {
        queue().markWaiting(task.runId);
        return tasks.run(task, wait);
      },
      endTask: (id) => tasks.end(id),
    },
  };
}
