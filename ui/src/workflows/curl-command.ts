import { shellWords, VARIABLE } from './shell-words.ts';

/** What a curl command would send. */
export interface CurlRequest {
  method: string;
  /** With no login in it, which is in the headers. */
  url: string;
  /** Each name once. A value has one character for each byte. */
  headers: [name: string, value: string][];
  body: string | undefined;
  /** Of a multipart body. */
  parts: FormPart[];
  timeoutSeconds: string | undefined;
}

/** A file has no `text`. */
export interface FormPart {
  name: string;
  text?: string;
}

const LONG_NAMES: Record<string, string> = {
  A: 'user-agent',
  b: 'cookie',
  d: 'data',
  e: 'referer',
  F: 'form',
  G: 'get',
  g: 'globoff',
  H: 'header',
  I: 'head',
  m: 'max-time',
  o: 'output',
  u: 'user',
  w: 'write-out',
  X: 'request',
};
/** Options that change what curl prints, or ask for what the bridge does anyway. */
const HARMLESS_FLAG =
  /^([sSLivfN#O]|silent|show-error|location|include|verbose|fail|fail-with-body|globoff|no-buffer|progress-bar|compressed|remote-name|basic|http1\.1|http2)$/;
const TAKES_VALUE =
  /^(url|user|user-agent|referer|cookie|oauth2-bearer|request|header|json|form(-string)?|max-time|output|write-out|connect-timeout|data(-(raw|binary|ascii|urlencode))?)$/;

/** Throws an Error that names what cannot be carried over: nothing that changes the request is dropped. */
export function parseCurl(command: string): CurlRequest {
  const options = readOptions(shellWords(command.trim().replace(/^\$ /, '')));
  const last = (name: string): string | undefined => options.findLast(([option]) => option === name)?.[1];
  const urls = options.filter(([name]) => name === 'url');
  if (urls.length !== 1) throw new Error(`The command must have one URL, and has ${urls.length}.`);

  const [, scheme, login, address = ''] = /^([a-z]+:\/\/)?(?:([^/?#]*)@)?([^#]*)/is.exec(last('url') ?? '') ?? [];
  const globbed = last('globoff') === undefined ? withoutGlobEscapes(address) : address;
  const url = (scheme ?? (address.startsWith(VARIABLE) ? '' : 'http://')) + withoutDotSegments(globbed);
  const data = options.filter(([name]) => name.startsWith('data') || name === 'json');
  const joined = data.map((option, at) => (at === 0 || option[0] === 'json' ? '' : '&') + dataOf(option)).join('');
  const isQuery = last('get') !== undefined;
  const body = data.length > 0 && !isQuery ? joined : undefined;
  const parts = options.filter(([name]) => name.startsWith('form')).map(partOf);
  if (parts.length > 0 && data.length > 0)
    throw new Error('A command can send a form with -F or data with -d, not both.');

  const user = last('user') ?? (login && decodeURIComponent(login));
  const cookies = options.flatMap(([name, value]) => (name === 'cookie' ? cookieOf(value) : []));
  const jsonType = last('json') === undefined ? undefined : 'application/json';
  const implied = {
    Authorization: user === undefined ? last('oauth2-bearer')?.replace(/^/, 'Bearer ') : basicLogin(user),
    Cookie: cookies.join(';') || undefined,
    'User-Agent': last('user-agent') || undefined,
    Referer: last('referer')?.replace(/;auto$/, '') || undefined,
    'Content-Type': jsonType ?? (body === undefined ? undefined : 'application/x-www-form-urlencoded'),
    Accept: jsonType,
  };
  const usualMethod = last('head') !== undefined ? 'HEAD' : body === undefined && parts.length === 0 ? 'GET' : 'POST';
  return {
    method: last('request')?.toUpperCase() ?? usualMethod,
    url: isQuery && joined ? url + (url.includes('?') ? '&' : '?') + joined : url,
    headers: headersOf(options, implied),
    body,
    parts,
    timeoutSeconds: last('max-time'),
  };
}

/** Without `-g`, brackets and braces make several URLs of one, and a backslash takes that meaning away. */
function withoutGlobEscapes(address: string): string {
  const glob = /(?<!\\)(?:\{[^}]*\}|\[\w+-\w+(?::\d+)?\])/.exec(address)?.[0];
  if (glob)
    throw new Error(`To curl, ${glob} stands for several URLs. Put a value or a $VARIABLE in its place, or add -g.`);
  return address.replace(/\\([[\]{}])/g, '$1');
}

function withoutDotSegments(address: string): string {
  return address.replace(/^[^?]*/, (whole) => {
    const [host, ...segments] = whole.split('/');
    const kept: string[] = [];
    for (const segment of segments) {
      if (segment === '..') kept.pop();
      else if (segment !== '.') kept.push(segment);
    }
    return [host, ...kept, ...(/\/\.\.?$/.test(whole) ? [''] : [])].join('/');
  });
}

const asBytes = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join('');

function basicLogin(user: string): string {
  return `Basic ${user.includes(VARIABLE) ? user : btoa(asBytes(user.includes(':') ? user : `${user}:`))}`;
}

function cookieOf(value: string): string {
  if (value.includes('=') || value.includes(VARIABLE)) return value;
  throw new Error('The command reads its cookies from a file. Put them in place of the file name.');
}

function readOptions([program, ...words]: string[]): [name: string, value: string][] {
  if (program !== 'curl' && program !== 'curl.exe') throw new Error('The command must start with curl.');
  const options: [string, string][] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (!word.startsWith('-')) {
      options.push(['url', word]);
      continue;
    }
    const isLong = word.startsWith('--');
    const [written, attached] = isLong ? [word, ''] : [word.slice(0, 2), word.slice(2)];
    const name = isLong ? word.slice(2) : (LONG_NAMES[word.charAt(1)] ?? word.charAt(1));
    if (TAKES_VALUE.test(name)) {
      const value = attached || words.shift();
      if (value === undefined) throw new Error(`The option ${written} needs a value.`);
      options.push([name, value]);
    } else if (name === 'get' || name === 'head' || HARMLESS_FLAG.test(name)) {
      options.push([name, '']);
      if (attached) words.unshift(`-${attached}`);
    } else throw new Error(`The option ${written.split('=')[0]} has no counterpart in a step. Remove it to go on.`);
  }
  return options;
}

/** Those of `-H`, and then those that other options imply, unless `-H` names them. */
function headersOf(options: [string, string][], implied: Record<string, string | undefined>): [string, string][] {
  const byName = new Map<string, { name: string; values: string[] }>();
  for (const [, line] of options.filter(([option]) => option === 'header')) {
    const [, name, separator, text = ''] = /^([^\s:;]+)\s*([:;])\s*(.*?)\s*$/s.exec(line) ?? [];
    if (!name) throw new Error('A header must be written as "Name: value".');
    const header = byName.get(name.toLowerCase()) ?? { name, values: [] };
    // To curl, `Name:` removes a header and `Name;` sends it empty.
    if (separator === ';' || text !== '') header.values.push(text);
    byName.set(name.toLowerCase(), header);
  }
  for (const [name, value] of Object.entries(implied)) {
    if (value !== undefined && !byName.has(name.toLowerCase()))
      byName.set(name.toLowerCase(), { name, values: [value] });
  }
  return [...byName]
    .filter(([, { values }]) => values.length > 0)
    .map(([key, { name, values }]) => [name, asBytes(values.join(key === 'cookie' ? '; ' : ', '))]);
}

/** In the value of `-F`, quotes are curl's own, `<` reads a file as text, and `;` starts a setting of the part. */
function partOf([option, written]: [string, string]): FormPart {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(written) ?? [];
  if (!name) throw new Error('A part of a form must be written as "name=value".');
  if (option === 'form-string') return { name, text: value };
  if (/^@("[^"]*"|[^",;]+)(;type=[^,;]+)?$/.test(value)) return { name };
  const [, quoted, plain] = /^(?:"((?:[^"\\]|\\.)*)"|(?!\s*["@<(])([^;]*))$/s.exec(value) ?? [];
  const text = quoted?.replace(/\\(["\\])/g, '$1') ?? plain?.trim();
  if (text === undefined) throw new Error(`The part ${name} must be plain text or one @file.`);
  return { name, text };
}

function dataOf([option, value]: [string, string]): string {
  const isEncoded = option === 'data-urlencode';
  if (option !== 'data-raw' && (isEncoded ? /^[^=]*@/ : /^@/).test(value)) {
    throw new Error('The command reads its body from a file. Put the content in place of the file name.');
  }
  if (!isEncoded) return value;
  const start = value.indexOf('=') + 1;
  const encoded = encodeURIComponent(value.slice(start))
    .replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+')
    .replaceAll('%00', VARIABLE);
  return (start > 1 ? value.slice(0, start) : '') + encoded;
}
