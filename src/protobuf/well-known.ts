import { ExactNumber } from '../data/exact-number.ts';
import { describeType, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { Misfit } from './misfit.ts';
import { formatDuration, formatTimestamp, parseDuration, parseTimestamp, type Time } from './time.ts';

/** A type in `google.protobuf` whose JSON is not an object of its fields. Any is another, which needs the codec itself. */
export interface WellKnown {
  /** Its fields' values, by field number. Throws a Misfit. */
  toFields(value: Json): Record<number, Json>;
  /** `field` gives a field's JSON text, or undefined if it is not set. */
  fromFields(field: (id: number) => string | undefined): string;
}

const FIELD_PATH = /^[a-zA-Z][a-zA-Z\d]*(?:\.[a-zA-Z][a-zA-Z\d]*)*$/;
const VALUE_FIELDS = { null: 1, number: 2, string: 3, boolean: 4, struct: 5, list: 6 };

function time(parse: (value: Json) => Time, format: (time: Time) => string): WellKnown {
  const numberIn = (json = '0'): number => Number(JSON.parse(json));
  return {
    toFields(value) {
      const { seconds, nanos } = parse(value);
      return { 1: seconds, 2: nanos };
    },
    fromFields: (field) => `"${format({ seconds: numberIn(field(1)), nanos: numberIn(field(2)) })}"`,
  };
}

/** Its JSON is that of its one field. */
const unwrapped: WellKnown = { toFields: (value) => ({ 1: value }), fromFields: (field) => field(1) as string };

const fieldMask: WellKnown = {
  toFields(value) {
    const paths = value === '' ? [] : typeof value === 'string' ? value.split(',') : undefined;
    if (!paths?.every((path) => FIELD_PATH.test(path)))
      throw new Misfit('must be field names in camel case with commas between, such as "name,address.postCode"');
    return { 1: paths.map((path) => path.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)) };
  },
  fromFields: (field) =>
    JSON.stringify(
      (JSON.parse(field(1) as string) as string[]).join().replaceAll(/_([a-z])/g, (_, next) => next.toUpperCase()),
    ),
};

const anyValue: WellKnown = {
  toFields(value): JsonObject {
    if (value === null) return { [VALUE_FIELDS.null]: null };
    if (Array.isArray(value)) return { [VALUE_FIELDS.list]: value };
    if (isJsonObject(value)) return { [VALUE_FIELDS.struct]: value };
    const plain = value instanceof ExactNumber ? value.toDouble() : value;
    if (plain === undefined) throw new Misfit('has more digits than a google.protobuf.Value holds; send it as text');
    if (typeof plain === 'object') throw new Misfit(`cannot be ${describeType(value)}`);
    return { [VALUE_FIELDS[typeof plain as 'number' | 'string' | 'boolean']]: plain };
  },
  fromFields(field) {
    for (const id of Object.values(VALUE_FIELDS)) {
      const json = field(id);
      if (json !== undefined) return json;
    }
    return 'null';
  },
};

export const WRAPPERS = ['Double', 'Float', 'Int64', 'UInt64', 'Int32', 'UInt32', 'Bool', 'String', 'Bytes'].map(
  (type) => `${type}Value`,
);

export const wellKnownTypes: ReadonlyMap<string | undefined, WellKnown> = new Map([
  ['Timestamp', time(parseTimestamp, formatTimestamp)],
  ['Duration', time(parseDuration, formatDuration)],
  ['FieldMask', fieldMask],
  ['Value', anyValue],
  ...['Struct', 'ListValue', ...WRAPPERS].map((name): [string, WellKnown] => [name, unwrapped]),
]);

/** Within an Any, such a type goes under `value`. */
export function hasOwnJson(wellKnown: string | undefined): boolean {
  return wellKnown === 'Any' || wellKnownTypes.has(wellKnown);
}
