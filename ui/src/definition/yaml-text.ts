import { Document, isScalar, parseDocument, type Scalar, type ScalarTag, type Tags, visit } from 'yaml';
import { ExactNumber } from '../../../src/data/exact-number.ts';
import type { Json } from '../../../src/data/json.ts';
import { quotedMergeKey } from '../../../src/document/quoted-merge-key.ts';

/** Reads every number as its text, and writes that text back. */
function withExactNumbers(tags: Tags): Tags {
  return tags.map((tag) => {
    if (typeof tag === 'string' || !/:(int|float)$/.test(tag.tag)) return tag;
    return {
      ...(tag as ScalarTag),
      identify: (value) => typeof value === 'number' || value instanceof ExactNumber,
      resolve: (text) => new ExactNumber(text),
      stringify: (node) => String(node.value),
    } satisfies ScalarTag;
  });
}

const OPTIONS = {
  customTags: (tags: Tags): Tags => [...withExactNumbers(tags), quotedMergeKey],
  aliasDuplicateObjects: false,
  uniqueKeys: false,
  keepSourceTokens: true,
};

export function parseText(text: string): Document {
  return parseDocument(text, OPTIONS);
}

export function keyOf(node: unknown): string {
  if (!isScalar(node)) return String(node);
  return typeof node.value === 'string' ? node.value : (node.source ?? String(node.value));
}

const CONTROL_CHARACTER = /[\p{Cc}\u2028\u2029\ufeff]/u;
/** Lines that a `|` block holds with no further indicator, whatever stands around it. */
const FITS_A_BLOCK = /^\S(?:[^\p{Cc}\u2028\u2029\ufeff]|\t|\n(?!\s*$))*\n?$/u;

export interface YamlStyle {
  /** On one line, with brackets and braces. */
  isFlow: boolean;
  /** How to quote a value that is text, if it can be written so. */
  quoting?: Scalar.Type;
  indent?: number;
  indentSeq?: boolean;
}

/** A value as YAML, with no line break at its end. */
export function writeYaml(value: Json, { isFlow, quoting, ...layout }: YamlStyle): string {
  const document = new Document(value, OPTIONS);
  visit(document, {
    Scalar(place, node) {
      if (typeof node.value !== 'string') return;
      const wanted = place === 'key' ? undefined : quoting;
      const isLong = node.value.includes('\n') || wanted === 'BLOCK_LITERAL';
      if (isLong && !isFlow && place !== 'key' && FITS_A_BLOCK.test(node.value)) node.type = 'BLOCK_LITERAL';
      else if (CONTROL_CHARACTER.test(node.value)) node.type = 'QUOTE_DOUBLE';
      else if (wanted === 'QUOTE_DOUBLE' || wanted === 'QUOTE_SINGLE') node.type = wanted;
    },
  });
  const collectionStyle = isFlow ? 'flow' : 'any';
  return document.toString({ ...layout, collectionStyle, lineWidth: 0, doubleQuotedAsJSON: true }).slice(0, -1);
}
