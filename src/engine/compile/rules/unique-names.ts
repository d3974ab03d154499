import { blocksAround } from '../../program.ts';
import type { Outline } from '../outline.ts';
import { ROOT_NAMES } from '../visibility.ts';

/** Ids and output names are unique, and hide nothing. This also indexes the steps for the rules after it. */
export function uniqueNames({ steps, byId, byOutputName, report }: Outline): void {
  for (const { node, namePath } of steps.values()) {
    const { id, outputName } = node;
    const repeatsId = byId.has(id);
    if (repeatsId)
      report({
        code: 'duplicate_name',
        path: [...node.path, 'id'],
        message: `Another step already has the id "${id}".`,
      });
    else if (id) byId.set(id, node);

    const other = byOutputName.get(outputName);
    if (isReservedName(outputName) || [...blocksAround(node)].some((block) => block.locals.includes(outputName))) {
      const message = `"${outputName}" is already a name in scope here. Give the output another with output.saveas.`;
      report({ code: 'name_in_scope', path: namePath, message });
    } else if (!other) {
      if (outputName) byOutputName.set(outputName, node);
    } else if (!repeatsId || outputName !== id) {
      report({
        code: 'duplicate_name',
        path: namePath,
        message: `The step "${other.id}" already has the output name "${outputName}".`,
      });
    }
  }
}

export function isReservedName(name: string): boolean {
  return Object.hasOwn(ROOT_NAMES, name) || name === 'response';
}
