import { TOKEN_SHAPE } from '../../../src/data/token-shapes.ts';

/** A value of the command that may be a credential. */
export interface Candidate {
  /** The secret that the step reads in its place. */
  name: string;
  /** Tells it from the command's other candidates, whatever the workflow is called. */
  id: string;
  /** What the command calls it. */
  field: string;
  /** What the secret must hold. Undefined where the command has a shell variable. */
  value: string | undefined;
  /** False if it stays in the definition. */
  isSecret: boolean;
}

const SURE_NAME =
  /(^|_)(auth|authorization|authentication|bearer|cookie|credentials?|jwt|pass|pwd|sessionid|sig|signature|[cx]srf|assertion)(_|$)|(token|secret|passw(or)?d|passphrase|(api|access|auth|private|secret|subscription)_?key|session_id)(_|$)/;
/** These name ordinary data as often as not, so the value decides. */
const DOUBTFUL_NAME = /(^|_)(key|session|appid)(_|$)/;
const NOT_A_CREDENTIAL = /(^|_)(idempotency|page|next|continuation|sort|project|issue|partition)_(key|token)$/;
const LOOKS_RANDOM = /^(?=.*\d)[\w+/=.~:-]{12,}$|^[\w+/=-]{24,}$/;
/** A shorter credential is too likely to stand elsewhere by chance. */
const SHORTEST_REPEAT = 6;

const wordsOf = (name: string): string =>
  (
    name
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  ).join('_');

export function mayBeCredential(field: string): boolean {
  const words = wordsOf(field);
  return (SURE_NAME.test(words) || DOUBTFUL_NAME.test(words)) && !NOT_A_CREDENTIAL.test(words);
}

/** Gives each credential of one command a name, and knows which of them the author wants to keep. */
export class Credentials {
  readonly #byValue = new Map<string, Candidate>();
  /** Parts of credentials, such as a cookie's value, with the credential that they are part of. */
  readonly #parts = new Map<string, Candidate>();
  readonly #prefix: string;
  readonly #choices: Readonly<Record<string, boolean>>;

  /** Secrets are shared by all workflows, so `owner` must tell this request from any other that is ever imported. */
  constructor(owner: string, choices: Readonly<Record<string, boolean>>) {
    this.#prefix = wordsOf(owner);
    this.#choices = choices;
  }

  get candidates(): Candidate[] {
    return [...this.#byValue.values()];
  }

  /** The reference for a field's value, or undefined if the value is to stay. A `variable` has no value here. */
  reference(field: string, value: string, kind: 'text' | 'variable' = 'text'): string | undefined {
    const key = `${kind} ${value}`;
    let candidate = this.#byValue.get(key);
    if (!candidate) {
      const id = this.#unusedId(field);
      const name = [this.#prefix, id].filter(Boolean).join('_');
      const isLikely = kind === 'variable' || SURE_NAME.test(wordsOf(field)) || LOOKS_RANDOM.test(value);
      candidate = {
        name,
        id,
        field,
        value: kind === 'text' ? value : undefined,
        isSecret: this.#choices[id] ?? isLikely,
      };
      this.#byValue.set(key, candidate);
      if (kind === 'text') for (const part of partsOf(field, value)) this.#parts.set(part, candidate);
    }
    return candidate.isSecret ? `\${secrets.${candidate.name}}` : undefined;
  }

  /** Finds credentials by their form, and those that are known already, also where they are percent-encoded. */
  get pattern(): RegExp {
    const known = [...this.#parts].flatMap(([part, { isSecret }]) =>
      isSecret ? [part, encodeURIComponent(part)] : [],
    );
    const escaped = known.sort((a, b) => b.length - a.length).map((text) => text.replace(/[^\w]/g, '\\$&'));
    return new RegExp(`(${[TOKEN_SHAPE.source, ...escaped].join('|')})`);
  }

  #unusedId(field: string): string {
    const stem = wordsOf(field);
    let id = stem;
    for (let number = 2; this.candidates.some((other) => other.id === id); number++) id = `${stem}_${number}`;
    return id;
  }
}

function partsOf(field: string, value: string): string[] {
  const cookies = /cookie/i.test(field) ? value.split(';').map((cookie) => cookie.slice(cookie.indexOf('=') + 1)) : [];
  const parts = [value, ...cookies.filter((cookie) => LOOKS_RANDOM.test(cookie)), passwordIn(field, value)];
  return parts.filter((part) => part.length >= SHORTEST_REPEAT && part.isWellFormed());
}

function passwordIn(field: string, value: string): string {
  try {
    return /authorization/i.test(field) ? (/^[ -~]*?:([ -~]*)$/.exec(atob(value))?.[1] ?? '') : '';
  } catch {
    // It is no Basic login.
    return '';
  }
}
