import { isUtf8 } from 'node:buffer';
import type { TempFile } from '../base/temp-file.ts';
import { bufferOf, type StoredBytes } from '../data/files/bytes.ts';
import { mayBeText, OPENING_BYTES } from '../data/files/is-file.ts';
import { formatOf } from '../data/media-type.ts';
import type { ReplyMeter, UpstreamResponse } from '../engine/ports/upstream.ts';
import { EchoedSecret, type ReplyKind, type SentSecret } from './echoed-secret.ts';
import { sectionsOf } from './echoes-in-files.ts';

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

  /** As `clean`, for a response whose body may be in a temporary file. */
  cleanAll(response: UpstreamResponse, memory: ReplyMeter | undefined): UpstreamResponse | Promise<UpstreamResponse> {
    this.clean(response);
    return response.file ? this.#cleanFile(response, response.file, memory) : response;
  }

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

  /** The file is read once to look, and written anew only if it holds a secret. */
  async #cleanFile(response: UpstreamResponse, file: StoredBytes, memory?: ReplyMeter): Promise<UpstreamResponse> {
    const { headers } = response;
    const opening = bufferOf(file, OPENING_BYTES);
    if (opening.includes(0) || (!mayBeText(opening) && !hasFormat(response))) return response;
    const mayHoldSecret = (text: string): boolean => this.#secrets.some(({ clue }) => text.includes(clue));
    let holdsSecret = false;
    for await (const text of sectionsOf(file, mayHoldSecret)) {
      holdsSecret = this.#cleanText(text, 'data') !== text;
      if (holdsSecret) break;
    }
    if (!holdsSecret) return response;
    const cleaned = memory?.createFile() as TempFile;
    for await (const text of sectionsOf(file, mayHoldSecret))
      await cleaned.append(Buffer.from(this.#cleanText(text, 'data'), 'latin1'));
    response.file = await cleaned.finish();
    file.release();
    if (headers['content-length'] !== undefined) headers['content-length'] = String(cleaned.size);
    return response;
  }

  #cleanText(text: string, kind: ReplyKind): string {
    let cleaned = text;
    for (const secret of this.#secrets) cleaned = secret.removeFrom(cleaned, kind);
    return cleaned;
  }
}

function isBinary(response: UpstreamResponse): boolean {
  return response.body.includes(0) || (!isUtf8(response.body) && !hasFormat(response));
}

function hasFormat({ headers }: UpstreamResponse): boolean {
  return formatOf([headers['content-type']].flat()[0]) !== undefined;
}
