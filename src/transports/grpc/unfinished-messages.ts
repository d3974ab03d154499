import { Roster } from '../../base/roster.ts';

const MOST_BYTES = 16 * 2 ** 20;

interface Unfinished {
  bytes: number;
  drop(): void;
}

/** Bounds the small messages that have begun to arrive. One connection can open any number, and never end them. */
export class UnfinishedMessages {
  readonly #messages = new Roster<Unfinished>();
  #bytes = 0;

  /** Gives what to call once the message has ended, or has been dropped. */
  add(bytes: number, drop: () => void): () => void {
    if (this.#bytes > MOST_BYTES) this.#dropOldest();
    const message = { bytes, drop };
    const leave = this.#messages.add(message);
    this.#bytes += bytes;
    return () => {
      leave();
      this.#bytes -= message.bytes;
      message.bytes = 0;
    };
  }

  #dropOldest(): void {
    for (const message of this.#messages.members()) if (this.#bytes > MOST_BYTES / 2) message.drop();
  }
}
