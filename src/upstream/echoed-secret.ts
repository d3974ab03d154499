import { anySpellingOf, spellingReplacer, textSpellingsOf } from './spellings.ts';

/** A secret that a connection sends, and that the upstream could therefore repeat. */
export interface SentSecret {
  value: string;
  /** The query parameter that carries it. */
  parameter?: string;
  /** The word before it in its header, such as `Bearer`. */
  scheme?: string;
  /** It may be no secret at all but, say, an account's name, which belongs in ordinary data. */
  isGuess?: boolean;
}

/** `data` is a successful reply, in which a false match would corrupt a result. `error` is any other. */
export type ReplyKind = 'data' | 'error';

/** A shorter secret could be an ordinary word or number, so it is recognised only after its parameter or scheme. */
const SHORTEST_ALONE: Readonly<Record<ReplyKind, number>> = { data: 16, error: 8 };
const MASKED = '[masked]';

/** Not the `&` that begins another entity, such as `&quot;`. */
const AND = String.raw`(?:${textSpellingsOf('&')})(?!#?\w{1,6};)`;
const EQUALS = `(?:${textSpellingsOf('=')})`;
const ANY_PARAMETER = String.raw`[\w.%[\]-]{1,64}`;
const END_OF_URL = String.raw`(?=$|[\s&#"'<>,;)\]]|\\[^/]|[.:](?!\w))`;

/** Stands for the secret between finding and removing it. Half a surrogate pair cannot occur in a reply's text. */
const FOUND = '\uD800';
const FOUND_AS_PARAMETER = parameterPattern(ANY_PARAMETER, FOUND);

type Remover = (text: string) => string;

/** Finds one secret in text, and takes it out. */
export class EchoedSecret {
  /** Its longest run of letters and digits. Every spelling has it, so text without it needs no closer look. */
  readonly clue: string;
  readonly #secret: SentSecret;
  readonly #removers: Partial<Record<ReplyKind, Remover>> = {};

  constructor(secret: SentSecret) {
    const runs = secret.value.split(/[^a-z\d]/i);
    this.clue = runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
    this.#secret = secret;
  }

  /**
   * A query parameter that holds the secret is removed, so that its link can still be followed: the connection adds
   * its credential again if the link leads to its own origin. Anywhere else the secret is masked.
   */
  removeFrom(text: string, kind: ReplyKind): string {
    if (!text.includes(this.clue)) return text;
    this.#removers[kind] ??= removerFor(this.#secret, kind);
    return this.#removers[kind](text);
  }
}

function removerFor({ value, parameter, scheme, isGuess }: SentSecret, kind: ReplyKind): Remover {
  if (value.length >= SHORTEST_ALONE[kind] && !(isGuess && kind === 'data')) {
    const find = spellingReplacer(value, FOUND);
    return (text) => withoutParameter(find(text), FOUND_AS_PARAMETER).replaceAll(FOUND, MASKED);
  }
  if (isGuess) return (text) => text;
  const secret = anySpellingOf(value);
  const after = (label: string): RegExp => new RegExp(String.raw`(?<=${label})${secret}(?![\w-]|\.\w)`, 'g');
  if (parameter !== undefined) {
    const asParameter = parameterPattern(anySpellingOf(parameter), secret);
    const afterName = after(String.raw`(?:\b|%3[fF]|%26)${anySpellingOf(`${parameter}=`)}`);
    return (text) => withoutParameter(text, asParameter).replace(afterName, MASKED);
  }
  if (scheme === undefined) return (text) => text;
  const afterScheme = after(anySpellingOf(`${scheme} `));
  return (text) => text.replace(afterScheme, MASKED);
}

/** Matches a whole query parameter, and captures the separators before and after it. */
function parameterPattern(name: string, value: string): RegExp {
  return new RegExp(String.raw`(\?|${AND})${name}${EQUALS}${value}(?:(${AND})|${END_OF_URL})`, 'g');
}

function withoutParameter(text: string, pattern: RegExp): string {
  return text.replace(pattern, (_, before: string, after: string | undefined) => (after ? before : ''));
}
