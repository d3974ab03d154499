import { StartError } from '../../failure/start-error.ts';
import { LOOP_NAMES } from '../cel/loops.ts';
import type { ExpressionFunction } from '../value.ts';
import type { BuiltInFunction, FunctionTable } from './built-in.ts';
import { codingFunctions } from './coding.ts';
import { collectionFunctions } from './collections.ts';
import { conversionFunctions } from './conversions.ts';
import { fileFunction } from './files.ts';
import { numberFunctions } from './numbers.ts';
import { adoptPluginFunction } from './plugin.ts';
import { textFunctions } from './text.ts';
import { timeFunctions } from './time.ts';

/** By topic, as the reference page lists them. */
export const functionGroups: Readonly<Record<string, readonly BuiltInFunction[]>> = {
  Numbers: numberFunctions,
  'Lists and objects': collectionFunctions,
  Text: textFunctions,
  'Coding and signatures': [...codingFunctions, fileFunction],
  Time: timeFunctions,
  'Size and conversion': conversionFunctions,
};

export const builtInFunctions: readonly BuiltInFunction[] = Object.values(functionGroups).flat();

/** Names that are part of the language itself. */
const SYNTAX_NAMES = ['has', 'orValue', 'hasValue', 'in', 'true', 'false', 'null', ...LOOP_NAMES];

export function createFunctionTable(extraFunctions: readonly ExpressionFunction[]): FunctionTable {
  const table = new Map(builtInFunctions.map((builtIn) => [builtIn.name, builtIn]));
  for (const extra of extraFunctions) {
    if (!/^[A-Za-z_]\w*$/.test(extra.name)) {
      throw new StartError(
        `A plugin's function is named "${extra.name}", but a name may hold only letters, digits and _.`,
      );
    }
    if ((table.has(extra.name) && !table.get(extra.name)?.yields) || SYNTAX_NAMES.includes(extra.name)) {
      throw new StartError(`A plugin adds the function "${extra.name}", but there is already one of that name.`);
    }
    table.set(extra.name, adoptPluginFunction(extra));
  }
  return table;
}
