import { z } from 'zod';
import { type Body, bufferOf } from '../data/files/bytes.ts';
import { FileValue } from '../data/files/file-value.ts';
import { MultipartForm } from '../data/files/multipart-read.ts';
import { writeMultipart } from '../data/files/multipart-write.ts';
import { isJsonObject, type Json } from '../data/json.ts';

/** How a test writes a file in a multipart body. */
const writtenFile = z.strictObject({ name: z.string(), contentType: z.string().optional(), base64: z.base64() });

export function writeTestMultipart(fields: Json, declaredType: string): { body: Buffer; contentType: string } {
  const withFiles = mapFields(fields, (item) => {
    const file = writtenFile.safeParse(item).data;
    return file && new FileValue(Buffer.from(file.base64, 'base64'), file.name, file.contentType);
  });
  const { body, contentType } = writeMultipart(withFiles, declaredType);
  return { body: bufferOf(body), contentType };
}

/** Throws a DataError. */
export function readTestMultipart(body: Body, contentType: string, nesting: number): Json {
  return mapFields(new MultipartForm(bufferOf(body), contentType).read(nesting), (item) =>
    item instanceof FileValue
      ? { name: item.name, contentType: item.contentType, base64: bufferOf(item.bytes).toString('base64') }
      : undefined,
  );
}

/** `change` gives undefined for what is to stay. */
function mapFields(value: Json, change: (item: Json) => Json | undefined): Json {
  const mapped = (item: Json): Json => change(item) ?? mapFields(item, change);
  if (Array.isArray(value)) return value.map(mapped);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapped(item)]));
}
