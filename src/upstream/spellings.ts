const NAMED_ENTITIES: Readonly<Record<string, string>> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

/** V8 cannot compile one pattern for a token of many kilobytes. A piece ends on a letter or digit, which has one spelling. */
const PIECE = /.{1,128}[^a-z\d]*[a-z\d]?/gisu;

/** Gives a function that replaces each spelling of `wanted`, which must not be empty, in a text. */
export function spellingReplacer(wanted: string, replacement: string): (text: string) => string {
  const [first = '', ...rest] = wanted.match(PIECE) ?? [];
  const start = new RegExp(anySpellingOf(first), 'g');
  const followers = rest.map((piece) => new RegExp(anySpellingOf(piece), 'y'));
  return (text) => {
    let replaced = '';
    let copiedUpTo = 0;
    for (const { index, 0: found } of text.matchAll(start)) {
      const end = index < copiedUpTo ? undefined : endOfMatches(followers, text, index + found.length);
      if (end === undefined) continue;
      replaced += text.slice(copiedUpTo, index) + replacement;
      copiedUpTo = end;
    }
    return replaced + text.slice(copiedUpTo);
  };
}

/** Where the sticky `patterns` end, if they match one after another from `start`. */
function endOfMatches(patterns: readonly RegExp[], text: string, start: number): number | undefined {
  let end = start;
  for (const pattern of patterns) {
    pattern.lastIndex = end;
    if (!pattern.test(text)) return undefined;
    end = pattern.lastIndex;
  }
  return end;
}

/**
 * A regular expression's source for `text` as a server may write it: plain, or escaped for a URL, JSON, XML, HTML or
 * CSV. Encoders differ in which marks they escape, so each mark may take any form. They all leave letters and digits
 * alone. The pattern is for bytes that were read as Latin-1.
 */
export function anySpellingOf(text: string): string {
  return text.replace(/[^a-z\d]/giu, (mark) => `(?:${[...urlEscapesOf(mark), textSpellingsOf(mark)].join('|')})`);
}

/** The spellings of one mark that leave its meaning in a URL as it is: `&amp;` separates parameters, and `%26` does not. */
export function textSpellingsOf(mark: string): string {
  const codePoint = mark.codePointAt(0) as number;
  const entity = NAMED_ENTITIES[mark];
  // JSON that is quoted inside JSON has its backslashes doubled.
  const inJson = mark.split('').map((unit) => String.raw`\\{1,2}u${hexPattern(unit.charCodeAt(0), 4)}`);
  const plain = [...Buffer.from(mark)].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');
  return [
    inJson.join(''),
    `&#0{0,3}${codePoint};`,
    `&#[xX]0{0,3}${hexPattern(codePoint, 1)};`,
    ...(entity ? [`&${entity};`] : []),
    ...(mark === '"' ? ['""'] : []),
    ...('/"\\'.includes(mark) ? [String.raw`\\{1,3}${plain}`] : []),
    plain,
  ].join('|');
}

/** A URL that is a parameter of another URL is escaped twice. */
function urlEscapesOf(mark: string): string[] {
  const escaped = [...Buffer.from(mark)].map((byte) => `%(?:25){0,2}${hexPattern(byte, 2)}`).join('');
  return mark === ' ' ? [escaped, String.raw`\+|%2[bB]`] : [escaped];
}

function hexPattern(value: number, digits: number): string {
  const hex = value.toString(16).padStart(digits, '0');
  return hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
}
