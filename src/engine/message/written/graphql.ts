import { JSON_STRING } from './json.ts';
import { betweenQuotes, everyHole, HOLE, type Place, placesByToken, refusing } from './layout.ts';

const TOKENS = /"""(?:\\"""|.)*?(?:"""|$)|"(?:[^"\\]|\\.)*"?|#[^\r\n]*|\0/gs;
const SCALAR = String.raw`(?:[\w.+-]+|"(?:[^"\\\r\n]|\\.)*")`;
/** A name, a number, a string or a list of those: nothing that can end an argument or add a field. */
const ONE_VALUE = refusing(
  new RegExp(String.raw`^(?!(?:${SCALAR}|\[(?:${SCALAR}(?:, ?${SCALAR})*)?\]|)$)`),
  'stands outside quotes, but is not one GraphQL name or value. Put quotes around it',
);
const BLOCK_STRING = refusing(/"""|^"|["\\]$/, 'has quotes that could end its GraphQL block string');
const COMMENT = refusing(/[\r\n]/, 'has a line break, which would end its comment');

export function graphqlPlaces(skeleton: string): Place[] {
  return placesByToken(skeleton, TOKENS, ([token]) => {
    if (token === HOLE) return [ONE_VALUE];
    if (token.startsWith('#')) return everyHole(token, COMMENT);
    return token.startsWith('"""') ? everyHole(token, BLOCK_STRING) : betweenQuotes(token, JSON_STRING);
  });
}
