import type { Type } from 'protobufjs';
import {
  BOOLEAN,
  DIGITS,
  INTEGER,
  lazy,
  listOf,
  mapOf,
  NULL,
  NUMBER,
  objectOf,
  optional,
  type Shape,
  TEXT,
  UNKNOWN,
  union,
} from '../shapes/shape.ts';
import { layoutOf, type Slot } from './layout.ts';
import type { Scalar } from './scalars.ts';
import { WRAPPERS } from './well-known.ts';

type Direction = 'sent' | 'received';

const NUMERIC = union([NUMBER, TEXT]);
const SCALARS: Record<Direction, Record<Scalar['kind'], Shape>> = {
  sent: {
    integer: NUMERIC,
    long: NUMERIC,
    real: NUMERIC,
    boolean: BOOLEAN,
    text: TEXT,
    bytes: TEXT,
    enum: NUMERIC,
    null: UNKNOWN,
  },
  received: {
    integer: INTEGER,
    long: DIGITS,
    real: NUMBER,
    boolean: BOOLEAN,
    text: TEXT,
    bytes: TEXT,
    enum: TEXT,
    null: NULL,
  },
};
const WELL_KNOWN: Record<string, Shape> = {
  Timestamp: TEXT,
  Duration: TEXT,
  FieldMask: TEXT,
  Struct: mapOf(UNKNOWN),
  Any: mapOf(UNKNOWN),
  ListValue: listOf(UNKNOWN),
  Value: UNKNOWN,
};
const known = { sent: new WeakMap<Type, Shape>(), received: new WeakMap<Type, Shape>() };

/** What may be sent as a message of this type, or what is received as one. */
export function shapeOfMessage(type: Type, direction: Direction): Shape {
  const shape = known[direction].get(type) ?? lazy(() => workOut(type, direction));
  known[direction].set(type, shape);
  return shape;
}

function workOut(type: Type, direction: Direction): Shape {
  const { slots, byName, wellKnown = '' } = layoutOf(type);
  if (WRAPPERS.includes(wellKnown)) return shapeOfField(slots[0] as Slot, direction);
  const fields =
    direction === 'sent'
      ? Array.from(byName, ([name, slot]) => [name, optional(shapeOfField(slot, direction))] as const)
      : slots.map((slot) => {
          const shape = shapeOfField(slot, direction);
          return [slot.jsonName, slot.hasPresence && !slot.isRequired ? optional(shape) : shape] as const;
        });
  return WELL_KNOWN[wellKnown] ?? objectOf(fields);
}

function shapeOfField({ scalar, message, mapKey, isList }: Slot, direction: Direction): Shape {
  const one = scalar ? SCALARS[direction][scalar.kind] : shapeOfMessage(message as Type, direction);
  return mapKey ? mapOf(one) : isList ? listOf(one) : one;
}
