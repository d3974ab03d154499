import type { ASTNode } from '@marcbachmann/cel-js';
import {
  BOOLEAN,
  itemsOf,
  listOf,
  NEVER,
  NULL,
  NUMBER,
  objectOf,
  optional,
  type Shape,
  TEXT,
  UNKNOWN,
  union,
  valuesOf,
} from '../../shapes/shape.ts';
import { hasOptionalHop, isAccess, writtenKey } from '../cel/access.ts';
import { parseExpression } from '../cel/parse.ts';
import { withoutQuotedText } from '../template.ts';
import { callShape, type Infer } from './call-shape.ts';
import { expectKinds, type Labelled, member, type ShapeSite, testing } from './checker.ts';
import { operatorShape } from './operator-shape.ts';

type Node<Op> = Extract<ASTNode, { op: Op }>;

const LONGEST_LABEL = 60;

/** Checks a CEL expression, and gives its shape. Timestamps, durations and bytes count as text. */
export function expressionShape(code: string, site: ShapeSite): Shape {
  if (!/\btype\s*\(/.test(withoutQuotedText(code))) return infer(parseExpression(code), site).shape;
  // One that asks for a type has branches that are only meant for other types.
  const lacks: ShapeSite['lacks'] = (field, explain) => {
    if (field.variants.some(({ kind }) => kind === 'object')) site.lacks(field, explain);
  };
  return infer(parseExpression(code), { ...site, report: () => {}, lacks }).shape;
}

const infer: Infer = (node, site) => {
  if (node.op === 'id') return { shape: site.read(node.args), label: node.args };
  if (isAccess(node)) return accessShape(node, site);
  const text = node.input.slice(node.start, node.end);
  return {
    shape: termShape(node, site),
    label: text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL)}…` : text,
  };
};

function termShape(node: Exclude<ASTNode, Node<'id' | '.' | '.?' | '[]' | '[?]'>>, site: ShapeSite): Shape {
  switch (node.op) {
    case 'value':
      return literalShape(node.args);
    case 'list':
      return listOf(union(node.args.map((item) => infer(item, site).shape.without('absent'))));
    case 'map':
      return mapShape(node, site);
    case 'call':
    case 'rcall':
      return callShape(node, site, infer);
    case '!_':
      expectKinds(infer(node.args, site), ['boolean'], '"!"', site);
      return BOOLEAN;
    case '-_': {
      const operand = infer(node.args, site);
      return expectKinds(operand, ['number', 'string'], '"-"', site) ? operand.shape.without('null') : UNKNOWN;
    }
    case '&&':
    case '||':
      for (const side of node.args) expectKinds(infer(side, site), ['boolean'], `"${node.op}"`, site);
      return BOOLEAN;
    case '?:':
      expectKinds(infer(node.args[0], site), ['boolean'], '"?"', site);
      return union([infer(node.args[1], site).shape, infer(node.args[2], site).shape]);
    default: {
      const [left, right] = [infer(node.args[0], site), infer(node.args[1], site)];
      const key = literalText(node.args[0]);
      if (node.op === 'in' && key !== undefined) member(right, key, testing(site));
      return operatorShape(node.op, left, right, site);
    }
  }
}

function literalShape(value: Node<'value'>['args']): Shape {
  if (value === null) return NULL;
  if (typeof value === 'boolean') return BOOLEAN;
  return typeof value === 'string' || value instanceof Uint8Array ? TEXT : NUMBER;
}

function literalText(node: ASTNode): string | undefined {
  return node.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

function mapShape({ args }: Node<'map'>, site: ShapeSite): Shape {
  const fields = new Map<string, Shape>();
  const computed: Shape[] = [];
  for (const [key, value] of args) {
    infer(key, site);
    const [name, { shape }] = [literalText(key), infer(value, site)];
    if (name === undefined) computed.push(shape.without('absent'));
    else fields.set(name, shape);
  }
  return objectOf(fields, computed.length > 0 ? union(computed) : undefined);
}

function accessShape(node: Node<'.' | '.?' | '[]' | '[?]'>, site: ShapeSite): Labelled {
  const parent = infer(node.args[0], site);
  const key = writtenKey(node);
  const { shape, label } =
    key === undefined ? anyMember(parent, node.args[1] as ASTNode, site) : member(parent, key, site);
  return { shape: hasOptionalHop(node) ? shape : shape.without('absent'), label };
}

function anyMember(parent: Labelled, key: ASTNode, site: ShapeSite): Labelled {
  infer(key, site);
  const fits = expectKinds(parent, ['list', 'object'], 'A key in brackets', site);
  const members = fits ? union([itemsOf(parent.shape), valuesOf(parent.shape)]) : NEVER;
  return { shape: optional(members.variants.length > 0 ? members : UNKNOWN), label: `${parent.label}[…]` };
}
