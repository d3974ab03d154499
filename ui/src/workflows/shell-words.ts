const PIECE = /\\\r?\n|\s+|\\(.)|'([^']*)'|\$'((?:[^'\\]|\\.)*)'|\$?"((?:[^"\\]|\\.)*)"|([|;&<>])|([^'"\\])/sy;
const VARIABLE_NAME = String.raw`\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))`;
/** A command, or a variable with a default or a number for its name. */
const WORKED_OUT = /^(?:\$[({\d]|`)/;
const IN_DOUBLE_QUOTES = new RegExp(String.raw`\\(["\\$\x60])|\\\r?\n|${VARIABLE_NAME}|\$[({\d]|\x60`, 'g');
const C_ESCAPE = /((?:\\(?:x[\da-fA-F]{1,2}|[0-7]{1,3}))+)|\\(?:u([\da-fA-F]{1,4})|U([\da-fA-F]{1,8})|c(.)|(.))/gs;
const C_CHARACTERS = new Map(
  Object.entries({ a: '\x07', b: '\b', e: '\x1b', E: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }),
);

/** Marks where the shell would have put a variable: `\0NAME\0`. No command can hold this character. */
export const VARIABLE = '\0';

/**
 * The words of the first command in `line`, quoted as for bash. Nothing is expanded or run.
 * The libraries for this either know no `$'…'`, or read its bytes as characters and cannot tell `'$A'` from `"$A"`.
 */
export function shellWords(line: string): string[] {
  if (/^\S+ \^"|\s\^\r?\n/.test(line)) throw new Error('This is quoted for Windows\' cmd. Use "Copy as cURL (bash)".');
  const words: string[] = [];
  let word: string | undefined;
  for (let at = 0; at < line.length && !(word === undefined && line[at] === '#'); ) {
    const ahead = line.slice(at, at + 200);
    const variable = new RegExp(`^${VARIABLE_NAME}`).exec(ahead);
    if (!variable && WORKED_OUT.test(ahead)) refuseWorkedOut();
    PIECE.lastIndex = at;
    const piece = variable ?? PIECE.exec(line);
    if (!piece) throw new Error('The command has a quote that is never closed.');
    at += piece[0].length;
    if (!variable && piece[5]) {
      if (word === undefined || piece[5] === ';') break;
      throw new Error(`A shell would cut the command at its ${piece[5]}. Put quotes around the value that holds it.`);
    }
    const text = variable ? VARIABLE + (variable[1] ?? variable[2]) + VARIABLE : textOf(piece);
    if (text !== undefined) word = (word ?? '') + text;
    else if (word !== undefined && !piece[0].startsWith('\\')) {
      words.push(word);
      word = undefined;
    }
  }
  return word === undefined ? words : [...words, word];
}

function refuseWorkedOut(): never {
  throw new Error(
    'The command runs another one inside it, or works a value out. Put a value or a $VARIABLE in its place.',
  );
}

function textOf([, escaped, single, ansi, double, , plain]: RegExpExecArray): string | undefined {
  if (ansi !== undefined) return unescapeC(ansi);
  const unquoted = double?.replace(IN_DOUBLE_QUOTES, (whole, kept, braced, bare) => {
    if (braced ?? bare) return VARIABLE + (braced ?? bare) + VARIABLE;
    return WORKED_OUT.test(whole) ? refuseWorkedOut() : (kept ?? '');
  });
  return escaped ?? single ?? unquoted ?? plain;
}

function unescapeC(quoted: string): string {
  const text = quoted.replace(C_ESCAPE, (whole, bytes, unit, point, control, character) => {
    if (bytes) return decodeBytes(bytes);
    if (control) return String.fromCharCode(control.charCodeAt(0) & 0x1f);
    if (unit ?? point) return String.fromCodePoint(Number.parseInt(unit ?? point, 16));
    return C_CHARACTERS.get(character) ?? ('\\\'"?'.includes(character) ? character : whole);
  });
  if (text.includes(VARIABLE))
    throw new Error('The command holds a zero byte, at which a shell would cut the value off.');
  return text;
}

/** `\xc3\xa9` is two bytes, and one letter. */
function decodeBytes(escapes: string): string {
  const numbers = escapes.split('\\').slice(1);
  const bytes = numbers.map((digits) =>
    digits[0] === 'x' ? Number.parseInt(digits.slice(1), 16) : Number.parseInt(digits, 8),
  );
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(Uint8Array.from(bytes));
  } catch {
    throw new Error(
      `${escapes.slice(0, 40)} is not UTF-8, which is all that a step can send. Write the letter itself.`,
    );
  }
}
