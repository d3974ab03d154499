import { isCollection, isScalar } from 'yaml';
import { isJsonObject, type Json } from '../../../src/data/json.ts';
import { stringifyJson } from '../../../src/data/json-text.ts';
import { indentJson } from './indent-json.ts';
import type { Entry, Written } from './written.ts';
import { writeYaml } from './yaml-text.ts';

/** Indents each line but the first by so many spaces more, or fewer. */
export function shifted(text: string, by: number): string {
  return text.replace(/\n( *)(?=[^\n])/g, (_, indent) => `\n${' '.repeat(Math.max(0, indent.length + by))}`);
}

function isFilled(value: Json): boolean {
  return (Array.isArray(value) || isJsonObject(value)) && Object.keys(value).length > 0;
}

export function keyText({ isJson }: Written, key: string): string {
  if (isJson) return JSON.stringify(key);
  return /^(0|[1-9]\d*)$/.test(key) ? key : writeYaml([key], { isFlow: true }).slice(2, -2);
}

/** A value to stand between brackets or braces. JSON is spread over lines if the `indent` of its first is given. */
export function flowText({ isJson, text }: Written, value: Json, indent?: string, old?: Entry): string {
  if (!isJson) return writeYaml([value], { isFlow: true, quoting: quotingOf(old, value) }).slice(2, -2);
  if (indent === undefined) return stringifyJson(value);
  return indentJson(stringifyJson(value), /^[ \t]+(?=")/m.exec(text)?.[0]).replaceAll('\n', `\n${indent}`);
}

/** What follows the colon of a field, or the dash of an item, that starts at `column`. */
export function blockText(
  written: Written,
  value: Json,
  place: { isItem: boolean; column: number },
  old?: Entry,
): string {
  const { text } = written;
  if (isCollection(old?.node) && old.node.flow && old.node.items.length > 0 && isFilled(value)) {
    return ` ${flowText(written, value)}`;
  }
  const style = { isFlow: false, quoting: quotingOf(old, value) };
  if (place.isItem) return shifted(writeYaml([value], style).slice('-'.length), place.column);
  const indentSeq = !/^steps:.*\n(?:[ \t]*(?:#.*)?\n)*- /m.test(text);
  const indent = Math.max(/^\w+:[ \t]*\n( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2, 2);
  return shifted(writeYaml({ k: value }, { ...style, indent, indentSeq }).slice('k:'.length), place.column);
}

/** Text keeps the quotes that its place had. Those of `""` were no choice, and say nothing. */
function quotingOf(old: Entry | undefined, value: Json): Parameters<typeof writeYaml>[1]['quoting'] {
  return typeof value === 'string' && isScalar(old?.node) && old.node.value !== '' ? old.node.type : undefined;
}
