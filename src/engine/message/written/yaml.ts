import { JSON_STRING } from './json.ts';
import { betweenQuotes, everyHole, HOLE, nestedIn, type Place, placesByToken, refusing } from './layout.ts';

const STARTS_VALUE = String.raw`(?<=(?:^|[:-] |[[{,])\s*)`;
const TOKENS = new RegExp(
  [
    // The lines of a block of text are those that are indented as far as its first.
    String.raw`${STARTS_VALUE}(?<block>[|>][+\d-]*\n+(?<indent> +).*(?:\n+\k<indent>.*)*)`,
    String.raw`${STARTS_VALUE}(?:"(?:[^"\\]|\\[^])*"?|'(?:[^']|'')*'?)`,
    String.raw`(?<comment>(?<!\S)#.*)`,
    String.raw`(?<whole>(?<=[:-] +)\0$)`,
    String.raw`\0`,
  ].join('|'),
  'gm',
);
const NOT_PLAIN = /[\p{Cc}\u2028\u2029,[\]{}]|:(?:\s|$)|(?:^|\s)#|^[\s"'&*!|>%@`?]|^-(?:\s|--|$)|\s$/u;

const IN_LINE = refusing(/[\r\n\x85\u2028\u2029]/, 'has a line break, which needs double quotes around it in YAML');
const SINGLE_QUOTED: Place = { escape: (text) => text.replaceAll("'", "''") };
const PLAIN = refusing(NOT_PLAIN, 'has punctuation that needs double quotes around it in YAML');
const WHOLE_VALUE: Place = { escape: (text) => (NOT_PLAIN.test(text) ? JSON.stringify(text) : text) };

export function yamlPlaces(skeleton: string): Place[] {
  return placesByToken(skeleton, TOKENS, ({ 0: token, groups: { block, indent, comment, whole } = {} }) => {
    if (block)
      return everyHole(block, { escape: (text) => text.replace(/\r\n?|[\n\x85\u2028\u2029]/g, `$&${indent}`) });
    if (comment) return everyHole(comment, IN_LINE);
    if (token === HOLE) return [whole ? WHOLE_VALUE : PLAIN];
    return token.startsWith('"')
      ? betweenQuotes(token, JSON_STRING)
      : nestedIn(SINGLE_QUOTED, everyHole(token, IN_LINE));
  });
}
