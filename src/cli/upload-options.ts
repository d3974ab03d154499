import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { typeInArchive } from '../data/archive.ts';
import { bufferOf } from '../data/files/bytes.ts';
import { attachmentNamed } from '../data/files/disposition.ts';
import { FileValue, isContentType } from '../data/files/file-value.ts';
import { writeMultipart } from '../data/files/multipart-write.ts';
import { getOwn, isJsonObject, type Json, type JsonObject, setOwn } from '../data/json.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import { StartError } from '../failure/start-error.ts';

export type Upload = [field: string, file: FileValue];

/** Reads `PATH` or `PATH;type=TYPE`, as curl writes it. */
export function parseFile(given: string): FileValue {
  const [path = '', type] = given.split(/;type=(.*)/s);
  if (type !== undefined && !isContentType(type))
    throw new InvalidArgumentError('After ;type= comes a media type, such as application/pdf.');
  const byExtension = /\.gz(?:ip)?$/i.test(path) ? undefined : typeInArchive([path], undefined);
  try {
    return new FileValue(readFileSync(path), basename(path), type ?? byExtension);
  } catch (error) {
    throw new InvalidArgumentError(`The file cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }
}

export function parseUpload(given: string, earlier: Upload[] = []): Upload[] {
  const [, field, path] = /^([^=;]+)=(.+)$/s.exec(given) ?? [];
  if (!field || !path) throw new InvalidArgumentError('Write it as FIELD=PATH.');
  return [...earlier, [field, parseFile(path)]];
}

export function fileBody(file: FileValue): Pick<RunRequest, 'headers' | 'body'> {
  const headers = { 'content-type': file.contentType, 'content-disposition': attachmentNamed(file.name) };
  return { headers, body: bufferOf(file.bytes) };
}

export function multipartBody(input: Json, uploads: readonly Upload[]): Pick<RunRequest, 'headers' | 'body'> {
  if (!isJsonObject(input) || Object.values(input).flat().includes(null))
    throw new StartError('With --upload, --input gives the other fields of a form: an object with no null in it.');
  const fields: JsonObject = { ...input };
  for (const [field, file] of uploads) setOwn(fields, field, [getOwn(fields, field) ?? [], file].flat());
  const { body, contentType } = writeMultipart(fields, undefined);
  return { headers: { 'content-type': contentType }, body: bufferOf(body) };
}
