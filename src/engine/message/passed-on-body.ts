import { stringifyJson } from '../../data/json-text.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Scope, Value } from '../../values/value.ts';

/** Gives the document that a value stands for, if it is a step's whole output and was never parsed. */
export type UnparsedLookup = (value: Value) => UnparsedJson | undefined;

/** Writes a JSON body in which upstream documents go as their own bytes. Undefined if it is one other value. */
export function writePassedOn(body: Value, scope: Scope, unparsedOf: UnparsedLookup): Uint8Array | undefined {
  if (!body.fields) return unparsedOf(body)?.bytes;
  const chunks: Uint8Array[] = [];
  let text = '{';
  let separator = '';
  for (const [key, field] of body.fields) {
    const unparsed = unparsedOf(field);
    const computed = unparsed ? null : field.evaluate(scope);
    if (computed === undefined) continue;
    text += `${separator}${JSON.stringify(key)}:`;
    separator = ',';
    if (unparsed) chunks.push(Buffer.from(text), unparsed.bytes);
    text = unparsed ? '' : text + stringifyJson(computed);
  }
  chunks.push(Buffer.from(`${text}}`));
  return Buffer.concat(chunks);
}
