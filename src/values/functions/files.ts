import { withoutFolders } from '../../data/files/disposition.ts';
import { FileValue, isContentType } from '../../data/files/file-value.ts';
import type { Operand } from '../cel/operand.ts';
import { ExpressionError } from '../errors.ts';
import { asText, type BuiltInFunction, wrongType } from './built-in.ts';
import { asBytes } from './coding.ts';

function makeFile(content: Operand, name: Operand = null, type: Operand = null): FileValue {
  const fileName = name === null ? undefined : withoutFolders(asText(name));
  const contentType = type === null ? undefined : asText(type);
  if (contentType !== undefined && !isContentType(contentType))
    throw new ExpressionError('the Content-Type must be a media type, such as application/pdf');
  if (content instanceof FileValue)
    return new FileValue(content.bytes, fileName ?? content.name, contentType ?? content.contentType);
  if (content instanceof Uint8Array) return new FileValue(content, fileName, contentType);
  if (typeof content !== 'string') throw wrongType('text, bytes or a file (toJson() writes any other value)', content);
  if (!content.isWellFormed())
    throw new ExpressionError('the text has half of a surrogate pair, which UTF-8 cannot hold');
  return new FileValue(asBytes(content), fileName, contentType ?? 'text/plain; charset=utf-8');
}

export const fileFunction: BuiltInFunction = {
  name: 'file',
  summary: 'A file made of text (as UTF-8) or bytes, or another file under a new name or type.',
  parameters: ['content', 'name?', 'contentType?'],
  takesOperands: true,
  readsBytes: true,
  yields: true,
  call: makeFile,
};
