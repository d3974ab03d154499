const PREFIX = 'api-bridge.v2.';

let owner = '';
const stores: Pick<TabStore<unknown>, 'names' | 'forget'>[] = [];

/** From now on the stores hold this person's work. Anyone else's waits for them to sign in again. */
export function workAs(name: string): void {
  owner = name;
}

/** Leaves nothing of this person's work in the tab. */
export function forgetAllWork(): void {
  for (const store of stores) for (const name of store.names()) store.forget(name);
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(ownPrefix())) sessionStorage.removeItem(key);
}

function ownPrefix(): string {
  return `${PREFIX}${encodeURIComponent(owner)} `;
}

/**
 * One value for each workflow, which outlasts reloads and sign-ins that end. It is kept per tab, so that two tabs cannot
 * overwrite each other's, and each value is stored apart, so that one that does not fit costs no other.
 */
export class TabStore<T> {
  readonly #kind: string;
  readonly #toStored: (value: T) => T;
  readonly #values = new Map<string, T>();

  /** `toStored` gives the part that outlasts a reload, which must be plain JSON. */
  constructor(kind: string, toStored: (value: T) => T) {
    this.#kind = kind;
    this.#toStored = toStored;
    stores.push(this);
  }

  names(): string[] {
    const prefix = this.#key('');
    const keys = new Set([...this.#values.keys(), ...Object.keys(sessionStorage)]);
    return [...keys].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  get(name: string): T | undefined {
    const key = this.#key(name);
    return this.#values.get(key) ?? JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? undefined;
  }

  keep(name: string, value: T): void {
    const key = this.#key(name);
    const stored = JSON.stringify(this.#toStored(value));
    this.#values.set(key, value);
    try {
      sessionStorage.setItem(key, stored);
    } catch {
      // Storage is full. The value stays in memory, and an older one must not come back in its place.
      sessionStorage.removeItem(key);
    }
  }

  forget(name: string): void {
    this.#values.delete(this.#key(name));
    sessionStorage.removeItem(this.#key(name));
  }

  #key(name: string): string {
    return `${ownPrefix()}${this.#kind} ${name}`;
  }
}
