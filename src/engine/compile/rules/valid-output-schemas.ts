import { isJsonObject, type JsonObject } from '../../../data/json.ts';
import { checkAnySchema } from '../../../values/input-schema/check.ts';
import type { Outline } from '../outline.ts';

/** A misspelt keyword in an `outputSchema` would quietly check nothing. */
export function validOutputSchemas({ steps, report }: Outline, definition: JsonObject): void {
  const ofSteps = [...steps.values()].map(({ node, outputSchema }) => ({ path: node.path, schema: outputSchema }));
  for (const { path, schema } of [{ path: [], schema: definition.outputSchema }, ...ofSteps]) {
    if (!isJsonObject(schema) || Object.keys(schema).length === 0) continue;
    for (const mistake of checkAnySchema(schema))
      report({ ...mistake, path: [...path, 'outputSchema', ...mistake.path] });
  }
}
