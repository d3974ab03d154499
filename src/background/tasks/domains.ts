import type { TaskStore } from '../../store/tasks/task-store.ts';
import { queueOf } from './task-messages.ts';

/** A domain has workers if one polled within this time, as in Conductor. */
const ACTIVE_FOR_MS = 10_000;
/** Workers may poll many times a second, and each note is a write. */
export const NOTE_POLLS_EVERY_MS = 2000;

/** Knows which domains have workers, and so picks one from a list such as `blue,green,NO_DOMAIN`. */
export class Domains {
  readonly #store: TaskStore;
  readonly #justNoted = new Set<string>();

  constructor(store: TaskStore) {
    this.#store = store;
  }

  async notePoll(queue: string): Promise<void> {
    if (this.#justNoted.has(queue)) return;
    this.#justNoted.add(queue);
    setTimeout(() => this.#justNoted.delete(queue), NOTE_POLLS_EVERY_MS).unref();
    // If the store is away, the poll itself says so.
    await this.#store.notePoll(queue).catch(() => this.#justNoted.delete(queue));
  }

  /** The first domain with a worker for this task, or else the last. */
  async choose(name: string, list: string | undefined): Promise<string | undefined> {
    if (list === undefined) return undefined;
    const domains = list.split(',').map((domain) => (/^\s*NO_DOMAIN\s*$/i.test(domain) ? undefined : domain.trim()));
    if (domains.length === 1) return domains[0];
    const queues = domains.map((domain) => queueOf(name, domain));
    const polled = await this.#store.polledWithin(queues, ACTIVE_FOR_MS);
    // With no match the index is -1, which is the last.
    return domains.at(queues.findIndex((queue) => polled.has(queue)));
  }
}
