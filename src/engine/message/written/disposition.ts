import { filenameParameters } from '../../../data/files/disposition.ts';
import type { Scope, Value } from '../../../values/value.ts';
import { HOLE } from './layout.ts';

const FILENAME = /\bfilename\s*=\s*(?:"([^"]*)"|([^;]*))/i;
const SAFE_IN_QUOTES = /^[ !#-[\]-~\xa0-\xff]*$/;
const SAFE_BARE = /^[\w.+-]*$/;

/**
 * For a Content-Disposition with values in its file name, such as `attachment; filename="${upload.name}"`. Whatever
 * they hold stays part of the name. Undefined for any other header.
 */
export function compileDisposition(key: string, { parts = [] }: Value): ((scope: Scope) => string) | undefined {
  if (key.toLowerCase() !== 'content-disposition') return undefined;
  const skeleton = parts.map((part) => (typeof part === 'string' ? part : HOLE)).join('');
  const match = FILENAME.exec(skeleton);
  if (!match?.[0].includes(HOLE)) return undefined;
  const [parameter, quoted, bare = ''] = match;
  const sections = [skeleton.slice(0, match.index), quoted ?? bare, skeleton.slice(match.index + parameter.length)];
  const values = parts.filter((part) => typeof part !== 'string');
  return (scope) => {
    const texts = values.map((value) => value.text(scope, 'text') ?? '');
    const [before, name = '', after] = sections.map((section) => section.replaceAll(HOLE, () => texts.shift() ?? ''));
    if (quoted === undefined ? SAFE_BARE.test(name) : SAFE_IN_QUOTES.test(name))
      return `${before}filename=${quoted === undefined ? name : `"${name}"`}${after}`;
    return `${before}${filenameParameters(name, !/filename\*/i.test(skeleton))}${after}`;
  };
}
