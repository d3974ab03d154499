import { z } from 'zod';
import type { JsonObject } from '../../data/json.ts';
import { EXTENSION_KEY } from '../../document/extension-keys.ts';
import type { StepKind } from '../step-kind.ts';
import { definitionSchema, stepSchema } from './definition-schema.ts';

/** The JSON Schema of what may be written where `schema` applies. */
export function toJsonSchema(schema: z.ZodType): JsonObject {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      // zod spells out the safe range of every integer, which says nothing to a reader.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return rest as JsonObject;
}

export function buildEditorSchema(kinds: readonly StepKind[]): JsonObject {
  const stepDefinitions = kinds.map((kind) => [
    `step.${kind.type}`,
    { title: kind.type, description: kind.summary, ...toJsonSchema(stepSchema(kind)) },
  ]);
  // With `oneOf`, an editor would list the mistakes of every type for one wrong key.
  const step = {
    type: 'object',
    required: ['id', 'type'],
    properties: { type: { enum: kinds.map((kind) => kind.type) } },
    allOf: kinds.map(({ type }) => ({
      if: { required: ['type'], properties: { type: { const: type } } },
      // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
      then: { $ref: `#/$defs/step.${type}` },
    })),
  };
  return {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title: 'API Bridge workflow',
    ...toJsonSchema(definitionSchema),
    patternProperties: { [EXTENSION_KEY.source]: { description: 'Yours, for YAML anchors. The bridge ignores it.' } },
    $defs: { step, ...Object.fromEntries(stepDefinitions) },
  };
}
