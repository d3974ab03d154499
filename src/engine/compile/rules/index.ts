import type { JsonObject } from '../../../data/json.ts';
import type { Outline } from '../outline.ts';
import { declaredInputs } from './declared-inputs.ts';
import { hasTenant } from './has-tenant.ts';
import { keysVaryByPass } from './keys-vary-by-pass.ts';
import { knownBeforeSteps } from './known-before-steps.ts';
import { knownDependencies } from './known-dependencies.ts';
import { knownReferences } from './known-references.ts';
import { noCycles } from './no-cycles.ts';
import { uniqueNames } from './unique-names.ts';
import { validOutputSchemas } from './valid-output-schemas.ts';

/** The checks that span steps. Each reads the linked outline and only reports, so their order is of no matter. */
export const rules: readonly ((outline: Outline, definition: JsonObject) => void)[] = [
  uniqueNames,
  knownReferences,
  knownDependencies,
  noCycles,
  keysVaryByPass,
  declaredInputs,
  knownBeforeSteps,
  hasTenant,
  validOutputSchemas,
];
