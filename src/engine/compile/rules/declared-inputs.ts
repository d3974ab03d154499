import { isJsonObject, type JsonObject } from '../../../data/json.ts';
import { nearestName } from '../../../document/nearest.ts';
import type { Outline } from '../outline.ts';

/** Where the input schema allows only its own properties, a `context` key outside them could never have a value. */
export function declaredInputs(outline: Outline, { inputSchema }: JsonObject): void {
  if (!isJsonObject(inputSchema) || inputSchema.additionalProperties !== false || inputSchema.patternProperties) return;
  const declared = isJsonObject(inputSchema.properties) ? Object.keys(inputSchema.properties) : [];
  for (const { read } of outline.uses()) {
    const [key] = read.keys;
    if (read.root !== 'context' || key === undefined || declared.includes(String(key))) continue;
    const message = `The inputSchema allows no "${key}".`;
    outline.report({ code: 'unknown_name', path: read.at, message, suggestion: nearestName(String(key), declared) });
  }
}
