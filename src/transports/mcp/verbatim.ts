import { randomUUID } from 'node:crypto';

/**
 * Carries JSON text through the SDK, whose `JSON.stringify` cannot write a number that a double would round. The SDK
 * is given a stand-in, which is exchanged for the text once the message is written. A reply need not be parsed, either.
 */
export class Verbatim {
  readonly #mark = randomUUID();
  readonly #standIn = new RegExp(`\\{"type":"object","${this.#mark}":(\\d+)\\}`, 'g');
  readonly #texts = new Map<number, string>();
  #count = 0;

  /** `json` is the valid text of an object. Its stand-in also passes for a tool's schema. */
  hold(json: string): { type: 'object' } {
    // A line break would end the message, and in valid JSON it is only ever white space.
    this.#texts.set(++this.#count, json.replaceAll(/[\r\n]/g, ' '));
    return { type: 'object', [this.#mark]: this.#count };
  }

  restore(message: string): string {
    return message.replaceAll(this.#standIn, (_standIn, number) => {
      const text = this.#texts.get(Number(number)) as string;
      this.#texts.delete(Number(number));
      return text;
    });
  }
}
