import type { Enum, Field, MapField, Type } from 'protobufjs';
import { protobuf } from './library.ts';
import { enumScalar, type Scalar, scalars } from './scalars.ts';

/** Messages nest no deeper in protobuf's own libraries. */
export const DEEPEST = 100;

export const WIRE = { varint: 0, fixed64: 1, delimited: 2, groupStart: 3, groupEnd: 4, fixed32: 5 } as const;

/** A field, with all that the JSON mapping needs to know of it. */
export interface Slot {
  readonly id: number;
  /** Its place among its message's fields. */
  readonly index: number;
  /** Its name and a colon, as JSON text. */
  readonly label: string;
  readonly jsonName: string;
  readonly protoName: string;
  /** One of these two is set. In a map, they describe its values. */
  readonly scalar: Scalar | undefined;
  readonly message: Type | undefined;
  readonly mapKey: Scalar | undefined;
  readonly isList: boolean;
  readonly isPacked: boolean;
  readonly isGroup: boolean;
  readonly isRequired: boolean;
  /** Not being set differs from having the default value. */
  readonly hasPresence: boolean;
  /** Null is one of its values, and does not mean that it is left out. */
  readonly takesNull: boolean;
  readonly oneof: string | undefined;
}

export interface Layout {
  readonly slots: readonly Slot[];
  readonly byId: ReadonlyMap<number, Slot>;
  /** Under both of their names. */
  readonly byName: ReadonlyMap<string, Slot>;
  /** Such as `Timestamp`, for a type in `google.protobuf`. */
  readonly wellKnown: string | undefined;
}

const layouts = new WeakMap<Type, Layout>();

export function layoutOf(type: Type): Layout {
  let layout = layouts.get(type);
  if (!layout) {
    const slots = type.fieldsArray.map(slotOf);
    layout = {
      slots,
      byId: new Map(slots.map((slot) => [slot.id, slot])),
      byName: new Map([
        ...slots.map((slot) => [slot.protoName, slot] as const),
        ...slots.map((slot) => [slot.jsonName, slot] as const),
      ]),
      wellKnown: /^\.google\.protobuf\.(\w+)$/.exec(type.fullName)?.[1],
    };
    layouts.set(type, layout);
  }
  return layout;
}

/** The message type that an Any's `@type` names, if the .proto files have it. */
export function typeAt(url: string, any: Type): Type | undefined {
  const name = url.slice(url.lastIndexOf('/') + 1);
  // Walked by hand, since `lookup` remembers every name that it is asked for, and these come from data.
  let found: unknown = any.root;
  for (const part of name.split('.')) found = found instanceof protobuf().Namespace ? found.get(part) : undefined;
  return found instanceof protobuf().Type ? found : undefined;
}

function slotOf(field: Field, index: number): Slot {
  const { resolvedType } = field;
  const message = resolvedType instanceof protobuf().Type ? resolvedType : undefined;
  const scalar = message ? undefined : resolvedType ? enumScalar(resolvedType as Enum) : scalars[field.type];
  const isSingle = !field.repeated && !field.map;
  const protoName = field.declaringField ? `[${field.name.slice(1)}]` : field.name;
  const usualName = field.declaringField ? protoName : protoName.replaceAll(/_+(.?)/g, (_, next) => next.toUpperCase());
  const jsonName = field.options?.json_name ?? usualName;
  return {
    id: field.id,
    index,
    label: `${JSON.stringify(jsonName)}:`,
    jsonName,
    protoName,
    scalar,
    message,
    mapKey: field.map ? scalars[(field as unknown as MapField).keyType] : undefined,
    isList: field.repeated,
    isPacked: field.repeated && field.packed && scalar !== undefined && scalar.wire !== WIRE.delimited,
    isGroup: !field.map && field.delimited,
    isRequired: field.required,
    hasPresence: isSingle && (message !== undefined || Boolean(field.hasPresence)),
    takesNull: /^\.google\.protobuf\.(?:Null)?Value$/.test(resolvedType?.fullName ?? ''),
    oneof: field.partOf?.name,
  };
}
