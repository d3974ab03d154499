import { isJsonObject, type Json } from '../json.ts';
import { stringifyJson } from '../json-text.ts';
import { digestOfFile } from './file-digest.ts';
import { FileInJson, FileValue } from './file-value.ts';

/** The files at any depth of a value. */
export function filesIn(value: Json | undefined, found: FileValue[] = []): FileValue[] {
  if (typeof value !== 'object' || value === null) return found;
  if (value instanceof FileValue) found.push(value);
  else if (Array.isArray(value)) for (const item of value) filesIn(item, found);
  else if (isJsonObject(value)) for (const key in value) filesIn(value[key], found);
  return found;
}

/** For a value that is written as JSON further on, where a failure would come too late. */
export function withoutFiles<T extends Json>(value: T): T {
  if (filesIn(value).length > 0) throw new FileInJson();
  return value;
}

/** JSON text in which a description stands for each file. It is for measuring and comparing, never for sending. */
export function stringifyWithFiles(value: Json): string {
  try {
    return stringifyJson(value);
  } catch (error) {
    if (error instanceof FileInJson) return stringifyJson(describingFiles(value));
    throw error;
  }
}

export function describingFiles(value: Json): Json {
  if (value instanceof FileValue) {
    const { name, contentType, size } = value;
    return { name, contentType, size, sha256: digestOfFile(value) };
  }
  if (Array.isArray(value)) return value.map(describingFiles);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, describingFiles(member)]));
}
