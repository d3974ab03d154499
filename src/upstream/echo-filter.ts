import { isUtf8 } from 'node:buffer';
import { formatOf } from '../data/media-type.ts';
import type { UpstreamResponse } from '../engine/ports/upstream.ts';
import { EchoedSecret, type ReplyKind, type SentSecret } from './echoed-secret.ts';

/**
 * Takes a connection's credentials out of its replies. Upstreams repeat them in errors ("Cannot GET /x?key=…"), in
 * redirects and in links to the next page. From there they would reach callers, stored runs and other origins.
 */
export class EchoFilter {
  readonly #secrets: readonly EchoedSecret[];

  constructor(secrets: readonly SentSecret[]) {
    // Longest first: if one secret is part of another, masking it first would leave the rest of the other showing.
    this.#secrets = secrets.toSorted((a, b) => b.value.length - a.value.length).map((each) => new EchoedSecret(each));
  }

  /** Changes `response` in place. One that holds no secret keeps its very bytes. */
  readonly clean = (response: UpstreamResponse): UpstreamResponse => {
    const kind = response.status < 300 ? 'data' : 'error';
    const { headers, body } = response;
    for (const name in headers) {
      const value = headers[name];
      if (typeof value === 'string') headers[name] = this.#cleanText(value, kind);
      else if (value) headers[name] = value.map((each) => this.#cleanText(each, kind));
    }
    if (this.#secrets.some(({ clue }) => body.includes(clue, 0, 'latin1'))) this.#cleanBody(response, kind);
    return response;
  };

  /** For a link to another origin. It may come from where `clean` cannot see, such as a file inside an archive. */
  cleanLink(path: string): string {
    return this.#cleanText(path, 'data');
  }

  #cleanBody(response: UpstreamResponse, kind: ReplyKind): void {
    const { headers, body } = response;
    // A file such as an archive or an image would be ruined by any change.
    if (kind === 'data' && isBinary(response)) return;
    // Latin-1 maps each byte to one character and back, so all other bytes stay as they are, whatever the charset.
    const text = body.toString('latin1');
    const cleaned = this.#cleanText(text, kind);
    if (cleaned === text) return;
    response.body = Buffer.from(cleaned, 'latin1');
    if (headers['content-length'] !== undefined) headers['content-length'] = String(response.body.length);
  }

  #cleanText(text: string, kind: ReplyKind): string {
    let cleaned = text;
    for (const secret of this.#secrets) cleaned = secret.removeFrom(cleaned, kind);
    return cleaned;
  }
}

function isBinary({ headers, body }: UpstreamResponse): boolean {
  return body.includes(0) || (!isUtf8(body) && formatOf([headers['content-type']].flat()[0]) === undefined);
}
