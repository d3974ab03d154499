import { createHash, hash } from 'node:crypto';
import { respond } from '../support/mock-upstream.ts';

export const MIB = 2 ** 20;
export const PDF = Buffer.from('%PDF-1.7\n%\xb5\xed\xae\xfb\n\x00', 'latin1');

export const typed = (type, body, headers) => respond(200, body, { 'content-type': type, ...headers });
export const sends = (body, more) => ({ input: { body, ...more } });
/** Comparing digests keeps a failure's report short. */
export const sha = (bytes) => hash('sha256', bytes);
/** Bytes that are not text, and the same each time. */
export const noise = (size, seed = '') => createHash('shake128', { outputLength: size }).update(seed).digest();

/** A form as a client sends it, under a boundary of its own. */
export async function upload(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) for (const item of [value].flat()) form.append(name, item);
  const message = new Response(form);
  return [Buffer.from(await message.arrayBuffer()), { headers: Object.fromEntries(message.headers) }];
}

export const formOf = ({ bytes, headers }) =>
  new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData();
