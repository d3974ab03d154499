import { stringifyJson } from '../../data/json-text.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Scope, Value } from '../../values/value.ts';

/** Gives the document that a value stands for, if it is a step's whole output and was never parsed. */
export type UnparsedLookup = (value: Value) => UnparsedJson | undefined;

/** Undefined if the body is one value that was parsed or computed. */
export type PassedOnWriter = (scope: Scope, unparsedOf: UnparsedLookup) => Uint8Array | undefined;

const OPENING = 0x7b;
const EMPTY_OBJECT = Buffer.from('{}');
const CLOSING = Buffer.from('}');

/** Writes a JSON body in which upstream documents go as their own bytes. */
export function compilePassedOn(body: Value): PassedOnWriter {
  if (!body.fields) return (_, unparsedOf) => unparsedOf(body)?.bytes;
  const fields = Array.from(body.fields, ([key, value]) => ({ value, label: Buffer.from(`,${JSON.stringify(key)}:`) }));
  return (scope, unparsedOf) => {
    const pieces: Uint8Array[] = [];
    for (const { value, label } of fields) {
      const bytes = unparsedOf(value)?.bytes ?? written(value, scope);
      if (bytes) pieces.push(label, bytes);
    }
    if (pieces.length === 0) return EMPTY_OBJECT;
    pieces.push(CLOSING);
    const whole = Buffer.concat(pieces);
    // In place of the first label's comma.
    whole[0] = OPENING;
    return whole;
  };
}

function written(value: Value, scope: Scope): Buffer | undefined {
  const computed = value.evaluate(scope);
  return computed === undefined ? undefined : Buffer.from(stringifyJson(computed));
}
