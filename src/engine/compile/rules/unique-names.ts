import { hidesName } from '../link.ts';
import type { Outline } from '../outline.ts';

/** Ids and output names are unique, and hide nothing. */
export function uniqueNames({ steps, byId, byOutputName, report }: Outline): void {
  for (const { node, namePath } of steps.values()) {
    const { id, outputName } = node;
    const repeatsId = (byId.get(id) ?? node) !== node;
    if (repeatsId) {
      const message = `Another step already has the id "${id}".`;
      report({ code: 'duplicate_name', path: [...node.path, 'id'], message });
    }
    const holder = byOutputName.get(outputName) ?? node;
    if (hidesName(node)) {
      const message = `"${outputName}" is already a name in scope here. Give the output another with output.saveas.`;
      report({ code: 'name_in_scope', path: namePath, message });
    } else if (holder !== node && (!repeatsId || outputName !== id)) {
      const message = `The step "${holder.id}" already has the output name "${outputName}".`;
      report({ code: 'duplicate_name', path: namePath, message });
    }
  }
}
