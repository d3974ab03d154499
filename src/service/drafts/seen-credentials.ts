import { unescape as percentDecode } from 'node:querystring';
import { bodyText, type Message } from '../../testing/messages.ts';
import { isCredentialName } from '../../upstream/credentials.ts';

/** A request or a reply, as far as it can show a credential. */
export interface Seen extends Message {
  url?: string;
}

/** Shorter values, such as a cookie's `en` or the token `ETH`, are too common to be hidden everywhere. */
const SHORTEST_GUESS = 8;

/** How the name of a field in a body ends. This is narrower than for headers, since most of a body is data. */
const SURE_NAME = String.raw`passw(?:or)?d|client[-_]?secret|(?:access|refresh|auth|\bid)[-_]?token|api[-_]?key`;
const LIKELY_NAME = String.raw`secret|\btoken|\bjwt|(?:api|session)[-_]?token|session[-_]?id|(?:private|secret|access)[-_]?key`;
/** A number of fewer digits is a flag or a count, as in `"changePassword": 1`. */
const IN_JSON = String.raw`"\s*:\s*(?:(?<json>"[^"\\]*(?:\\.[^"\\]*)*")|(?<digits>\d{4,}))`;
const IN_FORM = String.raw`=(?<form>[^&\s"]+)`;
const IN_XML = String.raw`(?:\s[^<>]{0,300})?>(?:<!\[CDATA\[)?(?<xml>[^<>]+?)(?:\]\]>)?</`;
const FIELD = new RegExp(`(?:(?<sure>${SURE_NAME})|${LIKELY_NAME})(?:${IN_JSON}|${IN_FORM}|${IN_XML})`, 'gi');
const XML_ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" };

/** The values that a message's headers, query and body hold under the name of a credential. */
export function credentialsIn({ url = '', headers, body }: Seen): string[] {
  const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const named = [...Object.entries(headers), ...query].filter(([name]) => isCredentialName(name));
  const values = named.flatMap(([name, value = []]) => [value].flat().flatMap((each) => partsOf(name, each)));
  const fields = [...bodyText(body).matchAll(FIELD)].flatMap(({ groups = {} }) =>
    spellingsOf(groups).filter((value) => groups.sure || value.length >= SHORTEST_GUESS),
  );
  return [...values, ...fields];
}

/** A field's value as it was written, and as a step reads it. */
function spellingsOf({ json, digits, form, xml = '' }: Record<string, string | undefined>): string[] {
  if (digits) return [digits];
  if (form) return [form, percentDecode(form.replaceAll('+', ' '))];
  if (!json) return [xml.trim(), xml.trim().replace(/&\w+;/g, (entity) => XML_ENTITIES[entity] ?? entity)];
  try {
    return [json.slice(1, -1), JSON.parse(json)];
  } catch {
    return [json.slice(1, -1)];
  }
}

/** The value, and the secrets inside it: a token after its scheme, a Basic password, the values of cookies. */
function partsOf(name: string, value: string): string[] {
  const [, scheme, token = ''] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  const password =
    scheme?.toLowerCase() === 'basic'
      ? Buffer.from(token, 'base64')
          .toString()
          .replace(/^[^:]*:/, '')
      : '';
  const cookies = /cookie/i.test(name) ? value.split(';', name === 'set-cookie' ? 1 : undefined) : [];
  const inCookies = cookies.map((cookie) => cookie.slice(cookie.indexOf('=') + 1));
  return [value, token, password, ...inCookies].filter(
    (part) => part.length >= SHORTEST_GUESS || (part === value && !/cookie|session/i.test(name)),
  );
}
