import { unescape as percentDecode } from 'node:querystring';
import { TOKEN_SHAPE } from '../../data/token-shapes.ts';
import { bodyText, type Message } from '../../testing/messages.ts';
import { isCredentialName } from '../../upstream/credentials.ts';

/** A request or a reply, as far as it can show a credential. */
export interface Seen extends Message {
  url?: string;
}

/** Shorter values, such as a cookie's `en` or the token `ETH`, are too common to be hidden everywhere. */
const SHORTEST_GUESS = 8;

/** How the name of a field in a body ends. This is narrower than for headers, since most of a body is data. */
const SURE_NAME = String.raw`pass(?:w(?:or)?d|phrase|code)|pwd|(?:(?<![a-z])|user|db|admin|smtp|new|old)pass|client[-_]?secret|(?:access|refresh|auth|\bid)[-_]?token|api[-_]?key`;
const LIKELY_NAME = String.raw`secret|\btoken|\bjwt|(?:api|session)[-_]?token|session[-_]?id|(?:private|secret|access)[-_]?key`;
/** A number of fewer digits is a flag or a count, as in `"changePassword": 1`. */
const IN_JSON = String.raw`"\s*:\s*(?:(?<json>"[^"\\]*(?:\\.[^"\\]*)*")|(?<digits>\d{4,}))`;
const IN_FORM = String.raw`=(?<form>[^&\s"]+)`;
const IN_XML = String.raw`(?:\s[^<>]{0,300})?>(?:<!\[CDATA\[)?(?<xml>[^<>]+?)(?:\]\]>)?</`;
const IN_MULTIPART = String.raw`"\r\n\r\n(?<part>[^\r\n]+)`;
const FIELD = new RegExp(
  `(?:(?<sure>${SURE_NAME})|${LIKELY_NAME})(?:${IN_JSON}|${IN_FORM}|${IN_XML}|${IN_MULTIPART})`,
  'gi',
);
/** Its scheme gives a token away, whatever its field is called. The digit tells it from a word in a sentence. */
const BEARER_TOKEN = /(?<=\bBearer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{8,}=*/g;
const PASSWORD_NAME = /(?:^|[^a-z])(?:pass|pwd)$/i;
/** As in `"pass": "true"`, which is a verdict. Hiding these words would break any JSON that has them. */
const JSON_WORD = /^(?:true|false|null)$/;
const XML_ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" };

/** The values in a message's headers, query and body that have the name or the form of a credential. */
export function credentialsIn({ url = '', headers, body }: Seen): string[] {
  const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const named = [...Object.entries(headers), ...query].filter(
    ([name]) => isCredentialName(name) || PASSWORD_NAME.test(name),
  );
  const text = bodyText(body);
  const values = named.flatMap(([name, value = []]) => [value].flat().flatMap((each) => partsOf(name, each)));
  const fields = [...text.matchAll(FIELD)].flatMap(({ groups = {} }) =>
    spellingsOf(groups).filter((value) => groups.sure || value.length >= SHORTEST_GUESS),
  );
  const shaped = [url, ...Object.values(headers).flat(), text].flatMap((part) => part?.match(TOKEN_SHAPE) ?? []);
  return [...values, ...fields, ...shaped, ...(text.match(BEARER_TOKEN) ?? [])].filter(
    (value) => !JSON_WORD.test(value),
  );
}

/** A field's value as it was written, and as a step reads it. */
function spellingsOf({ json, digits, form, part, xml = '' }: Record<string, string | undefined>): string[] {
  if (digits) return [digits];
  if (part) return [part];
  if (form) return [form, percentDecode(form.replaceAll('+', ' '))];
  if (!json) return [xml.trim(), xml.trim().replace(/&\w+;/g, (entity) => XML_ENTITIES[entity] ?? entity)];
  try {
    return [json.slice(1, -1), JSON.parse(json)];
  } catch {
    return [json.slice(1, -1)];
  }
}

/** The secrets in a value: a token after its scheme, a Basic password, the values of cookies, or else all of it. */
function partsOf(name: string, value: string): string[] {
  const isLong = (part: string): boolean => part.length >= SHORTEST_GUESS;
  if (/cookie/i.test(name)) {
    const cookies = value.split(';', name === 'set-cookie' ? 1 : undefined).map((cookie) => cookie.trim());
    // A short value is hidden only where its name stands before it.
    return cookies.flatMap((cookie) => [cookie.slice(cookie.indexOf('=') + 1), cookie].find(isLong) ?? []);
  }
  const [, scheme, token = ''] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  if (!scheme || !isLong(token)) return isLong(value) || !/session/i.test(name) ? [value] : [];
  const login = scheme.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
  return [token, login.replace(/^[^:]*:/, '')].filter(isLong);
}
