import type { Clock } from '../base/clock.ts';
import { definedFields } from '../base/defined-fields.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { State, StateChange, StatePlace } from '../engine/ports/state.ts';
import type { TestEntry } from './test-format.ts';

type Kept = StatePlace & { value: Json | undefined; expiresAt: number };

/** The state of one test run. Its changes stay in memory, so that no registered workflow ever sees them. */
export class TestState implements State {
  readonly #entries = new Map<string, Kept>();
  readonly #found = new Map<string, StateChange>();
  readonly #used = new Set<string>();
  readonly #workflow: string;
  readonly #clock: Clock;
  readonly #real: Pick<State, 'get'> | undefined;

  /** `workflow` is the default namespace. `real` is asked for the entries that are neither given nor changed. */
  constructor(workflow: string, given: readonly TestEntry[], clock: Clock, real?: Pick<State, 'get'>) {
    this.#workflow = workflow;
    this.#clock = clock;
    this.#real = real;
    for (const { namespace = workflow, key, value } of given) this.#keep({ namespace, key, value });
  }

  async get(place: StatePlace): Promise<Json | undefined> {
    const name = nameOf(place);
    const kept = this.#entries.get(name);
    const isFirstUse = !this.#used.has(name);
    this.#used.add(name);
    const value = kept ? this.#valueOf(kept) : await this.#real?.get(place);
    if (isFirstUse && value !== undefined) this.#found.set(name, { ...place, value });
    return value;
  }

  async change(change: StateChange): Promise<void> {
    this.#used.add(nameOf(change));
    this.#keep(change);
  }

  /** What the run found there before it changed anything, as a test file writes it. */
  get found(): JsonObject[] {
    return [...this.#found.values()].map((entry) => this.#written(entry));
  }

  /** What a run that starts from `found` must leave. Undefined if this one used no state. */
  get left(): JsonObject[] | undefined {
    if (this.#used.size === 0) return undefined;
    const used = [...this.#used].flatMap((name) => {
      const kept = this.#entries.get(name);
      return (kept ? { ...kept, value: this.#valueOf(kept) } : this.#found.get(name)) ?? [];
    });
    return this.asWritten(used.filter(({ value }) => value !== undefined));
  }

  /** All that is there now, as `asWritten` gives it. */
  get entries(): JsonObject[] {
    return this.asWritten([...this.#entries.values()].filter((kept) => this.#valueOf(kept) !== undefined));
  }

  /** In one order and spelling, so that two lists can be compared. */
  asWritten(entries: readonly { namespace?: string; key: string; value: Json | undefined }[]): JsonObject[] {
    return entries
      .map(({ namespace = this.#workflow, key, value }) => ({ namespace, key, value }))
      .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1))
      .map((entry) => this.#written(entry));
  }

  #written({ namespace, key, value }: StateChange): JsonObject {
    return definedFields({ namespace: namespace === this.#workflow ? undefined : namespace, key, value });
  }

  #keep({ namespace, key, value, ttl = Infinity }: StateChange): void {
    this.#entries.set(nameOf({ namespace, key }), { namespace, key, value, expiresAt: this.#clock.now() + ttl });
  }

  #valueOf({ value, expiresAt }: Kept): Json | undefined {
    return expiresAt > this.#clock.now() ? value : undefined;
  }
}

function nameOf({ namespace, key }: StatePlace): string {
  return JSON.stringify([namespace, key]);
}
