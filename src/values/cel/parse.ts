import { createRequire } from 'node:module';
import type * as Cel from '@marcbachmann/cel-js';
import { quote, ValueMistake } from '../errors.ts';
import { replaceQuotedText, withoutQuotedText } from '../template.ts';

/** Also bounds how deep compiling and evaluating recurse, as a chain such as `a + b + …` nests without brackets. */
const MAX_NODES = 2000;

/** What people write out of habit from other languages, with what to write instead. */
const HINTS: readonly [RegExp, string][] = [
  [
    /\?\?|\?\s*(?:$|[),])/,
    '? and ?? work only after a lone path. In an expression, write a.?b.orValue(0) or has(a.b).',
  ],
  [/\?\./, 'An optional field is written a.?b.'],
  [/[=!]==/, 'Compare with == or !=.'],
  [/=>/, 'Name the item first, as in list.map(x, x.id).'],
  [/(?<![=!<>])=(?!=)/, 'Compare with ==.'],
  [/\s(?:and|or)\s|(?:^|\s)not\s/, 'Write &&, || and !.'],
  [/\$/, 'Inside ${…}, names need no $.'],
  [/\.[@#\d]|\w:\w|\.in\b|[^\0-\x7f]/, 'In an expression, write such a key in brackets: a["@id"].'],
];

let environment: Cel.Environment | undefined;

/**
 * Only the library's parser is used. Its evaluator rounds long numbers, hides names such as `list`,
 * and has no time limit.
 */
export function parseExpression(code: string): Cel.ASTNode {
  if (code === '') throw new ValueMistake('${} is empty. For the literal text, write $${}.');
  const bare = withoutQuotedText(code);
  // `a // 2` would quietly be `a`.
  if (bare.includes('//')) throw new ValueMistake(`${quote(code)} holds //, but an expression takes no comments.`);
  const cel = createRequire(import.meta.url)('@marcbachmann/cel-js') as typeof Cel;
  environment ??= new cel.Environment({ enableOptionalTypes: true, limits: { maxAstNodes: MAX_NODES, maxDepth: 100 } });
  try {
    // Parsed as written first, so that a mistake is shown in the author's own text.
    const { ast } = environment.parse(code);
    const escaped = withEscapedBytes(code);
    return escaped === code ? ast : environment.parse(escaped).ast;
  } catch (error) {
    if (error instanceof RangeError) throw new ValueMistake(`${quote(code)} nests too deep.`);
    throw error instanceof cel.ParseError ? explain(error, code, bare) : error;
  }
}

/** In `b'€'` the library would keep one byte of each character, so each is spelt out as its UTF-8: `b'\xE2\x82\xAC'`. */
function withEscapedBytes(code: string): string {
  const spellOut = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
  return replaceQuotedText(code, (quoted, start) =>
    code[start - 1]?.toLowerCase() === 'b' ? quoted.replace(/[\x80-\uffff]+/g, spellOut) : quoted,
  );
}

function explain(error: Cel.ParseError, code: string, bare: string): ValueMistake {
  const start = error.range?.start ?? 0;
  if (error.code === 'reserved_identifier') {
    const name = code.slice(start, error.range?.end);
    const fix = 'Give it another name (for a step, with output.saveas).';
    return new ValueMistake(`"${name}" is a reserved word, so an expression cannot see it. ${fix}`, 'name_in_scope');
  }
  const isToken =
    error.code === 'unexpected_token' || error.code === 'expected_token' || error.code === 'unexpected_character';
  const unexpected = start >= code.length ? 'It ends too soon' : `Unexpected ${quote(code.slice(start, start + 20))}`;
  const hint = error.code.includes('escape')
    ? "For a backslash, write \\\\ or use a raw string: r'\\d+'."
    : HINTS.find(([pattern]) => pattern.test(bare))?.[1];
  return new ValueMistake(
    `${quote(code)} cannot be parsed. ${isToken ? unexpected : error.summary}. ${hint ?? ''}`.trim(),
  );
}
