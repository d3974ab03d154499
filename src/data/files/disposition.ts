import { isUtf8 } from 'node:buffer';
import { unescapeBytes } from '../percent-escapes.ts';

/** In quotes a backslash escapes, as HTTP says. Where that leaves no whole value, it is only text, as browsers send it. */
const PARAMETER = /;\s*([^\s;=]+)\s*=\s*(?:"((?:\\.|[^"\\])*|[^"]*)"(?=\s*(?:;|$))|([^;]*))/g;
const EXTENDED = /^(utf-8|iso-8859-1)'[^']*'(.*)$/i;

export interface Disposition {
  /** The name of a form's field. */
  name: string | undefined;
  /** Without any folders. */
  filename: string | undefined;
}

/** Reads a Content-Disposition, given with one character for each byte, as headers are. */
export function parseDisposition(header: string): Disposition {
  const parameters = new Map<string, string>();
  for (const [, key = '', quoted, bare = ''] of header.matchAll(PARAMETER))
    parameters.set(key.toLowerCase(), quoted?.replace(/\\(["\\])/g, '$1') ?? bare.trim());
  const plain = (key: string): string | undefined => {
    const value = parameters.get(key);
    // These three are how browsers write a quote and a line break.
    return value && asText(value.replace(/%(?:22|0D|0A)/gi, unescapeBytes));
  };
  const extended = EXTENDED.exec(parameters.get('filename*') ?? '')?.[2];
  const filename = extended === undefined ? plain('filename') : asText(unescapeBytes(extended));
  return { name: plain('name'), filename: filename && withoutFolders(filename) };
}

/** The last segment of a URL's path, if it looks like a file's name. Any other segment could be a token. */
export function nameInPath(path: string): string | undefined {
  const segment = path.replace(/\?.*/s, '').split('/').at(-1) ?? '';
  return /\.[a-z\d]{1,8}$/i.test(segment) ? withoutFolders(asText(unescapeBytes(segment))) : undefined;
}

/** The Content-Disposition under which a client saves a reply by this name, whatever the name holds (RFC 6266). */
export function attachmentNamed(name: string): string {
  return `attachment; ${filenameParameters(name)}`;
}

/** The name in plain ASCII, and if that loses anything and `mayExtend`, again in full. */
export function filenameParameters(name: string, mayExtend = true): string {
  const plain = name.replace(/[^\x20-\x7e]|["\\/%]/gu, '_');
  if (plain === name || !mayExtend) return `filename="${plain}"`;
  const escaped = encodeURIComponent(name.toWellFormed()).replace(
    /['()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return `filename="${plain}"; filename*=UTF-8''${escaped}`;
}

export function withoutFolders(path: string): string {
  const name = path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);
  return name === '.' || name === '..' ? '' : name;
}

/** Senders write names in UTF-8, or else in Latin-1, as HTTP once said. */
function asText(latin1: string): string {
  const bytes = Buffer.from(latin1, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : latin1;
}
