import { isJsonObject, type Json } from '../../data/json.ts';
import { withoutExtensionKeys } from '../../document/extension-keys.ts';

/** The workflows that a definition's steps name. */
export function calledWorkflows(definition: Json | undefined): string[] {
  return namedIn(withoutExtensionKeys(definition ?? null));
}

function namedIn(part: Json): string[] {
  if (Array.isArray(part)) return part.flatMap(namedIn);
  if (!isJsonObject(part)) return [];
  const { id, type, workflow } = part;
  const own = id !== undefined && type !== undefined && typeof workflow === 'string' ? [workflow] : [];
  return [...own, ...Object.values(part).flatMap(namedIn)];
}
