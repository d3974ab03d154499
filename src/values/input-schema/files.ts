import type { FuncKeywordDefinition } from 'ajv';
import { FileValue } from '../../data/files/file-value.ts';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { mapMembers, originalOf } from './stand-ins.ts';

/** `format: binary` takes a file and nothing else. Its setting says whether null will do too. */
export const FILE_RULE: FuncKeywordDefinition = {
  keyword: 'binary',
  // First, or a caller who sends JSON would be told to mend fields that it cannot have.
  before: 'not',
  errors: false,
  error: { message: 'must be a file: a part of a multipart/form-data body that has a file name' },
  validate: (takesNull: boolean, data: Json) =>
    data === null ? takesNull : typeof data === 'object' && originalOf(data) instanceof FileValue,
};

/**
 * OpenAPI declares a file as text with `format: binary`, and bounds its bytes by the length of that text. The validator
 * sees a file as an object of its three fields, so each such schema is put in those terms.
 */
export function withFileRules(schema: Json, key?: string | number): Json {
  if (Array.isArray(schema)) return mapMembers(schema, withFileRules);
  if (!isJsonObject(schema)) return schema;
  const holdsData = (name: string | number): boolean => key !== 'properties' && (name === 'const' || name === 'enum');
  const rewritten = mapMembers(schema, (member, name) => (holdsData(name) ? member : withFileRules(member, name)));
  return rewritten.format === 'binary' && rewritten.type !== 'array' ? asFileSchema(rewritten) : rewritten;
}

function asFileSchema({ type, nullable, format: _, minLength, maxLength, ...rest }: JsonObject): JsonObject {
  const size = { minimum: minLength ?? 0, maximum: maxLength ?? Number.MAX_SAFE_INTEGER };
  return {
    ...rest,
    binary: nullable === true || [type].flat().includes('null'),
    allOf: [{ properties: { size } }, ...(Array.isArray(rest.allOf) ? rest.allOf : [])],
  };
}
